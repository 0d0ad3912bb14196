"""What a day or a visit is likely about."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np

from diaries.days import day_number, iso_date
from diaries.errors import Refusal, did_you_mean
from diaries.memo import kept_with_first
from diaries.reading.files import Upload, loaded
from rules.causes.inference import Engine, Explanation
from rules.causes.online import Layers, Replay, layers_compared, replay
from rules.causes.xml import as_xml, from_xml
from rules.scoring.figures import lead_days
from sessions.entries.cases import Case, CauseConfirmed
from sessions.entries.settings import CausesApproved
from sessions.review import Stale
from sessions.settings import Settings
from workbench.study.cases import Day, case_row, development_patient, visit_of
from workbench.study.configuring import Configuring
from workbench.study.core import By, Core, FilePath
from workbench.study.effects import causes_approvers
from workbench.study.view import View

UNKNOWN_CAUSE = "not known"


class DayExplained(Explanation):
    patient: str
    date: str  # of the entry that it goes by
    source: str  # of the knowledge base


class CausesEvaluated(Layers):
    simulated: bool


class ByCause(TypedDict):
    cause: str
    visits: int
    missed: int
    false_alarms: int
    watched_by: list[int]  # approved rules


@dataclass(frozen=True)
class Approval:
    by: list[str]
    needed: int


@dataclass(frozen=True)
class Diagnosing:
    core: Core

    def causes(self, patient: str, day: Day, answers: dict[str, bool] | None = None) -> DayExplained:
        """The ranked causes, the findings behind them, and the best question to ask next."""
        view = self.core.view()
        row, engine = case_row(view, patient, day), trained(view)
        days = view.data.development.cohort.days
        found = engine.explain(view.data.development.matcher, row, answers or {})
        return DayExplained(patient=patient, date=iso_date(days.day[row]), source=engine.base.source, **found)

    def patients(self) -> list[str]:
        """The development patients who have an entry; first, those with one before a visit."""
        cohort = self.core.view().data.development.cohort
        days = cohort.days
        before_a_visit, everyone = (
            np.unique(days.patient[rows]) for rows in (days.entry & cohort.positive, days.entry)
        )
        return list(dict.fromkeys([*days.patient_ids[before_a_visit], *days.patient_ids[everyone]]))

    def days(self, patient: str) -> dict[str, bool]:
        """The dates of a development patient's entries, and for each whether a visit followed."""
        view = self.core.view()
        cohort = view.data.development.cohort
        rows = np.flatnonzero((cohort.days.patient == development_patient(view, patient)) & cohort.days.entry)
        return {iso_date(cohort.days.day[row]): bool(cohort.positive[row]) for row in rows}

    def evaluate_causes(self) -> CausesEvaluated:
        """Two layers against three, on the development patients' visits whose cause is confirmed."""
        view = self.core.view()
        three = _engine(view)
        two = Engine(three.base.two_layers(), view.data.catalogue)
        replays = _replayed(two, view), _replayed(three, view)
        if not len(replays[0].first):
            raise Refusal(
                "No development visit has both a diary entry and a confirmed cause that the knowledge base "
                "knows. Confirm causes in the app, or give the visits file a cause column."
            )
        return CausesEvaluated(**layers_compared(*replays), simulated=view.state.data[-1].simulated)

    def confirm_cause(self, patient: str, day: Day, cause: str, **by: Unpack[By]) -> None:
        """Record what the visit on this day was really about."""
        with self.core.store.writing() as writer:
            view = self.core.view(writer.state)
            visit_of(view, patient, day)
            names = {name.casefold(): name for name in _engine(view).base.names}
            if cause.casefold() not in names:
                raise Refusal(f"The knowledge base has no cause {cause}.{did_you_mean(cause, names.values())}")
            case = Case(patient=patient, date=iso_date(day_number(day)), label=names[cause.casefold()])
            writer.append(self.core.author(by), CauseConfirmed(case=case))

    def confirmed_cause(self, patient: str, day: Day) -> str | None:
        """Of the visit on this day, from the visits file or an expert."""
        view = self.core.view()
        keys = view.data.development.cohort.visits.keys
        wanted = view.data.keys([(patient, str(day))])[0]
        return next((cause for visit, cause in _confirmed(view).items() if keys[visit] == wanted), None)

    def by_cause(self, rule: str | None = None) -> list[ByCause]:
        """Visits by confirmed cause, false alarms by likeliest cause, and the approved rules that watch each."""
        view = self.core.view()
        scorer, confirmed = view.data.development, _confirmed(view)
        fired = scorer.mask(view.covered_without(None) if rule is None else scorer.bits(view.data.rule(rule)))
        causes = [confirmed.get(visit, UNKNOWN_CAUSE) for visit in range(len(scorer.cohort.visits))]
        missed = Counter(cause for cause, lead in zip(causes, lead_days(fired, scorer.cohort), strict=True) if lead < 0)
        rows = np.flatnonzero(fired & scorer.cohort.negative)
        likeliest = trained(view).likeliest(scorer.matcher, rows) if view.settings.causes.causes else [""] * len(rows)
        visits, false_alarms = Counter(causes), Counter(cause or UNKNOWN_CAUSE for cause in likeliest)
        return [
            {
                "cause": cause,
                "visits": visits[cause],
                "missed": missed[cause],
                "false_alarms": false_alarms[cause],
                "watched_by": [r.id for r in view.alerter.rules if r.problem.casefold() == cause.casefold()],
            }
            for cause in dict.fromkeys([*view.settings.causes.names, *visits, *false_alarms])
        ]

    def load_causes(self, xml: FilePath | Upload, **by: Unpack[By]) -> None:
        """Replace the knowledge base with one from XML."""
        file = xml if isinstance(xml, Upload) else loaded(Path(xml))
        Configuring(self.core).configure({"causes": from_xml(file.content, file.name).model_dump()}, replace=True, **by)

    def causes_xml(self) -> str:
        """The knowledge base, as `load_causes` reads it."""
        return as_xml(self.core.store.state().settings.causes)

    def approval(self) -> Approval:
        """Who has approved the knowledge base as it is now."""
        state = self.core.store.state()
        return Approval(causes_approvers(state), state.settings.approvals)

    def approve_causes(self, seen: Settings | None = None, **by: Unpack[By]) -> None:
        """Once it has the approvals that the study asks for, releases include it. Any change ends that."""
        with self.core.store.writing() as writer:
            if _engine(self.core.view(writer.state)).base != (seen or writer.state.settings).causes:
                raise Stale("Someone has changed the knowledge base since you saw it. Look at it again.")
            writer.append(self.core.author(by), CausesApproved())


def trained(view: View) -> Engine:
    """With the weight that the confirmed visits lead to."""
    engine = _engine(view)
    engine.weight = _weight(view)
    return engine


@kept_with_first
def _weight(view: View) -> float:
    return _replayed(_engine(view), view).weight


def _engine(view: View) -> Engine:
    if not view.settings.causes.causes:
        raise Refusal("This study has no knowledge base of causes. Write one in the app, or load one from XML.")
    for cause, condition in view.settings.causes.conditions:
        if problem := view.data.read(condition)[1]:
            raise Refusal(f"The cause {cause} has the condition “{condition}”. {problem} Edit it on the Causes page.")
    return Engine(view.settings.causes, view.data.catalogue)


def _confirmed(view: View) -> dict[int, str]:
    """By visit: first those of the visits file in order of date, then the experts' in the order of the log."""
    visits = view.data.development.cohort.visits
    given = visits.details["cause"].tolist() if "cause" in visits.details else [""] * len(visits)
    confirmed = {visit: given[visit] for visit in np.argsort(visits.day, kind="stable").tolist() if given[visit]}
    places = {key: visit for visit, key in enumerate(visits.keys.tolist())}
    for key, cause in zip(view.data.keys(list(view.state.causes)).tolist(), view.state.causes.values(), strict=True):
        if key in places:
            confirmed.pop(places[key], None)
            confirmed[places[key]] = cause
    names = {name.casefold(): name for name in view.settings.causes.names}
    return {visit: names.get(cause.casefold(), cause) for visit, cause in confirmed.items()}


def _replayed(engine: Engine, view: View) -> Replay:
    scorer, names = view.data.development, engine.base.names
    first, stop = scorer.cohort.visit_rows
    usable = {
        visit: cause for visit, cause in _confirmed(view).items() if cause in names and first[visit] < stop[visit]
    }
    return replay(engine, scorer.matcher, stop[list(usable)] - 1, [names.index(cause) for cause in usable.values()])
