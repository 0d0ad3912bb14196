"""What the ranking says about one rule."""

from functools import lru_cache
from typing import Any, TypedDict

from rules.alerting.policy import AlertRule
from rules.language.editing import scores
from rules.language.nodes import Condition
from rules.language.parser import parse
from rules.scoring.figures import RuleFigures
from rules.scoring.scorer import Scorer
from sessions.review import REJECTED, SUPERSEDED, WITHDRAWN, Standing
from sessions.state import State
from workbench.study.view import View

OUT_OF_PLAY = (REJECTED, SUPERSEDED, WITHDRAWN)
_VOTING = ("add", "accept", "reject", "settle", "edit", "retype")


class Adds(TypedDict):
    """Beyond the other approved rules that bring a clinician in."""

    adds_caught: int
    adds_false_alarms: int
    adds_saving: float


class MilderAdds(TypedDict):
    """What a score's milder action adds to the rule's other figures, which are those of its own action."""

    action: str
    cutoff: int
    visits: int
    false_alarms: int


class Expected(TypedDict):
    """On new patients, as resamples that left patients out suggest."""

    saved: float  # a share of the cost of never alerting
    precision: float
    recall: float


class Vote(TypedDict):
    who: str
    accept: bool
    reason: str
    at: str


class RuleRow(RuleFigures, Adds):
    """A rule, with its figures on the development patients."""

    id: int
    rule: str
    words: str
    conditions: int
    origin: str  # "learner" or "expert"
    status: str
    action: str
    expected: Expected | None  # only for a rule as it was learned
    milder: MilderAdds | None
    version: int
    mandatory: bool
    problem: str
    accepted_by: list[str]
    rejected_by: list[str]
    votes: list[Vote]  # those that count now, so both sides of a dispute
    stability: float | None
    reopened: str  # why its approvals ended
    attention: str  # why to look at it again
    seen: int  # the log's position, for a decision's `seen`


def row_of(rule: Standing, view: View) -> RuleRow:
    state, scorer = view.state, view.data.development
    parsed, learned, status = view.data.parsed(rule.text), state.learned.get(rule.text), state.status(rule)
    caught, false_alarms = scorer.days(scorer.bits(parsed) & ~view.covered_without(rule)) if parsed else (0, 0)
    expected: Any = learned.expected.model_dump() if learned and learned.expected else None
    return {
        "id": rule.id,
        "rule": rule.text,
        "words": view.data.words(rule.text),
        "conditions": _conditions(rule.text),
        "origin": rule.origin,
        "status": status,
        "action": rule.action,
        "expected": expected,
        **view.data.figures(rule.text).as_dict(view.costs),
        "adds_caught": caught,
        "adds_false_alarms": false_alarms,
        "adds_saving": float(view.costs.saved(caught, false_alarms)),
        "milder": milder_adds(parsed, scorer) if parsed else None,
        "version": rule.version,
        "mandatory": rule.mandatory,
        "problem": rule.problem,
        "accepted_by": list(rule.accepts),
        "rejected_by": list(rule.rejects),
        "votes": [_vote(rule, who, state) for who in (*rule.accepts, *rule.rejects)],
        "stability": learned.stability if learned else None,
        "reopened": rule.reopened,
        "attention": "" if status in OUT_OF_PLAY else _attention(rule, view),
        "seen": len(state.log),
    }


def milder_adds(rule: Condition, scorer: Scorer) -> MilderAdds | None:
    if (milder := next((score.milder for score in scores(rule) if score.milder), None)) is None:
        return None
    _, lowered = AlertRule(0, rule, "").steps[1]
    own, both = scorer.figures(rule), scorer.figures(lowered)
    return MilderAdds(
        action=milder.action, cutoff=milder.cutoff, visits=both.visits - own.visits, false_alarms=both.fp - own.fp
    )


def _attention(rule: Standing, view: View) -> str:
    if fault := view.data.read(rule.text)[1]:
        return f"It cannot run on the newest data. {fault}"
    if worse := view.state.worse.get(rule.id):
        shares = f"{worse.after:.0%} of the cost of never alerting, from {worse.before:.0%}"
        return f"It does worse on the newest data: {shares}."
    return view.state.flagged.get(rule.id, "")


def _vote(rule: Standing, who: str, state: State) -> Vote:
    """With the reason that they gave when they last took that side, even if an undo has since restored it."""
    accept, history = who in rule.accepts, state.history[rule.id]
    for entry in reversed(history):
        if entry.who == who and entry.kind in _VOTING:
            then = entry.body.after
            if who in (then.accepts if accept else then.rejects):
                return Vote(who=who, accept=accept, reason=entry.reason, at=entry.at)
    return Vote(who=who, accept=accept, reason="", at=history[-1].at)


@lru_cache(maxsize=8192)
def _conditions(text: str) -> int:
    return len(parse(text).conditions)
