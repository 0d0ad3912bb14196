"""What the decisions so far ask of the next round."""

from collections.abc import Callable

from rules.language.editing import tests
from rules.language.nodes import Condition, Or
from rules.learning.feedback import Feedback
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
    for rule in state.rules.values():
        verdict = rule.verdict(settings.approvals)
        if verdict not in (ACCEPTED, PROPOSED, DISPUTED, REJECTED):
            continue
        texts = [standing.text for _, standing in state.standings(rule.id)]
        earlier = [text for text in texts if text != rule.text]
        clinical = rule.action in settings.actions and settings.actions[rule.action].clinician
        if verdict == REJECTED:
            rejected += [rule.text, *earlier]
            continue
        settled.append(rule.text)
        # Under a rule that brings nobody in, a stricter rule for a visit must still be possible.
        (rejected if clinical else settled).extend(earlier)
        if clinical and verdict == ACCEPTED:
            covering.append(rule.text)
        if rule.origin == "expert" or earlier:
            written.append(rule.text)

    def conditions(texts: list[str]) -> tuple[Condition, ...]:
        return tuple(filter(None, map(parsed, dict.fromkeys(texts))))

    parts = [test for rule in conditions(written) for _, test in tests(rule)]
    parts += [clause for rule in conditions(written) for clause in rule.clauses if isinstance(clause, Or)]
    return Feedback(
        conditions(covering),
        conditions(settled),
        conditions(rejected),
        tuple(dict.fromkeys(parts)),
        barred.barred_columns,
        barred.barred_terms,
    )
