"""The JSON document that a release is. Its JSON Schema comes from these models.

Format 1 is read into the same models. A release that was read keeps its text, which is what its hash was taken of.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr

from diaries.errors import Refusal
from diaries.measures import Catalogue, Measure, from_format_1
from diaries.model import Model
from diaries.reading.layout import Reading
from rules.alerting.actions import Actions, Policy
from rules.alerting.baseline import Baseline
from rules.alerting.budget import Burden
from rules.causes.base import KnowledgeBase
from rules.language import nodes as n
from rules.language.expansion import Unmet, signs

FORMAT = "rule-workbench/ruleset"
FORMAT_VERSION = 2
LARGEST_RELEASE = 50_000_000
_ADVICE = "Make one with workbench export."

Record = dict[str, str | float | None]
Numbers = dict[str, bool | int | float]


class ReleasedRule(Model):
    id: int
    version: int
    rule: str
    words: str
    action: str
    mandatory: bool
    problem: str
    origin: Literal["learner", "expert"]
    approved_by: list[str] = Field(min_length=1)
    figures: Numbers = Field(description="Of the rule alone, on the development patients.")


class SetFigures(Model):
    horizon: int
    miss_cost: float
    false_alarm_cost: float
    development: Numbers
    test: Numbers | None
    test_consultations: int
    burden: Burden | None = Field(default=None, description="On the development patients, beside the site's budget.")


class ExpectedAlert(Model):
    date: str
    action: str
    rules: list[str]


class TestVector(Model):
    """One made-up patient, and every alert that they must raise, after cooldown."""

    name: str
    diary: list[Record]
    patients: list[Record]
    events: dict[str, list[Record]] = Field(default={}, description="The rows of each side table.")
    as_of: str | None
    only_rules: tuple[int, int] | None = Field(
        default=None, description="In a large release: run it with only the rules from the first id to the second."
    )
    expected: list[ExpectedAlert]


class ReleasedCauses(Model):
    base: KnowledgeBase
    weight: float = Field(ge=0)
    approved_by: list[str]


class Release(Model):
    """A numbered, immutable set of approved alert rules."""

    format: Literal["rule-workbench/ruleset"]
    format_version: Literal[1, 2]
    release: int
    released_at: str
    released_by: str
    simulated: bool = Field(description="The rules come from simulated patients.")
    shape: Literal["wide", "long", "table"] = Field(description="Of the study's diary. A table has no dates.")
    rules: list[ReleasedRule] = Field(min_length=1, max_length=2000)
    actions: Actions
    policy: Policy
    columns: list[Measure] = Field(description="Those that the rules need, with their clinical definitions.")
    reading: Reading
    history_days: int = Field(description="Calendar days, today included, that decide today's alert.")
    figures: SetFigures
    baseline: Baseline | None = Field(default=None, description="What the monitor compares new data with.")
    causes: ReleasedCauses | None
    log_position: int
    log_head: str
    test_vectors: list[TestVector]
    content_hash: str = Field(description="SHA-256 of all other fields as canonical JSON.")
    _text: str = PrivateAttr("")

    def as_json(self) -> str:
        """The document as it was signed, whatever its format."""
        return self._text or self.model_dump_json(indent=1)

    def signed(self) -> Release:
        """With its hash, and read back from its text as any service will read it."""
        hashed = self.model_copy(update={"content_hash": content_hash(self.model_dump(mode="json"))})
        return read_release(hashed.as_json(), "The release")

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        copy._text = "" if update else self._text
        return copy


def content_hash(document: dict[str, Any]) -> str:
    """Keys sorted, no spaces, ASCII only, and whole numbers without a fraction, as other tools write them."""
    body = json.dumps({key: value for key, value in document.items() if key != "content_hash"})
    plain = json.loads(body, parse_float=lambda text: int(x) if (x := float(text)).is_integer() else x)
    return hashlib.sha256(json.dumps(plain, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def as_in_format_1[SomeNode: n.Node](node: SomeNode, catalogue: Catalogue, sign: int = 1) -> SomeNode | n.Condition:
    """Format 1 judged a day by one reading, and by all its notes together. No alert that it gave may be lost.

    That is at stake only in a part that stands against the alert, as in `days(temp < 38, 3) < 1` on 39 beside 36.5.
    """
    own = iter(signs(node))
    node = n.with_children(node, lambda part: as_in_format_1(part, catalogue, sign * next(own)))
    if sign >= 0:
        return node
    match node:
        case n.Not(of):
            return Unmet(of)
        case n.OneOf(of, choices, negated):
            return n.And((node, Unmet(n.OneOf(of, choices, not negated))))
        case n.Compare(left, operator):
            took_lowest = any(catalogue[name].worse == "lower" for name in left.columns)
            if operator not in (("<", "<=") if took_lowest else (">", ">=")):
                return n.And((node, Unmet(replace(node, operator=n.OPPOSITE[operator]))))
    return node


def read_release(content: bytes | str, name: str) -> Release:
    if len(content) > LARGEST_RELEASE:
        raise Refusal(f"{name} is larger than {LARGEST_RELEASE // 10**6} MB, which no rule set is.")
    try:
        text = content if isinstance(content, str) else content.decode(json.detect_encoding(content))
        document = json.loads(text)
        known = isinstance(document, dict) and document.get("format") == FORMAT
        intact = known and document.get("content_hash") == content_hash(document)
    except ValueError, RecursionError:
        raise Refusal(f"{name} is damaged or is not a rule set: it is not valid JSON. {_ADVICE}") from None
    if not known:
        raise Refusal(f"{name} is not a rule set. {_ADVICE}")
    if document.get("format_version") not in (1, FORMAT_VERSION):
        raise Refusal(
            f"{name} has format version {document.get('format_version')!r:.40}, and this program reads "
            f"versions 1 and {FORMAT_VERSION}. Upgrade rule-workbench."
        )
    if not intact:
        raise Refusal(f"{name} is damaged or was changed after its release: its content hash does not match.")
    if document["format_version"] == 1:
        try:
            document["columns"] = [asdict(from_format_1(column)) for column in document["columns"]]
        except KeyError, TypeError, AttributeError:
            raise Refusal(f"{name} is damaged: its columns are not those of format version 1.") from None
    release = Release.checked(document, name)
    release._text = text.strip()
    return release
