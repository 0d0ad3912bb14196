"""Whether a rule that someone has just written can ever raise an alert. Stored rules are not vetted, so they open."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations, permutations

import numpy as np

from diaries.cadence import usual_gaps
from diaries.days import Days
from diaries.errors import Refusal, did_you_mean
from diaries.measures import Catalogue, answer_key
from rules.alerting.actions import NO_RISK, Action, known_action
from rules.language import nodes as n
from rules.language.editing import scores
from rules.language.expansion import days_reached, expanded
from rules.language.groups import members
from rules.language.matcher import Matcher
from rules.language.printer import counted, number_text
from rules.language.ranges import implies, need_two_readings, range_of, why_never
from rules.language.retelling import retold
from rules.language.scales import grade_of

_MOST_ANSWERS_LISTED = 8


def vet(rule: n.Condition, action: str, actions: dict[str, Action], matcher: Matcher) -> list[str]:
    """Refuses a rule that can never fire, or a score that always does. Gives a sentence for each idle part."""
    catalogue = matcher.days.catalogue
    spelt_out = expanded(rule, catalogue)
    _check_milder(rule, action, actions, catalogue)
    for score in scores(rule):
        if score.cutoff <= (lowest := round(range_of(expanded(score.total, catalogue), catalogue).low)):
            raise Refusal(f"Every day has {score.cutoff} points or more. Alert from a total of {lowest + 1} or higher.")
    for node in spelt_out.walk():
        if isinstance(node, n.OneOf) and catalogue[node.columns[0]].levels:
            for choice in node.choices:
                grade_of(choice, catalogue[node.columns[0]])
    notices = [*_left_out(node, catalogue) for node in rule.walk() if isinstance(node, n.AnyOf)]
    if why := why_never(spelt_out, catalogue):
        # A plausible range is only a setting, and may be what is wrong.
        unbounded = Catalogue(replace(measure, plausible=None) for measure in catalogue)
        if always := why_never(expanded(rule, unbounded), unbounded):
            raise Refusal(f"This rule can never fire: {always}")
        return [f"This rule can never fire with the plausible ranges as they are: {why}", *notices]
    notices += [*_notices(node, matcher) for node in spelt_out.walk()]
    notices += _too_short(spelt_out, matcher.days)
    return list(dict.fromkeys(notices))


def _check_milder(rule: n.Condition, action: str, actions: dict[str, Action], catalogue: Catalogue) -> None:
    with_milder = [(score.total, score.milder) for score in scores(rule) if score.milder]
    for total, milder in with_milder:
        if len(with_milder) > 1 or action == NO_RISK or any(total in part.walk() for part in _turned_round(rule)):
            raise Refusal("Only a score that itself raises the rule's alert can have a milder action.")
        name = known_action(milder.action, list(actions))
        if actions[name].tier >= actions[known_action(action, list(actions))].tier:
            raise Refusal(f"The action from {milder.cutoff} points must be milder than the rule's own, {action}.")
        if milder.cutoff <= range_of(expanded(total, catalogue), catalogue).low:
            raise Refusal(f"Every day has {milder.cutoff} points or more, so {name} would be asked for daily.")


def _turned_round(rule: n.Condition) -> Iterator[n.Node]:
    """The parts in which a lower cut-off need not make the rule fire more often."""
    return (node for node in rule.walk() if isinstance(node, n.Not | n.DayCount | n.DaysSince | n.Item))


def _left_out(node: n.AnyOf, catalogue: Catalogue) -> Iterator[str]:
    if left_out := members(node, catalogue).left_out:
        names = ", ".join(measure.words for measure in left_out)
        yield f"The condition on {node.group.replace('_', ' ')} leaves out {names}, whose values it does not fit."


def _notices(node: n.Node, matcher: Matcher) -> Iterator[str]:
    days = matcher.days
    words = partial(retold, catalogue=days.catalogue)
    if isinstance(node, n.Name) and not matcher.holds(n.Reported(node)).any():
        yield f"The measure {words(node)} is empty throughout the study's data."
    if isinstance(node, n.And):
        for first, second in combinations(node.parts, 2):
            if need_two_readings(first, second):
                yield f"{words(first)} and {words(second)} can never both hold for one reading. Did you mean either?"
    if isinstance(node, n.Total):
        yield from _idle_items(node, days.catalogue)
    if isinstance(node, n.OneOf) and not days.catalogue[node.columns[0]].levels:
        yield from _unseen_answers(node, days)
    if isinstance(node, n.Compare):
        if why := why_never(node, days.catalogue):
            yield f"{words(node)} can never hold: {why}"
        elif node.left == node.right:
            yield f"{words(node)} compares a value with itself. Did you mean its previous value?"
        elif isinstance(node.left, n.Name) and isinstance(node.right, n.Number):
            yield from _beyond_the_data(node, matcher)


def _idle_items(total: n.Total, catalogue: Catalogue) -> Iterator[str]:
    signs = [n.Total((part,)).items for part in total.parts]
    for first, second in combinations(signs, 2):
        for twice in (item.of for item in first if item.of in (other.of for other in second)):
            yield f"{retold(twice, catalogue)} is in the score twice, so it is counted twice."
    for bands in signs:
        for band, other in permutations(bands, 2):
            if 0 < band.points <= other.points and implies(band.of, other.of):
                yield (
                    f"The band {retold(band.of, catalogue)} never counts: wherever it holds, "
                    f"{retold(other.of, catalogue)} already gives {counted(other.points, 'point')}."
                )


def _unseen_answers(test: n.OneOf, days: Days) -> Iterator[str]:
    measure = days.catalogue[test.columns[0]]
    seen = list(days.readings(measure.name).value.categories)
    known = set(map(answer_key, seen))
    for choice in test.choices:
        if answer_key(choice) not in known and measure.kind == "text":
            meant = f"the {measure.words} mentions “{choice}”"
            yield f"No {measure.words} is exactly “{choice}”. Did you mean that {meant}? In text, write has."
        elif answer_key(choice) not in known:
            listed = f" Its answers are: {', '.join(seen)}." if 0 < len(seen) <= _MOST_ANSWERS_LISTED else ""
            hint = did_you_mean(choice, seen) or listed
            yield f"In the study's data, {measure.words} is never “{choice}”.{hint}"


def _beyond_the_data(test: n.Compare, matcher: Matcher) -> Iterator[str]:
    low, high = matcher.bounds(test.left)
    measure = matcher.days.catalogue[test.columns[0]]
    if not measure.levels and not np.isnan(low).all() and not matcher.holds(test).any():
        ends = f"from {number_text(float(np.nanmin(low)))} to {number_text(float(np.nanmax(high)))}"
        words = retold(test, matcher.days.catalogue)
        yield f"{words} never holds in the study's data, where {measure.words} runs {ends}."


def _too_short(rule: n.Condition, days: Days) -> list[str]:
    """One sentence for all the parts that the same rhythm of reports defeats."""
    by_rhythm: dict[tuple[str | None, int, int], dict[str, int]] = defaultdict(dict)
    for part in rule.walk() if days.dated else ():
        longest_gap = _longest_gap(part, days.catalogue)
        if longest_gap is None:
            continue
        for name in part.columns:
            measure = days.catalogue[name]
            if measure.source == "patients":
                continue
            # A symptom may be entered only when it is there, so what counts is how often it is asked for.
            reported = None if measure.source == "diary" and measure.role != "other" else name
            gaps = usual_gaps(days, reported)
            gaps = gaps[~np.isnan(gaps)]
            slow = gaps[gaps > longest_gap]
            if len(slow) and len(slow) >= len(gaps) / 5:
                by_rhythm[reported, round(float(np.median(slow))), len(gaps)][retold(part, days.catalogue)] = len(slow)
                break
    return [_too_short_words(slow, every, patients) for (_, every, patients), slow in by_rhythm.items()]


def _longest_gap(part: n.Node, catalogue: Catalogue) -> float | None:
    """The most days that may lie between reports, for a part that needs several of them."""
    match part:
        case n.Compare(n.DayCount(days=window), ">" | ">=", n.Number(limit)) if not why_never(part, catalogue):
            needed = limit + (part.operator == ">")
            return (window - 1) / max(needed - 1, 1e-9)
        case n.Window(function="change" | "previous"):
            return days_reached(part)
    return None


def _too_short_words(slow_by_part: dict[str, int], every: int, patients: int) -> str:
    slow = min(slow_by_part.values())  # those for whom every part fails
    who = "Patients" if slow == patients else f"{slow:,} of {patients:,} patients"
    parts, look = " and ".join(slow_by_part), "look" if len(slow_by_part) > 1 else "looks"
    return f"{who} report about every {counted(every, 'day')}. For them, {parts} never {look} back far enough."
