"""A condition on any of a group: who the members are, and what the condition means for each."""

from dataclasses import dataclass
from functools import lru_cache

from diaries.errors import Refusal, did_you_mean
from diaries.measures import Catalogue, Measure, Role, column_key
from rules.language import nodes as n
from rules.language.scales import formula_of
lazy from rules.language.parser import parse  # the parser checks groups with this module

ROLES: dict[str, Role] = {"symptoms": "symptom", "drugs": "drug"}


@dataclass(frozen=True)
class Members:
    group: str  # in the catalogue's spelling
    conditions: dict[str, n.Condition]  # by the member's name
    left_out: tuple[Measure, ...]  # those that the condition cannot be asked of; the rule's sentence names them


def groups_in(catalogue: Catalogue) -> dict[str, list[Measure]]:
    """What `any` can name, with its members: the roles, and the study's own groups."""
    plain = [measure for measure in catalogue if not measure.formula]
    groups = {name: [measure for measure in plain if measure.role == role] for name, role in ROLES.items()}
    for measure in catalogue:
        formula = formula_of(measure) if measure.formula else None
        if isinstance(formula, n.Highest) and all(isinstance(part, n.Name) for part in formula.parts):
            groups.pop(column_key(measure.name), None)
            groups[measure.name] = [catalogue[name] for name in formula.columns]
    return {name: found for name, found in groups.items() if found}


@lru_cache(maxsize=256)
def members(node: n.AnyOf, catalogue: Catalogue) -> Members:
    groups = groups_in(catalogue)
    group = next((name for name in groups if column_key(name) == column_key(node.group)), None)
    if group is None:
        known = f" The groups are: {', '.join(groups)}." if groups else " Make one on the Knowledge page."
        raise Refusal(f"There is no group {node.group}.{did_you_mean(node.group, groups)}{known}")
    conditions, refusals = {}, []
    for member in groups[group]:
        own = n.replaced(_in_own_words(node.of, member, groups[group]), n.Each(), n.Name(member.name))
        try:
            conditions[member.name] = parse(str(own), catalogue)
        except Refusal as refusal:
            refusals.append(str(refusal).splitlines()[0])
    if not conditions:
        raise Refusal(refusals[0])
    if len(conditions) < node.count:
        raise Refusal(f"This needs {node.count} members of {group}, and only {len(conditions)} can meet it.")
    return Members(group, conditions, tuple(member for member in groups[group] if member.name not in conditions))


def for_each_member(node: n.AnyOf, catalogue: Catalogue) -> n.Condition:
    """The same condition, written without the group."""
    conditions = tuple(members(node, catalogue).conditions.values())
    return n.any_of(conditions) if node.count == 1 else n.AtLeast(node.count, conditions)


def _in_own_words(condition: n.Condition, member: Measure, group: list[Measure]) -> n.Condition:
    """A member that lacks a word takes the same grade of its own scale, if that is as long: Frequently for Severe."""
    for level in {node for node in condition.walk() if isinstance(node, n.Level)}:
        grades = {other.grade(level.word) for other in group if len(other.levels) == len(member.levels)}
        known = [grade for grade in grades if grade is not None]
        if member.grade(level.word) is None and len(known) == 1:
            condition = n.replaced(condition, level, n.Level(member.levels[known[0]]))
    return condition
