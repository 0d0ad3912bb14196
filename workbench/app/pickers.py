"""Adding a condition by mouse: what it is about, the test, when it held, and its place in the rule."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from diaries.measures import Measure
from rules.language import editing
from rules.language import nodes as n
from rules.language.editing import Path
from rules.language.forms import FORMS, WHENS, Blanks, forms_for, made, whens_for
from rules.language.slots import step_for
from workbench import typed
from workbench.app.buttons import button
from workbench.app.conditions import WORDS_HELP
from workbench.app.form import Form
from workbench.app.rule_draft import RuleDraft
from workbench.app.session import study
from workbench.app.terms import terms
from workbench.study.composing import Subject


@dataclass(frozen=True)
class Place:
    how: str  # and, or, instead, item, or band
    path: Path = ()


def show_adder(draft: RuleDraft) -> None:
    form, subjects, dated = draft.adding, study().composing.subjects(), terms().dated
    titles = {key: subject.title for key, subject in subjects.items()}
    keys = form.choices(
        "on",
        "Add a condition on",
        titles,
        words=lambda key: titles.get(key, key),
        placeholder="Choose one or more measures",
    )
    if not (chosen := [subjects[key] for key in keys if key in subjects]):
        return
    measures = [subject.measure for subject in chosen]
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        test = form.choice("test", "Test", forms_for(measures, dated), width=215)
        whens = whens_for(test, measures, dated)
        when = form.choice("when", "When", whens, width=200) if len(whens) > 1 else whens[0]
        start = study().composing.blanks(measures[0], test)
        for blank in (*FORMS[test].blanks, *WHENS[when].blanks):
            _blank(form, blank, start, measures[0])
        if len(chosen) > 1:
            counts = {need: f"at least {need}" for need in range(1, len(chosen) + 1)} | {1: "any of them"}
            form.choice("need", "For", counts, words=counts.__getitem__, width=140)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        places = _places(draft.shape, measures)
        place = form.choice("place", "This", places, words=places.__getitem__, disabled=len(places) == 1)
        if place.how in ("item", "band"):
            form.number(
                "points", "Points", _first_points(draft.shape, place), -n.MOST_POINTS, n.MOST_POINTS, whole=True, step=1
            )
        button("Add condition", _add, draft, about=draft, icon=":material/add:", type="primary")


def _add(draft: RuleDraft) -> None:
    form, subjects = draft.adding, study().composing.subjects()
    chosen = [subjects[key] for key in form["on"]]
    if not chosen:
        return
    test, whens = form["test"], whens_for(form["test"], [subject.measure for subject in chosen], terms().dated)
    when = form["when"] if len(whens) > 1 else whens[0]
    blanks = Blanks(**{blank: _read(form, blank) for blank in (*FORMS[test].blanks, *WHENS[when].blanks)})
    conditions = tuple(_condition(subject, test, when, blanks) for subject in chosen)
    new = editing.grouped(form["need"] if len(chosen) > 1 else 1, conditions)
    study().composing.checked(str(new))
    draft.reshape(lambda rule: _placed(rule, new, form))
    form.clear()


def _condition(subject: Subject, test: str, when: str, blanks: Blanks) -> n.Condition:
    if subject.group:
        return n.AnyOf(subject.group, made(test, when, n.Each(), blanks))
    return made(test, when, n.Name(subject.measure.name), blanks)


def _places(rule: n.Condition | None, measures: list[Measure]) -> dict[Place, str]:
    """The likeliest first: a score that has the measure already gains a band of it, or it would count twice."""
    tests = list(editing.tests(rule)) if rule else []
    scores = {path: test for path, test in tests if isinstance(test, n.Score)}
    signs = {at: bands[0].of for path, score in scores.items() for at, bands in editing.signs_of(score, path).items()}
    bands = {Place("band", at): f"is a band beside: {study().composing.words(of)}" for at, of in signs.items()}
    names = tuple(measure.name for measure in measures if measure.kind != "text")  # other words are another sign
    places = {place: words for place, words in bands.items() if signs[place.path].columns == names}
    places |= {Place("item", path): "adds points to the score" for path in scores} | bands
    places[Place("and")] = "must also hold" if rule else "starts the rule"
    for path, test in tests:
        words = "the score" if isinstance(test, n.Score) else study().composing.words(test)
        places |= {Place("or", path): f"may stand in for: {words}", Place("instead", path): f"replaces: {words}"}
    return places


def _first_points(rule: n.Condition | None, place: Place) -> int:
    """A band with no more points than the others would seldom count."""
    if rule is None or place.how != "band":
        return 1
    bands = editing.items(editing.part_at(rule, place.path))
    return min(max(0, *(item.points for _, item in bands)) + 1, n.MOST_POINTS)


def _placed(rule: n.Condition | None, new: n.Condition, form: Form) -> n.Condition:
    place = form["place"]
    if rule is None:
        return new
    if place.how == "item":
        return editing.with_item(rule, place.path, n.Item(form["points"], new))
    if place.how == "band":
        return editing.with_band(rule, place.path, n.Item(form["points"], new))
    if place.how == "or":
        return editing.with_alternative(rule, place.path, new)
    return n.And((rule, new)) if place.how == "and" else editing.swapped(rule, place.path, new)


def _blank(form: Form, blank: str, start: Blanks, measure: Measure) -> None:
    if blank == "words":
        form.text(blank, "Words", help=WORDS_HELP)
    elif blank == "choices":
        form.choices(blank, "Values", study().composing.answers(measure))
    elif blank == "level":
        form.choice(blank, "Answer", measure.levels, start.level, width=170)
    elif blank == "amount":
        form.number(blank, "Value", start.amount, step=step_for(start.amount, measure))
    elif blank == "by":
        label = "By grades" if measure.levels else "By"
        form.number(blank, label, start.by, least=0, step=step_for(start.by, measure))
    else:
        label = {"days": "Within days", "times": "On days", "since": "At least days ago"}[blank]
        form.number(blank, label, getattr(start, blank), 1, n.LONGEST_WINDOW, whole=True, step=1)


def _read(form: Form, blank: str) -> Any:
    if blank == "words":
        return tuple(typed.items(form[blank]))
    return tuple(form[blank]) if blank == "choices" else form[blank]
