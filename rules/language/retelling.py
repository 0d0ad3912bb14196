"""A part of an expanded rule, put back into a clinician's words for a warning about it."""

from diaries.measures import Catalogue
from rules.language import nodes as n
from rules.language.english import phrase_of
from rules.language.expansion import Answer, Worst
from rules.language.scales import source_of


def retold(part: n.Node, catalogue: Catalogue) -> str:
    """A condition stands in quotes, since it is a sentence of its own."""
    words = phrase_of(_as_written(part), catalogue)
    return f"“{words}”" if isinstance(part, n.Condition) else words


def _as_written(node: n.Node) -> n.Node:
    """Without the nodes that only expansion makes."""
    if isinstance(node, n.Compare) and isinstance(answer := source_of(node.left), Answer):
        return _as_written(n.replaced(answer.test, answer.of, n.replaced(node.left, answer, answer.of)))
    if isinstance(node, Worst | Answer):
        return _as_written(node.of)
    return n.with_children(node, _as_written)
