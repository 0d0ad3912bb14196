"""What the site's budget of alerts can buy. All of it is on the development patients."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypedDict, Unpack
from weakref import WeakKeyDictionary

from diaries.errors import Refusal
from rules.alerting.budget import Budget, BudgetValues
from rules.alerting.policy import Alerter, AlertRule
from rules.learning.feedback import Feedback
from rules.planning.limits import is_urgent
from rules.planning.planner import Findings, Plan, Planner
from rules.progress import Progress, no_progress
from rules.scoring.assessment import Assessment, SetCounts
from rules.scoring.figures import Costs
from rules.scoring.workload import over_budget
from sessions.feedback import feedback
from workbench.study.configuring import Configuring
from workbench.study.core import By, Core
from workbench.study.protocols import Contrast, Protocols, SetWorth, set_worth
from workbench.study.view import Data, View

COOLDOWNS = (0, 1, 2, 3, 5, 7)


class PlannedRule(TypedDict):
    id: int | None  # None for a new rule
    rule: str
    words: str
    action: str
    standing: str  # "stays" whatever it costs, "kept", "new" or "dropped"
    own_visits: int  # warned of ahead by this rule, and by no other of the plan
    own_alerts_per_100_days: float


class Proposal(TypedDict):
    """The best use of one budget."""

    form: str
    budget_per_100_days: float  # what the tightest limit comes to, for all alerts together
    room_per_100_days: float  # that the rules which stay have left
    rules: list[PlannedRule]
    dropped: list[PlannedRule]  # approved, but they no longer earn their alerts
    expected: SetWorth  # on patients left out
    fitted: SetWorth  # on the patients that the rules were chosen on


class CurvePoint(SetWorth):
    budget: float


class Cooldown(TypedDict):
    days: int
    in_use: bool
    counts: SetCounts
    over_budget: bool


class Outlook(TypedDict):
    simulated: bool
    patients: int
    budget: BudgetValues
    approved: SetWorth
    protocols: list[Contrast]
    curve: list[CurvePoint]  # on patients left out
    problem: str  # why there is no curve or no proposal, if so
    held_back: str  # how rejections limit the curve and the proposal, if they do
    proposal: Proposal | None  # None without a budget
    cooldowns: list[Cooldown]  # of the proposal's rules, or else of the approved set


@dataclass
class _Kept:
    """The newest findings on one version of the data, and what was worked out from them. Each with its key."""

    findings: tuple[object, Findings] | None = None
    planner: tuple[object, Planner] | None = None
    curve: tuple[object, list[CurvePoint]] | None = None
    tried: object = None  # what `plan` last ended for, even in failure. It is read without the lock.
    lock: threading.RLock = field(default_factory=threading.RLock)


_kept: WeakKeyDictionary[Data, _Kept] = WeakKeyDictionary()


@dataclass(frozen=True)
class Planning:
    core: Core

    def set_budget(
        self, per_100_days: float = 0, patients: int = 0, recipients: Mapping[str, float] = {}, **by: Unpack[By]
    ) -> None:
        """Replace the budget, as a logged setting: `set_budget(patients=200, recipients={"oncology nurse": 20})`."""
        values = {"per_100_days": per_100_days, "patients": patients, "recipients": dict(recipients)}
        Configuring(self.core).configure({"budget": Budget.checked(values, "The budget").model_dump()}, True, **by)

    def recipients(self) -> list[str]:
        """Those who get alerts, clinicians first."""
        return list(dict.fromkeys(action.recipient for action in self.core.view().settings.actions.values()))

    def approved(self) -> SetWorth:
        """The approved set's visits and workload. Unlike `plan`, this needs no learning."""
        view = self.core.view()
        return set_worth(view.assessment, view.settings.budget)

    def plan(self, budget: float | None = None, progress: Progress = no_progress) -> Outlook:
        """Visits warned against alerts sent: for the approved set, each protocol, and every budget.

        `budget`, in alerts per 100 patient-days, is tried in place of the study's own. Nothing is recorded.
        """
        view = self.core.view()
        limits = view.settings.budget if budget is None else _only(budget, view)
        outlook, plan = self._unlearned(view, limits), None
        try:
            planner = planner_of(view, progress)
            outlook["curve"], outlook["held_back"] = _curve(planner, view), planner.held_back
            plan = planner.plan(limits) if limits.is_set else None
        except Refusal as refusal:
            outlook["problem"] = f"No rules can be planned. {refusal}"
        finally:
            _kept_for(view).tried = _planned_from(view)
        outlook["proposal"] = described(plan, limits, view) if plan else None
        outlook["cooldowns"] = _cooldowns(plan.assessment.alerter if plan else view.alerter, limits, view)
        return outlook

    def must_learn(self) -> bool:
        """Whether `plan` would first have to learn, which takes seconds."""
        view = self.core.view()
        return _kept_for(view).tried != _planned_from(view)

    def without_learning(self) -> Outlook:
        """The approved set and the protocols, at once: `plan` without its curve, proposal and cooldowns."""
        view = self.core.view()
        return self._unlearned(view, view.settings.budget)

    def proposal(self, budget: float) -> Proposal:
        """The rules behind one point of the curve."""
        view = self.core.view()
        limits = _only(budget, view)
        return described(planner_of(view).plan(limits), limits, view)

    def _unlearned(self, view: View, limits: Budget) -> Outlook:
        protocols = Protocols(self.core)
        return Outlook(
            simulated=view.state.data[-1].simulated,
            patients=len(view.data.development.cohort.patients),
            budget=limits.values,
            approved=set_worth(view.assessment, limits),
            protocols=[protocols.compare(each["name"]) for each in protocols.listed() if not each["problem"]],
            curve=[],
            problem="",
            held_back="",
            proposal=None,
            cooldowns=[],
        )


def planner_of(view: View, progress: Progress = no_progress) -> Planner:
    kept, key = _kept_for(view), _planned_from(view)
    asked, optional, written, _ = key
    with kept.lock:
        if kept.tried != key:
            kept.tried = None
        if kept.findings is None or kept.findings[0] != asked:
            kept.findings = (
                asked,
                Findings.of(view.data.development, asked[0], asked[1], view.settings.learning, progress),
            )
        if kept.planner is None or kept.planner[0] != key:
            kept.planner = key, Planner(kept.findings[1], optional, written, view.costs)
        return kept.planner[1]


def learn_alike(one: View, other: View) -> bool:
    """Whether, on the same data, what is learned for one serves the other."""
    return _asked(one) == _asked(other)


def _kept_for(view: View) -> _Kept:
    return _kept.setdefault(view.data, _Kept())


def _planned_from(view: View) -> tuple[tuple[Alerter, Feedback, object], list[AlertRule], list[AlertRule], Costs]:
    """What a planner depends on, beside the data. `optional` rules may go, and experts wrote those in `written`."""
    optional = [rule for rule in view.alerter.rules if not _stays(rule, view)]
    written = [rule for rule in optional if view.state.rules[rule.id].origin == "expert"]
    return _asked(view), optional, written, view.costs


def _stays(rule: AlertRule, view: View) -> bool:
    """An emergency is never traded for a budget. Advice to a patient is not meant to warn of visits."""
    urgent = is_urgent(rule.action, view.settings.actions)
    return view.state.rules[rule.id].mandatory or urgent or not view.brings_clinician(rule.action)


def _asked(view: View) -> tuple[Alerter, Feedback, object]:
    """All that the findings depend on, beside the data. Rules that may go cover nothing, and settle nothing."""
    fixed = replace(view.alerter, rules=tuple(rule for rule in view.alerter.rules if _stays(rule, view)))
    return fixed, replace(feedback(view.state, view.data.parsed), covering=(), settled=()), view.settings.learning


def _only(per_100_days: float, view: View) -> Budget:
    if not 0 < per_100_days <= 100:
        raise Refusal("A budget is above 0 and at most 100 alerts per 100 patient-days.")
    return Budget(per_100_days=per_100_days, patients=view.settings.budget.patients)


def _curve(planner: Planner, view: View) -> list[CurvePoint]:
    kept, size = _kept[view.data], view.settings.budget.patients
    with kept.lock:
        if kept.curve is None or kept.curve[0] != (planner, size):
            site = Budget(patients=size)
            points = [CurvePoint(budget=budget, **set_worth(each, site)) for budget, each in planner.curve.items()]
            kept.curve = (planner, size), points
        return kept.curve[1]


def described(plan: Plan, budget: Budget, view: View) -> Proposal:
    whole = plan.assessment

    def planned(rule: AlertRule, standing: str, with_it: Assessment, without_it: Assessment) -> PlannedRule:
        ahead = whole.cohort.horizon > 0
        warned = [each.counts.warned_ahead if ahead else each.counts.warned for each in (with_it, without_it)]
        return PlannedRule(
            id=None if standing == "new" else rule.id,
            rule=str(rule.condition),
            words=view.data.words(str(rule.condition)),
            action=rule.action,
            standing=standing,
            own_visits=warned[0] - warned[1],
            own_alerts_per_100_days=with_it.alerts_per_100_days - without_it.alerts_per_100_days,
        )

    def of(*rules: AlertRule) -> Assessment:
        return view.assessed(replace(whole.alerter, rules=rules))

    def standing(rule: AlertRule) -> str:
        if rule in plan.new:
            return "new"
        return "stays" if _stays(rule, view) else "kept"

    rules = whole.alerter.rules
    return Proposal(
        form=plan.form,
        budget_per_100_days=min(plan.ceiling, budget.per_100_days or plan.ceiling),
        room_per_100_days=plan.room,
        rules=[planned(rule, standing(rule), whole, of(*(r for r in rules if r is not rule))) for rule in rules],
        dropped=[planned(rule, "dropped", of(*rules, rule), whole) for rule in plan.dropped],
        expected=set_worth(plan.expected, budget),
        fitted=set_worth(whole, budget),
    )


def _cooldowns(alerter: Alerter, budget: Budget, view: View) -> list[Cooldown]:
    def tried(days: int) -> Cooldown:
        policy = alerter.policy.model_copy(update={"cooldown_days": days})
        assessment = view.assessed(replace(alerter, policy=policy))
        over = bool(over_budget(assessment, budget))
        return Cooldown(days=days, in_use=days == in_use, counts=assessment.as_dict(), over_budget=over)

    in_use = alerter.policy.cooldown_days
    return [tried(days) for days in sorted({*COOLDOWNS, in_use})] if alerter.rules and view.data.dated else []
