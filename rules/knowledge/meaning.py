"""Whether a condition still means what an expert approved, after the knowledge has changed.

A rule's text names measures, and the knowledge says what they are. Names for clinicians, bands and the choice of
what to learn from only change how a rule reads. A formula, a group's members, the order of words or the way in
which a day's readings are combined change what it says.
"""

from collections.abc import Iterable

from diaries.measures import Catalogue, Measure
from rules.language import nodes as n
from rules.language.expansion import measures_read


def redefined(node: n.Node, before: Catalogue, after: Catalogue) -> list[str]:
    """The measures behind it that are defined otherwise now, or have joined or left it, whatever the data holds."""
    changed = [old.name for old, new in _pairs(node, before, after) if _defined_otherwise(old, new)]
    then, now = ({measure.name for measure in measures_read(node, catalogue)} for catalogue in (before, after))
    return changed or sorted(then ^ now)


def read_otherwise(node: n.Node, before: Catalogue, after: Catalogue) -> list[str]:
    """The measures behind it whose readings are sifted or weighed otherwise. Only the data tells if that matters."""

    def sifting(measure: Measure) -> tuple[object, ...]:
        return measure.plausible, measure.missing, measure.levels, measure.worse, measure.normal

    return [old.name for old, new in _pairs(node, before, after) if sifting(old) != sifting(new)]


def _pairs(node: n.Node, before: Catalogue, after: Catalogue) -> Iterable[tuple[Measure, Measure]]:
    return ((old, after[old.name]) for old in measures_read(node, before) if old.name in after)


def _defined_otherwise(old: Measure, new: Measure) -> bool:
    reordered = bool(old.levels) and [new.grade(level) for level in old.levels] != list(range(len(old.levels)))
    # Only a measure with a code has its values converted, so that its unit is more than a word.
    recoded = bool(old.code) and (old.code != new.code or (bool(old.unit) and old.unit != new.unit))
    return old.formula != new.formula or old.combine != new.combine or reordered or recoded
