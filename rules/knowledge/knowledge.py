"""What clinicians know about the columns, and how it changes the catalogue."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from diaries.errors import Refusal, did_you_mean
from diaries.facts import NUMBERS_ONLY, Facts, described, names
from diaries.measures import Catalogue, Measure, Source, column_key
from diaries.model import Model
from rules.language import nodes as n
from rules.language.expansion import expanded
from rules.language.parser import RuleError, parse_value

OUTCOME = "outcome"  # the causal graph's name for what is predicted
_MOST_FREQUENT_FIRST: tuple[Source, ...] = ("diary", "events")  # a formula changes as often as any of its inputs
NOT_CHOSEN = "is not among the physicians' features"
NOT_LINKED = "is not linked directly to the outcome"


class Knowledge(Model):
    """Wherever columns are named, * stands for anything."""

    columns: dict[str, Facts] = {}
    groups: dict[str, list[str]] = {}  # a group's value is the highest of its members'
    formulas: dict[str, str] = {}
    features: list[str] = []  # the physicians' choice; empty for all
    graph: list[tuple[str, str]] = []  # cause, effect
    allow: list[str] = []  # let into learning, though import kept them out

    def applied(self, files: Catalogue, selecting: bool = True) -> Catalogue:
        """The files' catalogue with this knowledge in it. What names a lost column is left out."""
        allowed = set(_named(self.allow, files))
        columns = [described(replace(c, excluded="") if c.name in allowed else c, self.columns) for c in files]
        with suppress(CycleError):
            for name in self._order():
                with suppress(Refusal):
                    columns.append(self._derived(name, files, Catalogue(columns)))
        catalogue = Catalogue(columns)
        return self._selected(catalogue) if selecting else catalogue

    def check(self, files: Catalogue) -> None:
        """Refuse what `applied` would leave out."""
        if faults := self.faults(files):
            raise Refusal(faults[0])

    def faults(self, files: Catalogue) -> list[str]:
        """A message for each part that does not fit these files."""
        catalogue, faults = self.applied(files), []
        try:
            order = self._order()
            TopologicalSorter(self.parents).prepare()
        except CycleError as cycle:
            return [f"These go round in a circle: {' → '.join(cycle.args[1])}."]
        for name in (name for name in order if name in files or name not in catalogue):
            try:
                self._derived(name, files, catalogue)
            except RuleError as error:
                faults.append(f"The {'group' if name in self.groups else 'formula'} {name}: {error.problem}")
            except Refusal as refusal:
                faults.append(str(refusal))
        nodes = [name for edge in self.graph for name in edge if column_key(name) != OUTCOME]
        members = [*group for group in self.groups.values()]
        for pattern in dict.fromkeys((*self.columns, *self.features, *self.allow, *nodes, *members)):
            if not _named([pattern], catalogue):
                near = did_you_mean(pattern, (column.name for column in catalogue))
                faults.append(f"The knowledge names {pattern}, but there is no such column.{near}")
        described_here = ((catalogue[name], facts) for name, facts in self.columns.items() if name in catalogue)
        faults += filter(None, (_misfit(measure, facts) for measure, facts in described_here))
        if self.graph and OUTCOME not in self.parents:
            faults.append(f"The causal graph needs a link to or from {OUTCOME}.")
        return faults

    @property
    def parents(self) -> dict[str, list[str]]:
        """For each node of the causal graph, its causes."""
        parents: dict[str, list[str]] = {column_key(name): [] for edge in self.graph for name in edge}
        for cause, effect in dict.fromkeys((column_key(a), column_key(b)) for a, b in self.graph):
            parents[effect].append(cause)
        return parents

    def _order(self) -> list[str]:
        """Groups, then each formula after those that it uses."""
        names = {column_key(name): name for name in self.formulas}
        uses = {
            name: [names[key] for key in map(column_key, parse_value(text).columns) if key in names]
            for name, text in self.formulas.items()
        }
        return [*self.groups, *TopologicalSorter(uses).static_order()]

    def _derived(self, name: str, files: Catalogue, known: Catalogue) -> Measure:
        if name in files or (name in self.groups and name in self.formulas):
            raise Refusal(f"There is already a column {name}. Give the group or formula another name.")
        text = self.formulas.get(name)
        if text is None:
            if not (members := _named(self.groups[name], files)):
                raise Refusal(f"The group {name} has no column that exists.")
            text = str(n.Highest(tuple(map(n.Name, members))))
        value = parse_value(text, known)
        expanded(value, known)  # refuses one that is too large
        inputs = [known[used] for used in value.columns]
        roles, directions = {column.role for column in inputs}, {column.worse for column in inputs}
        sources = {column.source for column in inputs}
        kept_out = next((column for column in inputs if column.excluded), None)
        allowed = column_key(name) in map(column_key, self.allow)
        column = Measure(
            n.Name(name).name,
            "number",
            next((source for source in _MOST_FREQUENT_FIRST if source in sources), "patients"),
            yes_no=name in self.groups and all(column.yes_no for column in inputs),
            excluded=f"uses {kept_out.name}, which {kept_out.excluded}" if kept_out and not allowed else "",
            formula=str(value),
            role=roles.pop() if name in self.groups and len(roles) == 1 else "other",
            worse="higher" if name in self.groups and directions == {"higher"} else None,
        )
        return described(column, self.columns)

    def _selected(self, catalogue: Catalogue) -> Catalogue:
        chosen = set(_named(self.features, catalogue))
        neighbours = [*edge for edge in self.graph if OUTCOME in map(column_key, edge)]
        linked = set(_named(neighbours, catalogue))

        def reason(column: Measure) -> str:
            if self.features and column.name not in chosen:
                return NOT_CHOSEN
            return NOT_LINKED if self.graph and column.name not in linked else ""

        return Catalogue(replace(c, excluded=c.excluded or reason(c)) for c in catalogue)


def _misfit(measure: Measure, facts: Facts) -> str:
    if measure.kind != "number" and any(getattr(facts, key) for key in NUMBERS_ONLY):
        return f"{measure.name} holds no numbers, so it cannot have a range or bands, or be combined."
    if facts.levels and measure.kind != "category":
        return f"{measure.name} holds no words, so it cannot have answers in order."
    if measure.levels and facts.worse not in (None, "higher"):
        return f"The answers of {measure.name} run from the mildest to the worst. List them in that order."
    return ""


def _named(patterns: Iterable[str], catalogue: Catalogue) -> list[str]:
    patterns = list(patterns)
    return [c.name for c in catalogue if any(names(pattern, c.name) for pattern in patterns)]
