"""What new data would change, and whether that looks like a mistake."""

from collections.abc import Container, Iterator, Mapping
from typing import TypedDict

import numpy as np

from diaries.errors import Refusal
from diaries.quality import Summary, summary
from diaries.reading.sheet import some
from rules.knowledge.knowledge import Knowledge
from rules.language.expansion import measures_read
from sessions.entries.data import Worse
from sessions.review import ACCEPTED, DISPUTED, PROPOSED
from workbench.study.import_shifts import FEW, new_rows, shifts
from workbench.study.meanings import change_of_meaning, change_with_files
from workbench.study.view import Data, View
from workbench.wording import counted

Counts = Summary  # over all patients; in a plain table, days are rows and visits are positive rows

SUSPECT_LOSS = 0.2  # of the patients, days or visits
WORSE, SAVING_LOST = 0.02, 1 / 3  # of the cost of never alerting, and of what the rule saved


class RuleEffect(TypedDict):
    """The development visits that an approved rule catches."""

    id: int
    words: str
    visits_before: int
    visits_after: int
    fault: str  # why it can no longer run
    fresh_look: str  # why it would lose its approvals


class Comparison(TypedDict):
    before: Counts | None  # None for a study's first data
    after: Counts
    rules: list[RuleEffect]
    columns_lost: list[str]
    columns_new: list[str]
    concerns: list[str]  # why this looks like a mistake
    findings: list[str]  # what the readers could not use


class Unconfirmed(Refusal):
    """An import that looks like a mistake. It goes through with `confirm=True`."""

    def __init__(self, comparison: Comparison) -> None:
        concerns = " ".join(comparison["concerns"])
        super().__init__(f"Nothing was imported, because this looks like a mistake. {concerns}")
        self.comparison = comparison


def counts_of(data: Data) -> Counts:
    return summary(data.everyone)


def compared(
    old: View | None, new: Data, knowledge: Knowledge, now_called: Mapping[str, str], findings: list[str]
) -> Comparison:
    """`knowledge` is the new data's. `now_called` has the new id of each old patient who was recognised."""
    before, after = (old.data if old else new).files, new.files
    comparison = Comparison(
        before=counts_of(old.data) if old else None,
        after=counts_of(new),
        rules=[_effect(rule_id, old, new, knowledge) for rule_id in old.approved] if old else [],
        columns_lost=[measure.name for measure in before if measure.name not in after],
        columns_new=[measure.name for measure in after if measure.name not in before],
        concerns=[],
        findings=findings,
    )
    days, visits = comparison["after"]["days"], comparison["after"]["visits"]
    if new.dated and visits > days:
        comparison["concerns"].append(
            f"There are more visits ({visits:,}) than diary days ({days:,}). Are the diary and the visits swapped?"
        )
    if old:
        comparison["concerns"] += [*_losses(old.data, new, comparison, now_called), *_silenced(comparison["rules"])]
    if old and old.data.dated and new.dated:
        comparison["concerns"] += _gains(old.data, new, comparison["after"], set(now_called.values()))
        comparison["concerns"] += _unlike_before(old, new, now_called)
    if old:
        comparison["concerns"] += shifts(old, new, now_called)
    return comparison


def made_worse(old: View, new: Data) -> dict[int, Worse]:
    """The rules that are in use or waiting, and cost clearly more on the new data."""

    def share(data: Data, text: str) -> float:
        figures = data.figures(text)
        return figures.cost(old.costs) / (figures.baseline(old.costs) or 1)

    live = (rule for rule in old.state.rules.values() if old.state.status(rule) in (ACCEPTED, PROPOSED, DISPUTED))
    shares = {rule.id: Worse(before=share(old.data, rule.text), after=share(new, rule.text)) for rule in live}
    return {rule_id: pair for rule_id, pair in shares.items() if _clearly_worse(pair)}


def only_strangers(old: Data, new: Data, now_called: Mapping[str, str]) -> list[str]:
    """A concern, if added days are all of unknown patients. They share no entry by which to be recognised."""
    days = new.everyone.days
    if days.day.max() > old.everyone.days.day.max():
        return []  # `_gains` looks at later days
    ids = set(days.patient_ids[days.patient[new_rows(old.everyone.days, days, now_called)]])
    if len(ids) > FEW and ids.isdisjoint(now_called.values()):
        return [f"The added days are those of {len(ids):,} new patients, and of no known one. Have the ids changed?"]
    return []


def _clearly_worse(shares: Worse) -> bool:
    """Every new month moves a rule's cost a little."""
    return shares.after - shares.before > max(WORSE, SAVING_LOST * (1 - shares.before))


def _effect(rule_id: int, old: View, new: Data, knowledge: Knowledge) -> RuleEffect:
    text, earlier = old.state.rules[rule_id].text, old.settings.knowledge
    as_known_before = new if knowledge == earlier else Data(new.version, new.horizon, earlier, {})
    why = change_of_meaning(text, as_known_before, new) or change_with_files(text, old.data.files, knowledge, new)
    return RuleEffect(
        id=rule_id,
        words=old.data.words(text),
        visits_before=old.data.figures(text).visits,
        visits_after=new.figures(text).visits,
        fault=new.read(text)[1],
        fresh_look=why,
    )


def _losses(old: Data, new: Data, comparison: Comparison, stayed: Container[str]) -> Iterator[str]:
    if old.dated != new.dated:
        yield "A diary would be replaced by a plain table." if old.dated else "A plain table would become a diary."
        return
    before, after = counts_of(old), comparison["after"]
    days, visits = ("diary days", "visits") if old.dated else ("rows", "positive rows")
    for name, was, now in ((days, before["days"], after["days"]), (visits, before["visits"], after["visits"])):
        if now < (1 - SUSPECT_LOSS) * was:
            yield f"{was:,} {name} would become {now:,}."
    dropped = np.count_nonzero(~np.isin(old.everyone.days.day, new.everyone.days.day))
    if old.dated and dropped > SUSPECT_LOSS * before["days"] and after["days"] >= (1 - SUSPECT_LOSS) * before["days"]:
        yield f"{dropped:,} of {before['days']:,} diary days would go, since the new files lack their dates."
    gone = sum(patient_id not in stayed for patient_id in old.everyone.days.patient_ids[old.everyone.patients])
    if gone > SUSPECT_LOSS * before["patients"]:
        replaced = after["patients"] > before["patients"] - gone / 2
        respelt = " If their ids have changed, they may cross the test split." if replaced else ""
        yield f"{gone:,} of the study's {before['patients']:,} patients are not in the new data.{respelt}"
    lost = comparison["columns_lost"]
    whole_files = {measure.source for measure in old.files} - {measure.source for measure in new.files}
    if len(lost) > len(old.files) / 2 or whole_files:
        yield f"{len(lost):,} of {len(old.files):,} columns would be lost: {some(lost)}."


def _gains(old: Data, new: Data, after: Counts, stayed: Container[str]) -> Iterator[str]:
    """Files that are added lose nothing, so a mistake in them shows only in what grows."""
    before, days = counts_of(old), new.everyone.days
    expected = before["visits"] * after["days"] / before["days"]
    if after["days"] >= after["visits"] > max(3 * expected, after["days"] / 10, FEW):
        growth = f"{counted(before['visits'], 'visit')} would become {after['visits']:,}"
        yield f"{growth}. Are the diary and the visits swapped?"
    known = np.array([patient_id in stayed for patient_id in days.patient_ids], bool)[days.patient]
    later = days.day > old.everyone.days.day.max()
    newcomers = len(np.unique(days.patient[later & ~known]))
    if newcomers > FEW and known.any() and not (later & known).any():
        yield f"The newest days are those of {newcomers:,} new patients, and of no known one. Have the ids changed?"


def _unlike_before(old: View, new: Data, now_called: Mapping[str, str]) -> Iterator[str]:
    """Added files keep every column, though they may hold none of them, or one under another name."""
    before, days = old.data.everyone.days, new.everyone.days
    added = new_rows(before, days, now_called) & days.entry
    kept = [each.name for each in old.data.files if each.source == "diary" and each.name in new.files]
    if not (kept and added.any()):
        return
    if not any(added[days.given(name).row].any() for name in kept):
        yield f"The new days have none of the diary's columns: {some(kept)}. Is this the right file?"
        return
    for rule_id, rule in old.approved.items():
        for name in (each.name for each in measures_read(rule, old.data.catalogue) if each.name in kept):
            expected = added.sum() * len(np.unique(before.given(name).row)) / len(before)
            if expected > 5 * FEW and not added[days.given(name).row].any():
                yield f"Approved rule {rule_id} reads {name}, which none of the {added.sum():,} new days has."


def _silenced(rules: list[RuleEffect]) -> Iterator[str]:
    for rule in rules:
        before, after = rule["visits_before"], rule["visits_after"]
        if rule["fault"]:
            yield f"Approved rule {rule['id']} could no longer run. {rule['fault']}"
        elif after < before / 2 and before - after > 2:
            yield f"Approved rule {rule['id']} would catch {counted(after, 'visit')}, from {before:,}."
