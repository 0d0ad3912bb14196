"""What every reader is told, and where it leaves its findings."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from diaries.facts import Facts
from diaries.findings import Finding
from diaries.measures import Catalogue
from diaries.reading.layout import Reading


@dataclass(frozen=True, eq=False)
class Job:
    """At import, types are found from the cells, and rows that cannot be placed are refused.

    In scoring, `known` has the release's measures. Nothing is guessed then, and nothing is refused for one
    patient's sake: it becomes a doubt in the record.
    """

    reading: Reading
    facts: Mapping[str, Facts] = field(default_factory=dict)
    known: Catalogue | None = None
    as_of: int | None = None  # the day that is being scored
    findings: list[Finding] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # columns and items that are not among the known measures

    @property
    def scoring(self) -> bool:
        return self.known is not None

    def note(self, text: str) -> None:
        """A finding that quotes no patient's id or value."""
        self.findings.append(Finding(text))
