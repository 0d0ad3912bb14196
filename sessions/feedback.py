"""What the decisions so far ask of the next round."""

from collections.abc import Callable
from itertools import takewhile

from rules.alerting.policy import AlertRule
from rules.language.editing import items, tests
from rules.language.nodes import Condition, Or, Score
from rules.learning.feedback import Feedback, objection_in
from sessions.review import ACCEPTED, DISPUTED, PROPOSED, REJECTED
from sessions.state import State


def bars(state: State) -> Feedback:
    """Only what experts barred, which owes nothing to any fold's outcomes."""
    columns, terms = (frozenset(which for what, which in state.barred if what == kind) for kind in ("column", "term"))
    return Feedback(barred_columns=columns, barred_terms=terms)


def feedback(state: State, parsed: Callable[[str], Condition | None]) -> Feedback:
    """`parsed` gives None for a rule that has lost a column."""
    settings, barred = state.settings, bars(state)
    covering, settled, rejected, written = [], [], [], []
    replaced: list[str] = []
    objections = []
    for rule in state.rules.values():
        verdict = rule.verdict(settings.approvals)
        if verdict not in (ACCEPTED, PROPOSED, DISPUTED, REJECTED):
            continue
        standings = state.standings(rule.id)
        earlier = [standing.text for _, standing in standings if standing.text != rule.text]
        clinical = rule.action in settings.actions and settings.actions[rule.action].clinician
        if verdict == REJECTED:
            rejected.append(rule.text)
            replaced += earlier
            reasons = (entry.reason for entry, _ in takewhile(lambda step: step[1].rejects, reversed(standings)))
            objection, condition = next(filter(None, map(objection_in, reasons)), None), parsed(rule.text)
            if objection and condition:
                objections.append((condition, objection))
            continue
        settled.append(rule.text)
        # Under a rule that brings nobody in, a stricter rule for a visit must still be possible.
        (replaced if clinical else settled).extend(earlier)
        if clinical and verdict == ACCEPTED and (condition := parsed(rule.text)):
            covering.append(AlertRule(rule.id, condition, rule.action).reach(settings.actions))
        if rule.origin == "expert" or earlier:
            written.append(rule.text)

    def conditions(texts: list[str]) -> tuple[Condition, ...]:
        return tuple(filter(None, map(parsed, dict.fromkeys(texts))))

    return Feedback(
        covering=tuple(filter(None, covering)),
        settled=conditions(settled),
        rejected=conditions(rejected),
        proposed=conditions([text for text in rejected if text in state.learned]),
        replaced=conditions(replaced),
        objections=tuple(objections),
        expert_conditions=tuple(dict.fromkeys([*_parts(rule) for rule in conditions(written)])),
        barred_columns=barred.barred_columns,
        barred_terms=barred.barred_terms,
    )


def _parts(rule: Condition) -> list[Condition]:
    """What the learner may build on: single conditions, a score's items, and alternatives taken together."""
    singles = [test for _, test in tests(rule) if not isinstance(test, Score)]
    return [*singles, *(item.of for _, item in items(rule)), *(c for c in rule.clauses if isinstance(c, Or))]
