"""What was asked or measured, and the measure that it belongs to.

A measure's `code` is `system|code`, or several with commas between them, as in a FHIR search. A questionnaire's item
has the code `questionnaire|linkId` besides any of its own, so that it is found even where the form is not given.
An answer that names no form has `|linkId`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from diaries.measures import Measure, column_key
from diaries.reading.fhir.forms import Definition, Library
from diaries.reading.fhir.shapes import Concept, Shape
from diaries.reading.fhir.values import Suspected, Untrusted

OBSERVATIONS, MEDICATIONS = "observations", "medications"  # the side tables
LOINC = "http://loinc.org"
_STANDARDS = (LOINC, "http://www.nlm.nih.gov/research/umls/rxnorm", "http://www.whocc.no/atc", "http://snomed.info/sct")
_LONGEST_NAME = 40
# What interfaces that grew out of HL7 version 2 or CDA call them.
_SYSTEMS = dict.fromkeys(("urn:oid:2.16.840.1.113883.6.1", "ln", "loinc"), LOINC)
_SYSTEMS |= {"urn:oid:2.16.840.1.113883.6.96": "http://snomed.info/sct", "sct": "http://snomed.info/sct"}
_SYSTEMS |= {"urn:oid:2.16.840.1.113883.6.88": "http://www.nlm.nih.gov/research/umls/rxnorm"}


class Item(Shape, frozen=True):
    form: str
    link_id: str
    text: str


class Drug(Shape, frozen=True):
    concept: Concept
    reference: str = ""  # to a Medication that is not contained


type Question = Concept | Item | Drug  # a Concept is an Observation's code


@dataclass(frozen=True, eq=False)
class Asked:
    """A question, with all that other resources say about it."""

    table: str  # empty for the diary
    codes: tuple[str, ...]  # the best known first
    own_name: str  # a linkId or a local code that reads as a name
    label: str
    link_id: str = ""
    definition: Definition = field(default_factory=Definition)
    lacks: str = ""  # the address of a Questionnaire or a Medication that would explain it, and is not given
    form: str = ""  # an item's questionnaire, without its version

    @property
    def name(self) -> str:
        """What import calls it, unless another has that name."""
        name = self.own_name or slug(self.label) or self.name_by_code
        return name if self.table != MEDICATIONS or column_key(name).startswith("drug_") else f"drug_{name}"

    @property
    def own_codes(self) -> tuple[str, ...]:
        """Those that its measure gets: all of a form's item, but only the best known of an observation or a drug."""
        return self.codes[:1] if self.table else self.codes

    @property
    def name_by_code(self) -> str:
        system, _, code = (self.codes[0] if self.codes else "").rpartition("|")
        return slug(f"{system.rstrip('/').rpartition('/')[2].removesuffix('.org') or 'item'} {code}")


def asked(question: Question, library: Library) -> Asked:
    if isinstance(question, Item):
        definition, link_id = library.definition(question.form, question.link_id), question.link_id
        codes = [coding.token for coding in definition.item.code if coding.code]
        if loinc := re.fullmatch(r"(?:.*/)?(\d{3,}-\d)", link_id):  # as LOINC's own forms name their items
            codes.append(f"{LOINC}|{loinc[1]}")
        form = question.form.partition("|")[0]
        codes += [f"{url}|{link_id}" for url in (form, definition.form_url) if url] or [f"|{link_id}"]
        label = definition.item.text or question.text or Concept(definition.item.code).words
        own_name, lacks = link_id if _is_wordy(link_id) else "", "" if library.has(question.form) else question.form
        return Asked("", tuple(dict.fromkeys(codes)), own_name, label, link_id, definition, lacks, form)
    if isinstance(question, Concept):
        return _coded(OBSERVATIONS, question)
    if drug := library.medication(question.reference):
        return _coded(MEDICATIONS, drug)
    return _coded(MEDICATIONS, question.concept, question.reference)


def _coded(table: str, concept: Concept, lacks: str = "") -> Asked:
    coded = [coding for coding in concept.coding if coding.code]
    rank = {system: place for place, system in enumerate(_STANDARDS)}
    coded.sort(key=lambda coding: rank.get(coding.system, len(rank)))
    own_name = next((c.code for c in coded if c.system not in _STANDARDS and _is_wordy(c.code)), "")
    return Asked(table, tuple(coding.token for coding in coded), own_name, concept.words, lacks=lacks)


def codes_of(measure: Measure) -> list[str]:
    return [code.strip().replace("\\,", ",") for code in re.split(r"(?<!\\),", measure.code) if code.strip()]


def is_item(code: str) -> bool:
    """Whether it is a form and a linkId."""
    return code.startswith(("|", "#")) or "Questionnaire/" in code.rpartition("|")[0]


def _plain(code: str) -> str:
    """Equal for the ways in which one system is written."""
    system, bar, rest = code.rpartition("|")
    system = system.strip().lower().replace("https://", "http://").rstrip("/")
    return f"{_SYSTEMS.get(system, system)}{bar}{rest.strip()}"


def is_administered(measure: Measure) -> bool:
    """Whether it may come as a MedicationAdministration, and not only as a diary's item."""
    return measure.table == MEDICATIONS or (measure.role == "drug" and bool(measure.code or measure.source == "events"))


def as_code(codes: Iterable[str]) -> str:
    return ",".join(code.replace(",", "\\,") for code in dict.fromkeys(codes))


def slug(words: str) -> str:
    """A name for rules, cut at the end of a word."""
    name = "_".join(re.findall(r"[^\W_]+", re.sub(r"\[[^\[\]]*\]|\([^()]*\)", " ", words[:300]).lower()))
    if len(name) > _LONGEST_NAME:
        name = name[: _LONGEST_NAME + 1].rpartition("_")[0] or name[:_LONGEST_NAME]
    return f"item_{name}" if name[:1].isdigit() else name


class Finder:
    """Finds a question's measures by their code, or else by name."""

    def __init__(self, measures: Iterable[Measure]) -> None:
        self._by_name = {column_key(measure.name): measure for measure in measures if not measure.formula}
        self._by_code: dict[str, list[Measure]] = {}
        self._by_bare_code: dict[str, list[Measure]] = {}
        for measure in self._by_name.values():
            for code in codes_of(measure):
                self._by_code.setdefault(_plain(code), []).append(measure)
                if not is_item(code):
                    self._by_bare_code.setdefault(code.rpartition("|")[2], []).append(measure)

    def measures(self, question: Asked) -> list[Measure]:
        # As in a search, a code without a system stands for that code in any.
        codes = (*question.codes, *(code.rpartition("|")[2] for code in question.codes))
        by_code = {measure.name: measure for code in codes for measure in self._by_code.get(_plain(code), ())}
        if question.table and not by_code:
            by_code = {m.name: m for code in question.codes for m in self._by_bare_code.get(code.strip(), ())}
        named = self._namesake(question)
        return list(by_code.values()) or ([named] if named and not self._mistaken_for(question) else [])

    def _mistaken_for(self, question: Asked) -> Measure | None:
        """A measure with the question's name, which has another code of the same system."""
        named = self._namesake(question)
        systems = {code.rpartition("|")[0] for code in question.codes} - {""}
        return named if named and any(code.rpartition("|")[0] in systems for code in codes_of(named)) else None

    def suspects(self, question: Asked) -> list[tuple[Measure, Untrusted]]:
        """For a question without a measure: those that it may belong to all the same, and why that is not known."""
        if question.table and (named := self._mistaken_for(question)):
            return [(named, Suspected(question.codes[0], f"is another code than the release's {named.code}"))]
        if question.table == MEDICATIONS and question.lacks:
            unknown = Untrusted(question.label or question.lacks, "may be this drug, but its Medication is not given")
            return [(measure, unknown) for measure in self._by_name.values() if is_administered(measure)]
        return []

    def _namesake(self, question: Asked) -> Measure | None:
        for name in (question.link_id, question.own_name):
            if column_key(name) in self._by_name:
                return self._by_name[column_key(name)]
        for name in (question.label, slug(question.label), question.name):
            measure = self._by_name.get(column_key(name))
            # Many items of many forms read "How severe?", so a measure that is known to be one item is no other.
            if measure and (question.table or not any(map(is_item, codes_of(measure)))):
                return measure
        return None


def _is_wordy(code: str) -> bool:
    """As `nausea_2` is, but not `q1`, `PHQ-9.1` or a UUID."""
    numbered = re.fullmatch(r"(?i)(item|question|link|id)[-_]?[\d_-]+|[\da-f-]{20,}", code)
    return bool(re.fullmatch(r"[A-Za-z][\w-]{0,80}", code) and re.search("[A-Za-z]{3}", code)) and not numbered
