"""What `Study.compare` and `Study.evidence` give. Import it only for types, since it brings scikit-learn."""

from typing import TypedDict

from rules.evidence.comparison import Findings
from rules.evidence.evaluation import LearnerFigures, OnTestPatients, Population, Worth
from rules.evidence.importance import Importance
from rules.scoring.intervals import Estimate
from rules.scoring.risk import Curves
from rules.scoring.subgroups import Subgroup
from workbench.study.importing import Overview
from workbench.study.planning import Outlook
from workbench.study.protocols import ComparedProtocol, SetWorth
from workbench.study.setting_values import SettingValues
from workbench.study.view import Quality


class Compared(Findings):
    simulated: bool


_From = TypedDict("_From", {"from": str})  # which patients the figures are from


class Subject(Worth, Curves, _From):
    """The approved rules, the learner or the comparison model."""

    name: str
    lead: list[int]  # the visits missed, then those warned of on the day, one day ahead, and so on
    subgroups: list[Subgroup]


class ConditionWorth(TypedDict):
    words: str
    saves: Estimate  # of the rule's cost


class RuleWorth(TypedDict):
    id: int
    words: str
    action: str
    origin: str
    risk: Estimate  # that a day on which it fires is positive, corrected for optimism
    figures: dict[str, Estimate]  # alone, on every day on which it holds
    saves: Estimate | None  # of the set's cost; None if it brings no clinician in
    conditions: list[ConditionWorth]


class LogMark(TypedDict):
    position: int
    head: str
    rounds: int


class Assessed(TypedDict):
    settings: SettingValues
    horizon: int
    log: LogMark
    reviewers: int
    development: Population
    test: Population | None
    learner: LearnerFigures
    subjects: list[Subject]
    rules: list[RuleWorth]
    rules_from: str  # which patients the rules' figures are from
    importance: list[Importance]


class ClinicsQuestion(TypedDict):
    approved: SetWorth
    protocols: list[ComparedProtocol]
    outlook: Outlook | None  # None with neither a protocol nor a budget


class Evidence(Assessed):
    plan: ClinicsQuestion | None  # None for a plain table
    overview: Overview
    quality: Quality
    approved: OnTestPatients | None
