"""What a rule's words match in the study's own notes, and how else patients spell them."""

import streamlit as st

from diaries.errors import Refusal
from diaries.wording import Found
from diaries.words import holds_term, phrase
from rules.language import editing
from rules.language import nodes as n
from rules.language.excuses import counts, looked_for
from rules.language.scales import source_of
from workbench import typed
from workbench.app import ui
from workbench.app.buttons import button
from workbench.app.form import Form
from workbench.app.rule_draft import RuleDraft
from workbench.app.session import study
from workbench.wording import counted

Term = tuple[str, str]  # the measure, and the words looked for in it


def terms_in(draft: RuleDraft, rule: n.Condition | None) -> dict[Term, n.Has | None]:
    """Each with its test and that test's exceptions. Those of a condition still being picked come first, with none."""
    measures, found = study().composing.measures(), dict[Term, n.Has | None]()
    for name in draft.adding.get("on", ()):
        if name in measures and measures[name].kind == "text":
            found |= {(name, term): None for term in typed.items(draft.adding.get("words", "")) if phrase(term)}
    for test in looked_for(rule) if rule else ():
        if isinstance(source := source_of(test.of), n.Name):
            found |= {(source.name, term): test for term in test.terms}
    return found


def show_word_help(draft: RuleDraft, terms: dict[Term, n.Has | None]) -> None:
    name, term = Form("editor").choice("term", "Term", terms, words=lambda each: f"“{each[1]}” in {each[0]}", width=320)
    found, excused = study().composing.matches(name, term), terms[name, term]
    test = excused and n.Has(excused.of, excused.term, excused.others)

    def left_out(each: Found) -> bool:
        return excused is not None and not counts(each.text, term, excused)

    left, right = st.columns(2, gap="medium")
    with left:
        ui.heading("It matches")
        if not found.phrases:
            ui.text("No note has these words.", "quiet")
        for each in found.phrases:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                _found(each)
                if left_out(each):
                    ui.html('<div class="quiet left-out">Already left out</div>')
                elif test and each.text != phrase(term):
                    button("Leave out", _leave_out, draft, test, each.text, type="tertiary")
        if test:
            with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
                draft.adding.text("excepted", "Another phrase to leave out")
                button("Leave it out", _leave_out_typed, draft, test, about=(draft, test))
        if found.sentences:
            rows = [
                [each.text, f"{each.days:,}", "Left out" if left_out(each) else "Counts"] for each in found.sentences
            ]
            ui.table(["As patients wrote it", "Notes", "In this rule"], rows)
    with right:
        ui.heading("Spellings and endings that it misses")
        listed = [words for column, words in terms if column == name]
        related = [each for each in found.related if not any(holds_term(each.text, words) for words in listed)]
        if not related:
            ui.text("None was found.", "quiet")
        for each in related:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                _found(each)
                button("Add word", _add, draft, test, each.text, type="tertiary")


def _found(each: Found) -> None:
    ui.html('<div class="found">“{}” <span class="quiet">in {}</span></div>', each.text, counted(each.days, "note"))


def _leave_out(draft: RuleDraft, test: n.Has, words: str) -> None:
    draft.reshape(lambda rule: editing.with_exception(rule, test, words))


def _leave_out_typed(draft: RuleDraft, test: n.Has) -> None:
    if not phrase(words := draft.adding["excepted"].strip()):
        raise Refusal("Type the words to leave out first.")
    _leave_out(draft, test, words)
    draft.adding.clear("excepted")


def _add(draft: RuleDraft, test: n.Has | None, word: str) -> None:
    if test:
        draft.reshape(lambda rule: n.replaced(rule, test, n.Has(test.of, test.term, (*test.others, word))))
    else:
        draft.adding.set("words", typed.items_text([*typed.items(draft.adding["words"]), word]))
