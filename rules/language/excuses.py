"""Exceptions in notes: `note has "fever" and not note has "no fever"`.

Beside a `has` on the same text, a `not ... has` is no test of its own. It excuses the mentions that it covers, and
any other mention still counts. Words that hold the term ("no fever") cover just themselves. Other words ("gone")
cover their sentence.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

import pyarrow as pa

from diaries.words import REPLACEMENTS, Replacements, Texts, blanking, holds_term
from rules.language import nodes as n


@dataclass(frozen=True)
class Excused(n.Has):
    """A `Has` that has taken in its exceptions."""

    phrases: tuple[str, ...] = ()
    sentences_with: tuple[str, ...] = ()


def tokenising(test: n.Has) -> Replacements:
    """The replacements that make spaced text, without what is excused."""
    return blanking(test.phrases, test.sentences_with) if isinstance(test, Excused) else REPLACEMENTS


def with_exceptions(rule: n.And) -> n.Condition:
    """With each exception moved into the tests that it excuses. The rule itself if it has none."""
    result: n.Condition = rule
    for denial in rule.parts:
        if type(denial) is n.Not and _only_words(denial.of):
            result = _moved_in(denial, result)
    return result


def looked_for(rule: n.Condition) -> list[n.Has]:
    """Each test of words that is not itself an exception, with its exceptions taken in."""
    excused = {
        n.Has(node.of, node.term, node.others): node for node in _taken_in(rule).walk() if isinstance(node, n.Has)
    }
    return [excused[test] for test in rule.walk() if isinstance(test, n.Has) and test in excused]


def counts(text: str, term: str, test: n.Has) -> bool:
    """Whether the text has a mention of the term that the test's exceptions leave."""
    return bool(Texts(pa.array([text])).have(term, tokenising(test))[0])


def _taken_in(node: n.Node) -> n.Node:
    return n.with_children(with_exceptions(node) if isinstance(node, n.And) else node, _taken_in)


def _moved_in(denial: n.Not, rule: n.Condition) -> n.Condition:
    parts = [part for part in rule.clauses if part != denial]
    exceptions = [n.Has(test.of, term) for test in _wanted(denial.of) for term in test.terms]
    left_over = []
    for exception in exceptions:
        excused = _excusing(exception, parts)
        if excused == parts:
            left_over.append(exception)
        parts = excused
    if left_over == exceptions:
        return rule
    return n.all_of([*parts, *map(n.Not, left_over)])


def _excusing(exception: n.Has, parts: list[n.Condition]) -> list[n.Condition]:
    tests = (test for part in parts for test in _wanted(part) if test.of == exception.of)
    is_phrase = any(holds_term(exception.term, term) for test in tests for term in test.terms)

    def excused(node: n.Node) -> n.Node:
        if isinstance(node, n.Has) and node.of == exception.of:
            test = node if isinstance(node, Excused) else Excused(node.of, node.term, node.others)
            if is_phrase:
                return replace(test, phrases=(*test.phrases, exception.term))
            return replace(test, sentences_with=(*test.sentences_with, exception.term))
        return n.with_children(node, excused) if _passes_on(node) else node

    # Where numbers may stand in for the words, as in a score, other words stay a condition on the whole day.
    return [cast(n.Condition, excused(part)) if is_phrase or _only_words(part) else part for part in parts]


def _wanted(node: n.Node) -> Iterator[n.Has]:
    """The tests of today's words that help it to hold."""
    if isinstance(node, n.Has):
        yield node
    elif _passes_on(node):
        for part in node.children:
            yield from _wanted(part)


def _passes_on(node: n.Node) -> bool:
    if isinstance(node, n.Item):
        return node.points > 0
    return isinstance(node, n.And | n.Or | n.AtLeast | n.Score | n.Total | n.Highest)


def _only_words(node: n.Condition) -> bool:
    return all(map(_only_words, node.parts)) if isinstance(node, n.Or) else isinstance(node, n.Has)
