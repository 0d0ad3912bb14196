"""A round of learning while a budget is set: it proposes the new rules of the plan for that budget."""

from rules.alerting.budget import Budget
from rules.learning.expectation import Expected
from rules.learning.round import Learned, Proposal
from rules.progress import Progress
from rules.scoring.assessment import Assessment
from workbench.plan_wording import round_words
from workbench.study.planning import described, planner_of
from workbench.study.view import View


def learned_within(budget: Budget, view: View, progress: Progress) -> Learned:
    """Its advice is always given: what to expect, and which approved rules no longer earn their alerts."""
    planner = planner_of(view, progress)
    plan = planner.plan(budget)
    proposals = []
    for rule, stand_ins in plan.new.items():
        expected = _added(planner.left_out(stand_ins, plan.action), planner.fixed)
        stability = sum(map(len, stand_ins)) / len(stand_ins)
        proposals.append(Proposal(rule.condition, False, stability, expected, rule.action))
    kept = [tuple(option for option in chosen if option.approved) for chosen in plan.by_fold]
    expected = _added(plan.expected, planner.left_out(kept, plan.action))
    advice = f"{round_words(described(plan, budget, view))} {planner.held_back}".strip()
    return Learned(tuple(proposals), advice, plan.form, expected if proposals else None)


def _added(with_rules: Assessment, without: Assessment) -> Expected:
    after, before = with_rules.counts, without.counts
    caught, true_alerts, false_alarms = before.fn - after.fn, after.tp - before.tp, after.fp - before.fp
    return Expected(
        saved=round((without.cost - with_rules.cost) / without.cost_never, 4),
        precision=round(true_alerts / max(1, true_alerts + false_alarms), 4),
        recall=round(caught / after.positive_days, 4),
    )
