"""A study at one position of its log, with its data ready to be scored."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TypedDict

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Integers, day_keys, day_number
from diaries.errors import Refusal
from diaries.ids import match_ids
from diaries.measures import Catalogue
from diaries.quality import ColumnQuality, adherence, column_quality
from rules.alerting.actions import NO_RISK
from rules.alerting.policy import Alerter, AlertRule
from rules.alerting.vetting import vet
from rules.causes.reference import References
from rules.knowledge.knowledge import Knowledge
from rules.language.english import in_words
from rules.language.expansion import expanded, look_back
from rules.language.nodes import CalendarYear, Condition
from rules.language.parser import RuleError, parse
from rules.learning.feedback import Feedback
from rules.scoring.assessment import Assessment, assess
from rules.scoring.figures import Figures
from rules.scoring.scorer import Scorer
from sessions.log import digest
from sessions.review import Standing
from sessions.state import Case, State
from sessions.versions import Version
lazy from rules.learning.suggestions import Adviser

UNRELATED, CRITICAL = "unrelated", "critical"


class Quality(TypedDict):
    columns: list[ColumnQuality]
    adherence: list[float]  # for each patient, the share of days with an entry


class Data:
    """A data version under one horizon, knowledge and set of corrections. Decisions on rules leave it valid."""

    def __init__(self, version: Version, horizon: int, knowledge: Knowledge, corrections: dict[Case, str]) -> None:
        self.version, self._corrections = version, corrections
        self.dated = version.cohort.days.dated
        self.horizon = horizon if self.dated else 0
        self.files = version.cohort.days.catalogue
        self.catalogue: Catalogue = knowledge.applied(self.files)
        self.read = lru_cache(8192)(self._read)
        self.words = lru_cache(8192)(lambda text: in_words(parse(text), self.catalogue))
        self.assessed = lru_cache(32)(lambda alerter, costs: assess(alerter, self.development, costs))
        self.adviser = lru_cache(1)(self._adviser)

    @cached_property
    def everyone(self) -> Cohort:
        return self._labelled(self.version.cohort)

    @cached_property
    def development(self) -> Scorer:
        return Scorer(self._labelled(self.version.development))

    @cached_property
    def test(self) -> Scorer | None:
        return Scorer(self._labelled(self.version.held_back)) if len(self.version.held_back.days) else None

    @cached_property
    def references(self) -> References:
        return References(self.development.cohort, self.development.matcher)

    @cached_property
    def quality(self) -> Quality:
        shares = adherence(self.everyone).tolist() if self.dated else []
        return {"columns": column_quality(self.everyone), "adherence": shares}

    def rule(self, text: str) -> Condition:
        """Refuses text that cannot run on this data."""
        rule = parse(text, self.catalogue)
        spelt_out = expanded(rule, self.catalogue)
        if not self.dated and (look_back(spelt_out) or CalendarYear() in spelt_out.walk()):
            raise Refusal("This rule needs dates, and the study's table has none.")
        return rule

    def parsed(self, text: str) -> Condition | None:
        """None for a rule that has lost a column."""
        return self.read(text)[0]

    def figures(self, text: str) -> Figures:
        rule = self.parsed(text)
        return self.development.figures(rule) if rule else self.development.together([])

    def keys(self, cases: list[Case]) -> Integers:
        """A key for each case; that of a patient who is not in this version matches no row."""
        patients = match_ids([patient for patient, _ in cases], self.version.cohort.days.patient_ids)
        return day_keys(patients, np.array([day_number(date) for _, date in cases], int))

    def _adviser(self, bars: Feedback) -> Adviser:
        return Adviser(self.development, bars)

    def _read(self, text: str) -> tuple[Condition | None, str]:
        try:
            return self.rule(text), ""
        except Refusal as refusal:
            return None, refusal.problem if isinstance(refusal, RuleError) else str(refusal)

    def _labelled(self, cohort: Cohort) -> Cohort:
        visits = cohort.visits.take(~np.isin(cohort.visits.keys, self._corrected_as(UNRELATED)))
        critical = tuple(self._corrected_as(CRITICAL).tolist())
        return replace(cohort.described_by(self.catalogue), horizon=self.horizon, visits=visits, critical=critical)

    def _corrected_as(self, label: str) -> Integers:
        return self.keys([case for case, corrected in self._corrections.items() if corrected == label])


class View:
    def __init__(self, state: State, data: Data) -> None:
        self.state, self.data = state, data
        self.settings = state.settings
        self.costs = state.settings.costs

    def brings_clinician(self, action: str) -> bool:
        return action != NO_RISK and self.settings.actions[action].clinician

    @cached_property
    def approved(self) -> dict[int, Condition]:
        """Those that can run."""
        return {rule.id: parsed for rule in self.state.approved if (parsed := self.data.parsed(rule.text))}

    @cached_property
    def covering(self) -> dict[int, Condition]:
        """The approved rules that bring a clinician in."""
        return {id_: rule for id_, rule in self.approved.items() if self.brings_clinician(self.state.rules[id_].action)}

    @cached_property
    def alerter(self) -> Alerter:
        standings = (self.state.rules[id_] for id_ in self.approved)
        rules = tuple(
            AlertRule(r.id, self.approved[r.id], r.action, r.problem) for r in standings if r.action != NO_RISK
        )
        return Alerter(rules, self.settings.actions, self.settings.policy)

    @cached_property
    def assessment(self) -> Assessment:
        """What the approved set is worth on the development patients, under the alert policy."""
        return self.assessed(self.alerter)

    def assessed(self, alerter: Alerter) -> Assessment:
        """The same for other rules. The newest few are kept, since a page asks for them again after every click."""
        return self.data.assessed(alerter, self.costs)

    def vetted(self, rule: Condition, action: str) -> list[str]:
        """Refuses a rule that can never fire. Gives a sentence for each part that does not on this data."""
        return vet(rule, action, self.settings.actions, self.data.development.matcher)

    def covered_without(self, rule: Standing | None) -> Integers:
        """The days that the covering rules other than this one alert on, packed."""
        once, twice = self._coverage
        if rule and rule.id in self._reaches:
            return twice | (once & ~self.data.development.bits(self._reaches[rule.id]))
        return once

    @cached_property
    def _reaches(self) -> dict[int, Condition]:
        return {rule.id: reach for rule in self.alerter.rules if (reach := rule.reach(self.settings.actions))}

    @cached_property
    def _coverage(self) -> tuple[Integers, Integers]:
        once = twice = self.data.development.union([])
        for bits in map(self.data.development.bits, self._reaches.values()):
            once, twice = once | bits, twice | (once & bits)
        return once, twice

    def consultation(self, *asked: object) -> str:
        """Equal for looks at the test patients that would show the same thing."""
        return digest(
            self.state.data[-1].digest, self.data.horizon, self.settings.knowledge.model_dump_json(), str(asked)
        )[:16]
