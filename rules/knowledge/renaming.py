"""A group or a formula gets a new name, and whatever used the old one follows."""

from dataclasses import dataclass, replace
from typing import Any, Self

from diaries.measures import column_key
from rules.knowledge.knowledge import Knowledge
from rules.language import nodes as n
from rules.language.parser import parse, parse_value


@dataclass(frozen=True)
class Renaming:
    names: dict[str, str]  # the new name, by the key of the old one

    @classmethod
    def between(cls, old: Knowledge, new: Knowledge) -> Self:
        """One name has gone, and its definition has come under another."""
        before, after = _definitions(old), _definitions(new)
        come = {name: text for name, text in after.items() if column_key(name) not in map(column_key, before)}
        names = {}
        for name, definition in before.items():
            heirs = [other for other in come if come[other] == definition]
            if heirs and column_key(name) not in map(column_key, after):
                names[column_key(name)] = heirs[0]
                del come[heirs[0]]
        return cls(names)

    def name(self, name: str) -> str:
        return self.names.get(column_key(name), name)

    def rule(self, text: str) -> str:
        return self._text(text, parse(text))

    def knowledge(self, knowledge: Knowledge) -> dict[str, Any]:
        values = knowledge.model_dump()
        return values | {
            "columns": {self.name(name): facts for name, facts in values["columns"].items()},
            "groups": {self.name(name): members for name, members in knowledge.groups.items()},
            "formulas": {self.name(name): self._text(f, parse_value(f)) for name, f in knowledge.formulas.items()},
            "features": list(map(self.name, knowledge.features)),
            "allow": list(map(self.name, knowledge.allow)),
            "graph": [list(map(self.name, edge)) for edge in knowledge.graph],
        }

    def conditions(self, values: Any) -> Any:
        """Nested settings, such as the causes, with each `condition` or `rule` in them renamed."""
        if isinstance(values, list):
            return list(map(self.conditions, values))
        if not isinstance(values, dict):
            return values
        return {
            key: self.rule(value) if key in ("condition", "rule") and isinstance(value, str) else self.conditions(value)
            for key, value in values.items()
        }

    def _text(self, text: str, tree: n.Node) -> str:
        """Text that names nothing renamed stays as it was written."""
        renamed = self._node(tree)
        return text if renamed == tree else str(renamed)

    def _node(self, node: n.Node) -> n.Node:
        if isinstance(node, n.AnyOf):
            node = replace(node, group=self.name(node.group))
        return n.Name(self.name(node.name)) if isinstance(node, n.Name) else n.with_children(node, self._node)


def _definitions(knowledge: Knowledge) -> dict[str, object]:
    groups = {name: sorted(map(column_key, members)) for name, members in knowledge.groups.items()}
    return groups | {name: str(parse_value(text)).lower() for name, text in knowledge.formulas.items()}
