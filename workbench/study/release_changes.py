"""How two releases differ, or a release and the approved set."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self, TypedDict

import pandas as pd

from diaries.cohort import Cohort
from diaries.days import iso_date
from diaries.errors import Refusal
from diaries.measures import Catalogue, Measure
from diaries.reading.layout import Reading
from rules.alerting.release import Release
from rules.alerting.ruleset import RuleSet
from rules.language.english import phrase_of
from rules.language.nodes import Score
from rules.language.parser import parse
from workbench.setting_words import FACTS, differences
from workbench.study.effects import causes_approved, in_service, rule_words
from workbench.study.view import View
from workbench.wording import action_words


class RuleShown(TypedDict):
    id: int
    rule: str
    words: str
    action: str
    mandatory: bool
    problem: str


class RuleChanged(TypedDict):
    before: RuleShown
    after: RuleShown
    words: list[str]  # what differs


class Changes(TypedDict):
    added: list[RuleShown]
    removed: list[RuleShown]
    changed: list[RuleChanged]
    settings_changed: list[str]  # which of actions, policy, causes, knowledge and reading
    settings: list[str]  # each difference among them, in words


class AlertChanged(TypedDict):
    patient: str
    date: str
    before: str  # the action; empty for no alert
    after: str
    positive_day: bool


class Comparison(Changes):
    gained: list[AlertChanged]
    lost: list[AlertChanged]
    other_action: list[AlertChanged]


@dataclass(frozen=True)
class Contents:
    """All that decides a set's alerts, and what they say."""

    rules: dict[int, RuleShown]
    settings: dict[str, Any]
    measures: dict[str, Measure]

    @classmethod
    def released(cls, release: Release) -> Self:
        shown = set(RuleShown.__annotations__)
        rules: dict[int, Any] = {rule.id: rule.model_dump(include=shown) for rule in release.rules}
        settings = release.model_dump(mode="json", include={"actions", "policy"})
        settings["causes"] = release.causes and release.causes.base.model_dump(mode="json")
        return cls(rules, settings, _by_name(release.columns))

    @classmethod
    def approved(cls, view: View) -> Self:
        rules = {
            rule.id: RuleShown(
                id=rule.id,
                rule=rule.text,
                words=view.data.words(rule.text),
                action=rule.action,
                mandatory=rule.mandatory,
                problem=rule.problem,
            )
            for rule in view.state.approved
            if in_service(view.state, rule)
        }
        settings = view.settings.model_dump(mode="json", include={"actions", "policy", "causes"})
        if not causes_approved(view.state):
            settings["causes"] = None
        return cls(rules, settings, _by_name(view.data.catalogue))


def changes(before: Contents, after: Contents) -> Changes:
    shared = [name for name in before.measures if name in after.measures]
    old, new = (each.settings | {"knowledge": _definitions(each, shared)} for each in (before, after))
    keys = [key for key in ("actions", "policy", "causes", "knowledge") if old[key] != new[key]]
    both_have = [key for key in keys if old[key] and new[key]]
    words = [str(each) for key in both_have for each in differences({key: old[key]}, {key: new[key]})]
    if "causes" in keys and "causes" not in both_have:
        words.append("Alerts now name a likely cause" if new["causes"] else "Alerts no longer name a likely cause")
    return Changes(
        added=[rule for id_, rule in after.rules.items() if id_ not in before.rules],
        removed=[rule for id_, rule in before.rules.items() if id_ not in after.rules],
        changed=[
            RuleChanged(before=before.rules[id_], after=rule, words=_differences(id_, before, after))
            for id_, rule in after.rules.items()
            if before.rules.get(id_, rule) != rule
        ],
        settings_changed=keys,
        settings=words,
    )


def reading_changes(before: Reading, after: Reading) -> list[str]:
    """A release reads each night's files by the mapping that it carries."""
    old, new = ({"reading": each.model_dump(mode="json")} for each in (before, after))
    return [str(each) for each in differences(old, new)]


def change_sentences(found: Changes) -> list[str]:
    return [
        *(f"Rule {rule['id']} is removed: {_words(rule)}" for rule in found["removed"]),
        *(f"Rule {rule['id']} is added: {_words(rule)}" for rule in found["added"]),
        *(*pair["words"] for pair in found["changed"]),
        *found["settings"],
    ]


def _differences(rule_id: int, before: Contents, after: Contents) -> list[str]:
    """A score is told item by item, since nobody could find the change between two such paragraphs."""
    old, new = before.rules[rule_id], after.rules[rule_id]
    was, now = parse(old["rule"]), parse(new["rule"])
    whole = [f"Rule {rule_id} changes from “{_words(old)}” to “{_words(new)}”"]
    if not (isinstance(was, Score) and isinstance(now, Score)):
        return whole
    old_items, new_items = (
        [phrase_of(part, Catalogue(contents.measures.values())) for part in score.total.parts]
        for score, contents in ((was, before), (now, after))
    )
    found = [f"Rule {rule_id} no longer gives {item}" for item in old_items if item not in new_items]
    found += [f"Rule {rule_id} now gives {item}" for item in new_items if item not in old_items]
    old_rest, new_rest = _words(old | {"words": _cut_offs(was)}), _words(new | {"words": _cut_offs(now)})
    if old_rest != new_rest:
        found.append(f"Rule {rule_id} changes from “{old_rest}” to “{new_rest}”")
    return found or whole


def _cut_offs(score: Score) -> str:
    milder = f" {action_words(score.milder.action)} from {score.milder.cutoff}." if score.milder else ""
    return f"It alerts from a total of {score.cutoff}.{milder}"


def _words(rule: RuleShown) -> str:
    return rule_words(rule["words"], rule["action"], rule["mandatory"], rule["problem"])


def compared(old: RuleSet, new: RuleSet, cohort: Cohort) -> Comparison:
    both = pd.DataFrame({"was": _actions(old, cohort), "now": _actions(new, cohort)}).fillna("")
    alerts = [
        AlertChanged(
            patient=cohort.days.patient_ids[cohort.days.patient[row]],
            date=iso_date(cohort.days.day[row]),
            before=was,
            after=now,
            positive_day=bool(cohort.positive[row]),
        )
        for row, was, now in both[both["was"] != both["now"]].itertuples()
    ]
    found = changes(Contents.released(old.release), Contents.released(new.release))
    if reading := reading_changes(old.release.reading, new.release.reading):
        found["settings_changed"].append("reading")
        found["settings"] += reading
    return Comparison(
        **found,
        gained=[alert for alert in alerts if not alert["before"]],
        lost=[alert for alert in alerts if not alert["after"]],
        other_action=[alert for alert in alerts if alert["before"] and alert["after"]],
    )


def _by_name(measures: Iterable[Measure]) -> dict[str, Measure]:
    return {measure.name: measure for measure in measures}


def _definitions(contents: Contents, names: list[str]) -> dict[str, Any]:
    """In the form of the knowledge's settings."""

    def facts(measure: Measure) -> dict[str, Any]:
        return {key: getattr(measure, key) for key in FACTS} | {"bands": dict(measure.bands)}

    measures = [contents.measures[name] for name in names]
    return {"formulas": {m.name: m.formula for m in measures}, "columns": {m.name: facts(m) for m in measures}}


def _actions(ruleset: RuleSet, cohort: Cohort) -> pd.Series:
    present = cohort.days.catalogue
    for column in ruleset.catalogue:
        if not column.formula and (column.name not in present or present[column.name].kind != column.kind):
            raise Refusal(f"Release {ruleset.release.release} needs {column.name}, which the newest data lacks.")
    return ruleset.scored_days(cohort.days)["action"]
