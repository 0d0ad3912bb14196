"""What each resource says, kept small, and which of them still stand.

A *statement* is one version of one resource: about whom, when, and its answers. An *answer* is a question with a
value. Equal answers share a number, so a million temperatures are converted as the few hundred that differ.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from diaries.errors import Refusal
from diaries.reading.fhir import shapes
from diaries.reading.fhir.files import DEEPEST, NOT_FHIR, TOO_DEEP, Deleted, Faulty, Found, Unused, decoded
from diaries.reading.fhir.forms import Library
from diaries.reading.fhir.questions import Drug, Item, Question
from diaries.reading.fhir.values import CHANGED_MEANING, Given, Untrusted, Value, value_of

MOST_RESOURCES = 10_000_000
_MOST_RIVALS = 20  # beyond that, a writer uses one id for everything, and it names nothing

WITHDRAWN = ("entered-in-error", "cancelled", "not-done", "deleted")
NOT_YET = ("registered", "planned", "on-hold")
_VOID = (*WITHDRAWN, *NOT_YET)
# An unfinished form counts: a patient who is too ill to finish it has still said something.
_UNFINISHED = ("preliminary", "in-progress", "arrived", "triaged", "onleave", "unknown")
_FINISHED, _AMENDED = ("final", "completed", "finished", "stopped"), ("amended", "corrected")
_STAGES = (NOT_YET, _UNFINISHED, _FINISHED, _AMENDED, WITHDRAWN)
_STAGE = {status: stage for stage, statuses in enumerate(_STAGES) for status in statuses}
_ADDRESS = re.compile(r"(?:^|/)([A-Z][A-Za-z]+/[^/?]+)(?:/_history/([^/]+))?$")

Stated = (
    shapes.Observation
    | shapes.QuestionnaireResponse
    | shapes.MedicationAdministration
    | shapes.Encounter
    | shapes.Patient
)


class Statement(Struct, gc=False):
    kind: str
    status: str
    subject: str = ""  # the reference, as it is written
    when: str = ""
    answers: tuple[int, ...] = ()
    whole: shapes.Encounter | shapes.Patient | None = None
    form: str = ""
    version: int | None = None
    updated: float | None = None
    issued: str = ""
    identity: int = 0  # equal for an original and an amendment that has an id of its own


class Statements:
    """Takes resources in any order."""

    def __init__(self) -> None:
        self.answers: dict[tuple[Question, Value], int] = {}
        self.library = Library()
        self.faulty: list[Faulty] = []
        self.used: Counter[str] = Counter()
        self.left_out: Counter[tuple[str, str]] = Counter()
        self.paged = False
        self.is_fhir = False  # something given was a resource
        self._patient_ids: dict[str, str] = {}  # by the other ways of referring to them
        self._versions: dict[str | int, tuple[Statement, ...]] = {}
        self._replaced: set[str] = set()

    def add(self, found: Found, full_url: str = "") -> None:
        self.is_fhir = self.is_fhir or not (found in NOT_FHIR or (isinstance(found, Faulty) and not found.kind))
        if isinstance(found, Stated):
            self._keep(f"{type(found).__name__}/{found.id}" if found.id else "", self._stated(found, full_url))
        elif isinstance(found, Unused):
            self.left_out[found] += 1
        elif isinstance(found, Faulty):
            self.faulty.append(found)
            self.left_out[found.kind or "line", "not valid"] += 1
        elif isinstance(found, Deleted):
            if address := _ADDRESS.search(found.address):
                kind, version = address[1].partition("/")[0], _version(address[2] or "")
                self._keep(address[1], Statement(kind, "deleted", version=version, updated=_instant(found.when)))
        elif isinstance(found, shapes.DiagnosticReport):
            self.left_out["DiagnosticReport", "no value of its own"] += 1
            for result in _contained_results(found):
                self.add(result)
        elif isinstance(found, shapes.Bundle):
            self.paged |= any(link.relation in ("next", "previous", "prev") for link in found.link)
        else:
            self.library.add(found, full_url)
            self.used[type(found).__name__] += 1

    def patient_id(self, subject: str) -> str:
        """Empty if the reference leads to no patient."""
        address = _ADDRESS.search(subject)
        if address and address[1].startswith("Patient/"):
            return address[1].removeprefix("Patient/")
        return self._patient_ids.get(subject, "")

    def standing(self) -> Iterator[Statement]:
        """Those that are neither withdrawn nor replaced. It can be asked once."""
        latest: dict[int, Statement] = {}
        for versions in self._versions.values():
            for statement in versions:
                amends = statement.identity and statement.status in _AMENDED
                if amends and not _outranks(latest.get(statement.identity, statement), statement):
                    latest[statement.identity] = statement
        while self._versions:
            key, versions = self._versions.popitem()
            for statement in versions:
                amendment = latest.get(statement.identity)
                if statement.status in _VOID:
                    self.left_out[statement.kind, statement.status] += 1
                elif key in self._replaced or (amendment and _outranks(amendment, statement)):
                    self.left_out[statement.kind, "replaced"] += 1
                else:
                    yield statement

    def _keep(self, address: str, new: Statement) -> None:
        """Two versions that cannot be put in order both stand, since either may hold the alarming value."""
        if len(self._versions) >= MOST_RESOURCES:
            raise Refusal(f"There are more than {MOST_RESOURCES:,} FHIR resources, which is the limit.")
        key = address or len(self._versions)
        rivals = self._versions.get(key)
        if rivals is None:
            self._versions[key] = (new,)
        elif new in rivals:
            self.left_out[new.kind, "repeated"] += 1
        elif any(_outranks(rival, new) for rival in rivals):
            self.left_out[new.kind, "replaced"] += 1
        else:
            kept = [rival for rival in rivals if not _outranks(new, rival)]
            self.left_out[new.kind, "replaced"] += len(rivals) - len(kept)
            if len(kept) >= _MOST_RIVALS:
                self._versions[len(self._versions)] = (new,)
                self._versions[key] = tuple(kept)
            else:
                self._versions[key] = (*kept, new)

    def _stated(self, resource: Stated, full_url: str) -> Statement:
        subject = resource.subject
        if isinstance(resource, shapes.QuestionnaireResponse) and not (subject.reference or subject.identifier):
            subject = resource.source  # patients answer for themselves
        about = subject.reference or (subject.identifier.search if subject.identifier else "")
        said = Statement(type(resource).__name__, sys.intern(resource.status), sys.intern(about))
        if resource.meta:
            said.version, said.updated = _version(resource.meta.version_id), _instant(resource.meta.last_updated)
        answers: list[tuple[Question, Value]] = []
        if isinstance(resource, shapes.Observation):
            said.when, said.issued = _time_of(resource), resource.issued
            answers += _observed(resource)
            if resource.identifier:
                said.identity = hash((resource.identifier[0], about, resource.code.coding[:1], said.when))
            if resource.extension and resource.status not in _VOID:
                self._replaced.update(_replaced_by(resource))
        elif isinstance(resource, shapes.QuestionnaireResponse):
            said.when, said.form = resource.authored, self.library.form_of(resource)
            said.issued = resource.authored
            answers += _answered(resource.item, said.form)
            if resource.identifier:
                said.identity = hash((resource.identifier, about, said.form))
        elif isinstance(resource, shapes.MedicationAdministration):
            said.when = resource.effective_date_time or resource.effective_period.start or resource.effective_period.end
            answers += _administered(resource)
        else:
            said.whole = resource
            if isinstance(resource, shapes.Patient):
                said.subject = self._introduced(resource, full_url)
        if resource.modifier_extension:
            answers = [(question, CHANGED_MEANING) for question, _ in answers]
        elif resource.status not in _STAGE:
            strange = Untrusted(f"the status {resource.status[:30]}", "is not one of FHIR R4")
            answers = [(question, strange) for question, _ in answers]
        said.answers = tuple([self.answers.setdefault(answer, len(self.answers)) for answer in answers])
        return said

    def _introduced(self, patient: shapes.Patient, full_url: str) -> str:
        patient_id = patient.id or self.patient_id(full_url) or full_url.removeprefix("urn:uuid:")
        for other in filter(None, (full_url, *(identifier.search for identifier in patient.identifier))):
            if self._patient_ids.setdefault(other, patient_id) != patient_id:
                self._patient_ids[other] = ""  # two patients have it
        return f"Patient/{patient_id}"


def _outranks(one: Statement, other: Statement) -> bool:
    """Whether it is a later version of the other."""
    if one.version is not None and other.version is not None and one.version != other.version:
        return one.version > other.version
    if one.updated is not None and other.updated is not None and one.updated != other.updated:
        return one.updated > other.updated
    if one.subject and other.subject and one.subject != other.subject:  # ids may have been given out for each patient
        return False
    stage, other_stage = _STAGE.get(one.status, 0), _STAGE.get(other.status, 0)
    if stage != other_stage or one.status not in _AMENDED:
        return stage > other_stage
    return (_instant(one.issued) or 0) > (_instant(other.issued) or float("inf"))


def _version(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 20 else None


def _instant(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _time_of(observation: shapes.Observation) -> str:
    period = observation.effective_period
    exact = observation.effective_date_time or observation.effective_instant
    return exact or period.start or period.end or observation.issued


def _replaced_by(observation: shapes.Observation) -> Iterator[str]:
    for extension in observation.extension:
        if extension.url.endswith("/observation-replaces") and extension.value_reference:
            address = _ADDRESS.search(extension.value_reference.reference)
            if address and address[1] != f"Observation/{observation.id}":
                yield address[1]


def _contained_results(report: shapes.DiagnosticReport) -> Iterator[shapes.Observation | Faulty]:
    """Each takes from its report what it does not say itself. Its id means something only there."""
    when = report.effective_date_time or report.effective_period.start or report.issued
    for inside in map(decoded, report.contained):
        if isinstance(inside, Faulty):
            yield inside
        elif isinstance(inside, shapes.Observation):
            yield replace(
                inside,
                id=f"{report.id}#{inside.id}" if report.id else "",
                meta=report.meta,
                status=report.status if report.status in WITHDRAWN else inside.status,
                subject=inside.subject if inside.subject.reference.strip("#") else report.subject,
                effective_date_time=_time_of(replace(inside, issued="")) or when or inside.issued,
            )


def _observed(observation: shapes.Observation) -> Iterator[tuple[Question, Value]]:
    """Members that stand alone are read where they stand. Those that it contains are read here."""
    parts: list[shapes.Component] = [observation, *observation.component]
    if observation.contained:
        members = {member.reference for member in observation.has_member}
        for inside in map(decoded, observation.contained):
            if isinstance(inside, Faulty) and inside.kind == "Observation":
                yield observation.code, Untrusted("a member", "is not valid FHIR")
            elif isinstance(inside, shapes.Observation) and f"#{inside.id}" in members and inside.status not in _VOID:
                parts += [inside, *inside.component]
    for part in parts:
        if (value := value_of(part)) is not None:
            yield part.code, value


def _answered(items: tuple[shapes.AnsweredItem, ...], form: str, depth: int = 0) -> Iterator[tuple[Question, Value]]:
    if depth == DEEPEST:
        raise Refusal(f"A QuestionnaireResponse {TOO_DEEP}.")
    for item in items:
        for answer in item.answer:
            if (value := value_of(answer)) is not None:
                yield Item(form, item.link_id, item.text), CHANGED_MEANING if item.modifier_extension else value
            if answer.item:
                yield from _answered(answer.item, form, depth + 1)
        if item.item:
            yield from _answered(item.item, form, depth + 1)


def _administered(given: shapes.MedicationAdministration) -> list[tuple[Question, Value]]:
    """The dose of a mixture is not that of its ingredients."""
    named, dose = given.medication_reference, Given(given.dosage.dose)
    if given.medication_codeable_concept:
        return [(Drug(given.medication_codeable_concept), dose)]
    for inside in map(decoded, given.contained):
        if isinstance(inside, shapes.Medication) and named.reference == f"#{inside.id}":
            drugs = [inside.code] if inside.code else [part.item_codeable_concept for part in inside.ingredient]
            return [(Drug(drug), dose if len(drugs) == 1 else Given(None)) for drug in drugs]
    return [(Drug(shapes.Concept(text=named.display), named.reference), dose)]
