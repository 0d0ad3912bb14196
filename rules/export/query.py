"""A query that is built step by step."""

from collections.abc import Iterable
from textwrap import fill

from rules.export.dialects import Dialect

BOTH_SIDES = "(SELECT 0 AS side UNION ALL SELECT 1) AS sides"  # joined in, it gives each row twice


class Query:
    """Its steps are named `wb_...`, apart from the site's tables.

    They form a chain in which each is read once. Spark works a step out anew for every reader.
    """

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.last = ""
        self._steps: list[str] = []

    def step(self, name: str, columns: Iterable[str], rest: str = "", comment: str = "", source: str = "") -> str:
        """Selects from the step before, or from `source`. Gives the new step's name."""
        listed = ",\n    ".join(columns)
        return self.union(name, [f"SELECT\n    {listed}\n  FROM {source or self.last} {rest}".rstrip()], comment)

    def union(self, name: str, selects: Iterable[str], comment: str = "") -> str:
        said = fill(comment, 116, initial_indent="-- ", subsequent_indent="-- ") + "\n" if comment else ""
        self.last = f"wb_{name}"
        self._steps.append(f"{said}{self.last} AS (\n  " + "\n  UNION ALL\n  ".join(selects) + "\n)")
        return self.last

    def problem(self, test: str, message: str, quoted: str = "") -> tuple[str, str]:
        """A branch for `case`: what SQL cannot read as `alert` would, and the message that then stops the query."""
        return test, self.dialect.text(message) + (f" || ': ' || SUBSTRING({quoted}, 1, 80)" if quoted else "")

    def text(self, result: str) -> str:
        return "WITH\n" + ",\n".join(self._steps) + f"\n{result}\n"


def case(*branches: tuple[str, str], otherwise: str = "NULL") -> str:
    """From pairs of a condition and its value."""
    possible = " ".join(f"WHEN {test} THEN {value}" for test, value in branches if test != "FALSE")
    ending = "" if otherwise == "NULL" else f" ELSE {otherwise}"
    return f"CASE {possible}{ending} END" if possible else otherwise


def either(tests: Iterable[str]) -> str:
    possible = [test for test in tests if test != "FALSE"]
    return f"({' OR '.join(possible)})" if possible else "FALSE"


def flag(test: str) -> str:
    """1 or 0, for counting and for MAX, which not every engine takes of a boolean."""
    return case((test, "1"), otherwise="0")
