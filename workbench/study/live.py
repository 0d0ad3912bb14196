"""The way back from service to the study: nurses' feedback, and what the monitor found."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Unpack

import numpy as np

from diaries.days import day_number, iso_date
from diaries.errors import Refusal
from diaries.ids import match_ids
from diaries.reading.files import Source
from rules.alerting.ruleset import RuleSet
from rules.monitoring.monitor import Monitor
from rules.monitoring.report import Flag, NurseVerdict, Report
from sessions.entries.cases import Case, Correction
from sessions.entries.live import JudgedAlert, Monitoring, NurseFeedback
from sessions.erased import erased_ids
from sessions.ledger.feedback import Verdict
from sessions.ledger.store import Ledger, is_ledger
from sessions.ledger.tables import read_verdicts
from sessions.log import Author, Entry
from sessions.state import State
from sessions.store import Writer
from workbench.study.core import By, Core
from workbench.study.view import CRITICAL, View

FOUND_NEEDED, NO_LONGER_NEEDED = "A nurse found this alert needed.", "The nurse's verdict on this alert has changed."


@dataclass(frozen=True)
class Imported:
    """Counts of alerts with feedback."""

    added: int  # new to the study, or changed
    repeated: int
    left_out: int  # of test patients, of erased ones, or of another study's releases
    relabelled: int  # days that now count as critical
    taken_back: int  # days that no longer do, since the verdict has changed
    waiting: int  # needed, on days that the study's data does not have yet

    @property
    def words(self) -> str:
        further = {
            "Known already": self.repeated,
            "False alarms that now count as critical days, since a nurse found them needed": self.relabelled,
            "Relabellings taken back, since the verdict has changed": self.taken_back,
            "Needed, but on days that the study lacks (import those months, then the feedback again)": self.waiting,
            "Left out, as being of test patients, erased ones or another study": self.left_out,
        }
        counts = {"Alerts with new feedback": self.added} | {what: count for what, count in further.items() if count}
        return " ".join(f"{what}: {count:,}." for what, count in counts.items())


@dataclass(frozen=True)
class Tally:
    needed: int = 0
    not_needed: int = 0
    without_verdict: int = 0
    changed_since: bool = False  # the rule read otherwise when some of them were sent

    @property
    def words(self) -> str:
        """For a rule's card. Empty if no nurse has given a verdict."""
        judged = self.needed + self.not_needed
        since = " The rule has been edited since some of them were sent." if self.changed_since else ""
        return f"In service, nurses found {self.needed:,} of {judged:,} alerts needed.{since}" if judged else ""


@dataclass(frozen=True)
class Live:
    core: Core

    def import_feedback(self, source: Source, **by: Unpack[By]) -> Imported:
        """From a ledger, or from the table that `workbench sent` prints. Importing it again changes nothing.

        A false alarm that a nurse found needed becomes a critical day, by a correction that an expert can take back.
        """
        if isinstance(source, str | PathLike) and is_ledger(Path(source)):
            verdicts = Ledger(source).verdicts()
        else:
            verdicts = read_verdicts(source)
        author = self.core.author(by)
        with self.core.store.writing() as writer:
            view = self.core.view(writer.state)
            judged, known = _ours(verdicts, view), _judged(writer.state)
            new = [alert for alert in judged if known.get(alert.alert_id) != alert]
            for alert in new:
                writer.append(author, NurseFeedback(case=alert))
            relabelled, taken_back, waiting = _relabel(writer, view, author.who)
        return Imported(len(new), len(judged) - len(new), len(verdicts) - len(judged), relabelled, taken_back, waiting)

    def tallies(self) -> dict[int, Tally]:
        """Nurses' verdicts, by rule id."""
        state = self.core.store.state()
        judged = _judged(state).values()
        counts = Counter((rule, alert.needed) for alert in judged for rule in alert.rules)
        sent_by = {(rule, alert.release) for alert in judged for rule in alert.rules if rule in state.rules}
        edited = {rule for rule, release in sent_by if _was_edited_since(state, rule, release)}
        return {
            rule: Tally(counts[rule, True], counts[rule, False], counts[rule, None], rule in edited)
            for rule, _ in counts
        }

    def feedback(self, rule: int | None = None, patient: str | None = None) -> list[JudgedAlert]:
        """The alerts with feedback that can be opened on a timeline, the newest first."""
        view = self.core.view()
        judged = [
            alert
            for alert in _judged(view.state).values()
            if (rule is None or rule in alert.rules) and patient in (None, alert.patient)
        ]
        shown = [alert for alert, row in zip(judged, _rows(view, judged), strict=True) if row >= 0]
        return sorted(shown, key=lambda alert: alert.date, reverse=True)

    def newest_report(self) -> Entry[Monitoring] | None:
        """The log entry, with who added it and when."""
        entries = self.core.store.state().entries(Monitoring)
        return entries[-1] if entries else None

    def back_in_review(self) -> dict[int, str]:
        """The flagged rules that nobody has decided on since, each with why."""
        return dict(self.core.store.state().flagged)

    def add_report(self, report: Report, **by: Unpack[By]) -> dict[int, str]:
        """Keep what the monitor found. Gives the approved rules that go back to review, each with why.

        A flag that an earlier report had raised sends no rule back a second time.
        """
        with self.core.store.writing() as writer:
            state = writer.state
            if report.content_hash not in (entry.body.hash for entry in state.releases):
                raise Refusal(f"The report is about a release that {self.core.path.name} did not make.")
            reports = [entry.body.report for entry in state.entries(Monitoring)]
            if reports and reports[-1] == report:
                return {}
            raised = [*old.flags for old in reports if old.content_hash == report.content_hash]
            new = [flag for flag in report.flags if not any(_continues(flag, old) for old in raised)]
            reasons, approved = report.model_copy(update={"flags": new}).flagged_rules, {r.id for r in state.approved}
            flagged = {rule: reason for rule, reason in reasons.items() if rule in approved}
            writer.append(self.core.author(by), Monitoring(report=report, flagged=flagged))
        return flagged

    def monitor(self) -> Report:
        """The newest release, on the days that were imported after it was made. Test patients play no part."""
        view = self.core.view()
        if not view.state.releases:
            raise Refusal("Nothing has been released yet.")
        signed = view.state.releases[-1]
        ruleset = RuleSet(self.core.store.release(signed.body.release))
        version_then = view.state.at(signed.position).data[-1].version
        data_then = next(data for data in view.state.data if data.version == version_then)
        last_day_then = int(self.core.store.version(data_then.digest).cohort.days.day.max())
        cohort = view.data.development.cohort
        if cohort.days.day.max() <= last_day_then:
            raise Refusal(f"The study has no days after {iso_date(last_day_then)}. Add new months on the Data page.")
        for measure in ruleset.catalogue:
            if not measure.formula and measure.name not in cohort.days.catalogue:
                raise Refusal(f"Release {ruleset.release.release} needs {measure.name}, which the newest data lacks.")
        cohort = replace(cohort.described_by(ruleset.catalogue), horizon=ruleset.release.figures.horizon)
        verdicts = [NurseVerdict(a.date, a.rules, a.needed) for a in self.feedback() if a.needed is not None]
        return Monitor(ruleset, cohort, verdicts=verdicts or None, since=iso_date(last_day_then + 1)).report()


def _judged(state: State) -> dict[str, JudgedAlert]:
    return {entry.body.case.alert_id: entry.body.case for entry in state.entries(NurseFeedback) if entry.body.case}


def _was_edited_since(state: State, rule_id: int, release: int) -> bool:
    released_at = state.releases[release - 1].position
    until_then = [standing.text for entry, standing in state.standings(rule_id) if entry.position < released_at]
    return until_then[-1:] != [state.rules[rule_id].text]


def _ours(verdicts: list[Verdict], view: View) -> list[JudgedAlert]:
    releases = {entry.body.hash: entry.body.release for entry in view.state.releases}
    patients = sorted({verdict.alert.patient_id for verdict in verdicts})
    known, test = view.data.version.cohort.days.patient_ids, np.append(view.data.version.test, False)
    barred = {"", *erased_ids(patients, set(known), view.state), *compress(patients, test[match_ids(patients, known)])}
    return [
        JudgedAlert(
            patient=alert.patient_id,
            date=iso_date(day_number(alert.date)),
            alert_id=alert.alert_id,
            release=releases[alert.release_hash],
            action=alert.action,
            rules=[int(rule) for rule in alert.rules.split(";") if rule.isdecimal()],
            done=verdict.done,
            needed=verdict.needed,
            comment=verdict.comment,
        )
        for verdict in verdicts
        if (alert := verdict.alert).release_hash in releases and alert.patient_id not in barred and alert.date
    ]


def _rows(view: View, alerts: list[JudgedAlert]) -> list[int]:
    """Each alert's row among the development patients' days, or -1."""
    keys, wanted = view.data.development.cohort.days.keys, view.data.keys([(a.patient, a.date) for a in alerts])
    rows = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return list(np.where(keys[rows] == wanted, rows, -1).tolist())


def _relabel(writer: Writer, view: View, who: str) -> tuple[int, int, int]:
    """Gives how many days were relabelled, taken back and not found. What an expert has said of a day stands."""
    actions, cohort = view.settings.actions, view.data.development.cohort
    judged = [
        a for a in _judged(writer.state).values() if a.rules and a.action in actions and actions[a.action].clinician
    ]
    needed: dict[int, bool] = {}
    rows = _rows(view, judged)
    for alert, row in zip(judged, rows, strict=True):
        if row >= 0:
            needed[row] = needed.get(row, False) or bool(alert.needed)
    last_word = {(e.body.case.patient, e.body.case.date): e for e in writer.state.entries(Correction) if e.body.case}
    relabelled = taken_back = 0
    for row, was_needed in needed.items():
        patient, date = cohort.days.patient_ids[cohort.days.patient[row]], iso_date(cohort.days.day[row])
        reason = last_word[patient, date].reason if (patient, date) in last_word else NO_LONGER_NEEDED
        if reason == NO_LONGER_NEEDED and was_needed and not cohort.positive[row]:
            writer.append(Author(who, FOUND_NEEDED), Correction(case=Case(patient=patient, date=date, label=CRITICAL)))
            relabelled += 1
        elif reason == FOUND_NEEDED and not was_needed:
            writer.append(Author(who, NO_LONGER_NEEDED), Correction(case=Case(patient=patient, date=date, label=None)))
            taken_back += 1
    return relabelled, taken_back, sum(bool(alert.needed) for alert, row in zip(judged, rows, strict=True) if row < 0)


def _continues(flag: Flag, old: Flag) -> bool:
    same = (flag.kind, flag.subject) == (old.kind, old.subject)
    return same and day_number(flag.since) <= day_number(old.until) + 7
