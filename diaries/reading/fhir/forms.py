"""Resources that explain others: questionnaires, their value sets, and medications."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import msgspec
from msgspec.structs import replace

from diaries.reading.fhir.files import decoded
from diaries.reading.fhir.shapes import (
    AskedItem,
    Coding,
    Concept,
    Extension,
    Medication,
    Quantity,
    Questionnaire,
    QuestionnaireResponse,
    ValueSet,
    score_in,
)
from diaries.reading.fhir.values import Value, score_of, shown, value_of

Explaining = Questionnaire | ValueSet | Medication


@dataclass(frozen=True)
class Definition:
    """What a questionnaire says about one of its items."""

    form_url: str = ""
    item: AskedItem = AskedItem()  # noqa: RUF009
    options: tuple[Value, ...] = ()  # in the form's order

    def explained(self, value: Value) -> Value:
        """With the words, the score or the unit that the answer leaves to the form."""
        if isinstance(value, Concept):
            for given in value.coding:
                for option in self._options_by_code.get(given.code, ()):
                    if option.system == given.system or not (option.system and given.system):
                        return Concept((option, *value.coding), value.text)
        elif isinstance(value, float) and (unit := self._unit):
            return Quantity(value, unit=unit.display, code=unit.code)
        return self._scored_plain_options.get(value, value)

    @cached_property
    def scale(self) -> list[tuple[str, float | None]]:
        """Each option's words and score."""
        options = map(self.explained, self.options)
        return [(shown(option), score_of(option) if isinstance(option, Concept) else None) for option in options]

    @cached_property
    def _options_by_code(self) -> dict[str, list[Coding]]:
        found: dict[str, list[Coding]] = {}
        for option in self.options:
            if isinstance(option, Concept) and option.coding[0].code:
                found.setdefault(option.coding[0].code, []).append(option.coding[0])
        return found

    @cached_property
    def _scored_plain_options(self) -> dict[Value, Concept]:
        return {
            value: Concept((Coding(display=shown(value), extension=option.extension),))
            for option in self.item.answer_option
            if isinstance(value := value_of(option), str | float) and score_in(option.extension) is not None
        }

    @cached_property
    def _unit(self) -> Coding | None:
        units: Iterator[Extension] = (e for e in self.item.extension if e.url.endswith("/questionnaire-unit"))
        return next((unit.value_coding for unit in units), None)


class Library:
    def __init__(self) -> None:
        self._by_address: dict[str, Explaining] = {}
        self._definitions: dict[str, dict[str, Definition]] = {}

    def add(self, resource: Explaining, full_url: str = "") -> None:
        addresses = [full_url, f"{type(resource).__name__}/{resource.id}"]
        if not isinstance(resource, Medication):
            addresses += [resource.url, f"{resource.url}|{resource.version}"]
        self._by_address |= dict.fromkeys(filter(None, addresses), resource)

    def form_of(self, response: QuestionnaireResponse) -> str:
        """An address for its questionnaire, even if it contains it."""
        for content in response.contained if response.questionnaire.startswith("#") else ():
            inside = decoded(content)
            if isinstance(inside, Questionnaire) and response.questionnaire == f"#{inside.id}":
                address = (
                    f"{inside.url or response.questionnaire}|{hashlib.sha256(msgspec.json.encode(inside)).hexdigest()}"
                )
                self._by_address[address] = inside
                return address
        return response.questionnaire

    def has(self, address: str) -> bool:
        return self._find(address) is not None

    def medication(self, address: str) -> Concept | None:
        found = self._find(address)
        if not isinstance(found, Medication):
            return None
        parts = [part.item_codeable_concept for part in found.ingredient]
        codings = tuple([*part.coding for part in parts])
        return found.code or Concept(codings, " and ".join(part.words for part in parts))

    def definition(self, form: str, link_id: str) -> Definition:
        if form not in self._definitions:
            found = self._find(form)
            self._definitions[form] = dict(self._defined(found)) if isinstance(found, Questionnaire) else {}
        return self._definitions[form].get(link_id) or Definition()

    def _find(self, address: str) -> Explaining | None:
        """Another version of a form may score its answers otherwise, and so does not serve."""
        url, _, version = address.partition("|")
        by_type_and_id = "/".join(url.split("/")[-2:])
        found = self._by_address.get(address) or self._by_address.get(url) or self._by_address.get(by_type_and_id)
        other_version = (
            version and address not in self._by_address and getattr(found, "version", "") not in ("", version)
        )
        return None if other_version else found

    def _defined(self, form: Questionnaire) -> Iterator[tuple[str, Definition]]:
        inside = {f"#{found.id}": found for found in map(decoded, form.contained) if isinstance(found, ValueSet)}
        waiting = list(form.item)
        while waiting:
            item = waiting.pop()
            waiting += item.item
            options = [value for value in map(value_of, item.answer_option) if value is not None]
            listed = inside.get(item.answer_value_set) or self._find(item.answer_value_set)
            if isinstance(listed, ValueSet):
                included = [replace(c, system=part.system) for part in listed.compose.include for c in part.concept]
                options += [Concept((coding,)) for coding in listed.expansion.contains or included]
            yield item.link_id, Definition(form.url, item, tuple(options))
