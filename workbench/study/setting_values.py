"""The settings as plain values, which is how results carry them. docs/settings.md says what each means."""

from typing import Any, TypedDict

from rules.alerting.budget import BudgetValues


class CostValues(TypedDict):
    miss: float
    false_alarm: float


class LearningValues(TypedDict):
    max_conditions: int
    max_total_conditions: int
    form: str


class PolicyValues(TypedDict):
    cooldown_days: int
    escalate_to: str
    silent_days: int
    silent_action: str
    unreadable_action: str


class ActionValues(TypedDict):
    tier: int
    recipient: str
    message: str
    clinician: bool


class SettingValues(TypedDict):
    horizon: int
    approvals: int
    costs: CostValues
    learning: LearningValues
    policy: PolicyValues
    budget: BudgetValues
    actions: dict[str, ActionValues]
    # These nest deeply, as in study.toml. `Study.settings()` has them as typed objects.
    protocols: dict[str, Any]
    reading: dict[str, Any]
    knowledge: dict[str, Any]
    causes: dict[str, Any]
