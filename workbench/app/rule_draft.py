"""The rule in the editor: its shape as text, and over that, whatever has been typed into its slots."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from diaries.errors import Refusal
from rules.language import nodes as n
from rules.language.editing import tidied
from rules.language.parser import parse
from rules.language.slots import Slot, Values, filled, slots
from workbench import typed
from workbench.app.form import Form
from workbench.app.session import go, study
from workbench.study.reviewing import Rule

Reshape = Callable[[Any], n.Condition | None]


class RuleDraft:
    """Each rule has one, and a new rule has another. It lasts until it is saved or discarded."""

    def __init__(self, rule_id: int | None, now: Rule | None = None) -> None:
        self.id = rule_id
        self.form = Form(f"rule {rule_id}", now, lasting=True)
        self.adding = Form(f"condition for rule {rule_id}", lasting=True)
        self.reasons = reasons_for(rule_id)

    def __repr__(self) -> str:
        return f"RuleDraft({self.id})"

    @property
    def original(self) -> Rule | None:
        """The saved rule, as the reviewer saw it."""
        original: Rule | None = self.form.start
        return original

    @property
    def shape(self) -> n.Condition | None:
        text = self.form.get("shape", self.original["rule"] if self.original else "")
        return parse(text) if text else None

    @property
    def slots(self) -> list[Slot]:
        return list(slots(self.shape, study().composing.measures())) if self.shape else []

    def values(self) -> Values:
        """What has been typed into the slots. Refuses an entry that cannot be read."""
        return {(slot.path, slot.what): self._value(slot) for slot in self.slots if self._touched(slot)}

    def readable(self, among: Iterable[Slot]) -> Values:
        """The entries that can be read. The field of each other one says what is wrong."""
        values = {}
        for slot in filter(self._touched, among):
            with suppress(Refusal):
                values[slot.path, slot.what] = self._value(slot)
        return values

    def text(self) -> str:
        """The rule as it is on screen; empty if it has no condition."""
        shape, values = self.shape, self.values()
        return str(tidied(filled(shape, values)) if shape and values else shape or "")

    def reshape(self, change: Reshape) -> None:
        """`change` is given the rule with its slots filled, and with the paths that are on screen."""
        changed = change(self.shape and filled(self.shape, self.values()))
        self.replace(str(tidied(changed)) if changed else "")

    def replace(self, text: str) -> None:
        self.form.set("earlier", (*self.form.get("earlier", ()), self.text()))
        self.set_shape(text)

    def step_back(self) -> None:
        *earlier, last = self.form["earlier"]
        self.form.set("earlier", tuple(earlier))
        self.set_shape(last)

    def set_shape(self, text: str) -> None:
        self.form.clear("typed", *(name for name in self.form.entered if name.startswith("slot ")))
        self.form.set("shape", text)

    def discard(self) -> None:
        self.form.clear()
        self.adding.clear()

    def _touched(self, slot: Slot) -> bool:
        return any(name.startswith(field_of(slot)) for name in self.form.entered)

    def _value(self, slot: Slot) -> Any:
        name = field_of(slot)
        if slot.what == "milder":
            action = self.form.get(name, slot.value and slot.value.action)
            lower = self.form.get(f"{name} from", self.milder_from(slot))
            return n.Milder(action, lower) if action else None
        if slot.what == "terms":
            return tuple(typed.items(self.form[name]))
        return tuple(self.form[name]) if slot.what == "choices" else self.form[name]

    def milder_from(self, slot: Slot) -> int:
        """The total from which a score's milder action starts, until another is typed."""
        if slot.value:
            return int(slot.value.cutoff)
        cutoff = next(other for other in self.slots if (other.path, other.what) == (slot.path, "cutoff"))
        return int(self.readable([cutoff]).get((slot.path, "cutoff"), cutoff.value)) - 1


def field_of(slot: Slot) -> str:
    return f"slot {slot.path} {slot.what}"


def reasons_for(rule_id: int | None, now: Rule | None = None) -> Form:
    """Review and the editor share it, so a reason follows its rule from one to the other."""
    return Form(f"reason for rule {rule_id}", now, lasting=True)


def reason_in(form: Form) -> str:
    return ". ".join(filter(None, (form.get("picked"), form.get("typed", "").strip())))


def open_editor(rule_id: int | None = None, text: str | None = None) -> None:
    """On a saved rule, or a new one; `text` is a change to start from."""
    Form("editor", lasting=True).set("rule", rule_id)
    draft = RuleDraft(rule_id, study().rule(rule_id) if rule_id else None)
    if text:
        draft.replace(text)
    if draft.reasons.get("picked"):
        draft.reasons.set("typed", reason_in(draft.reasons))
        draft.reasons.clear("picked")
    go("editor")
