"""The parts of FHIR R4 that are read. All else, such as a patient's name and address, is skipped by the parser.

Shapes are frozen, so equal codes and values are found by hashing, and each is worked out once.
"""

from typing import Any

from msgspec import Raw, Struct, field

_SCORES = ("/ordinalValue", "/itemWeight", "/questionnaire-ordinalValue", "/valueset-ordinalValue")


class Shape(Struct, frozen=True, rename="camel", gc=False):
    pass


class Identifier(Shape, frozen=True):
    system: str = ""
    value: str = ""

    @property
    def search(self) -> str:
        """As a conditional reference writes it."""
        return f"Patient?identifier={self.system}|{self.value}"


class Reference(Shape, frozen=True):
    reference: str = ""
    identifier: Identifier | None = None
    display: str = ""


class Extension(Shape, frozen=True):
    url: str = ""
    value_decimal: float | None = None
    value_integer: float | None = None
    value_coding: Coding | None = None
    value_reference: Reference | None = None


class Coding(Shape, frozen=True):
    system: str = ""
    code: str = ""
    display: str = ""
    extension: tuple[Extension, ...] = ()

    @property
    def token(self) -> str:
        return f"{self.system}|{self.code}" if self.system else self.code


class Concept(Shape, frozen=True):
    coding: tuple[Coding, ...] = ()
    text: str = ""

    @property
    def words(self) -> str:
        return self.text or next((coding.display for coding in self.coding if coding.display), "")


class Quantity(Shape, frozen=True):
    value: float | str | None = None  # some writers quote their numbers
    comparator: str = ""
    unit: str = ""  # for people; `code` is for programs
    code: str = ""


class Period(Shape, frozen=True):
    start: str = ""
    end: str = ""


class Valued(Shape, frozen=True):
    """Whatever has a `value[x]`. A value of the type `Shape` is noticed, but not read."""

    value_quantity: Quantity | None = None
    value_codeable_concept: Concept | None = None
    value_coding: Coding | None = None
    value_boolean: bool | None = None
    value_integer: float | None = None
    value_decimal: float | None = None
    value_string: str | None = None
    value_date: str | None = None
    value_date_time: str | None = None
    value_time: str | None = None
    value_uri: str | None = None
    value_attachment: Shape | None = None
    value_reference: Shape | None = None
    value_range: Shape | None = None
    value_ratio: Shape | None = None
    value_period: Shape | None = None
    value_sampled_data: Shape | None = None
    data_absent_reason: Concept | None = None
    extension: tuple[Extension, ...] = ()
    modifier_extension: tuple[Shape, ...] = ()


class Meta(Shape, frozen=True):
    version_id: str = ""
    last_updated: str = ""


class Component(Valued, frozen=True):
    code: Concept = Concept()


class Observation(Component, frozen=True, tag=True, tag_field="resourceType"):
    id: str = ""
    meta: Meta | None = None
    identifier: tuple[Identifier, ...] = ()
    status: str = "unknown"
    subject: Reference = Reference()
    effective_date_time: str = ""
    effective_instant: str = ""
    effective_period: Period = Period()
    issued: str = ""
    component: tuple[Component, ...] = ()
    has_member: tuple[Reference, ...] = ()
    contained: tuple[Raw, ...] = ()


class Resource(Shape, frozen=True, tag=True, tag_field="resourceType"):
    id: str = ""
    meta: Meta | None = None
    status: str = "unknown"
    subject: Reference = Reference()
    contained: tuple[Raw, ...] = ()
    modifier_extension: tuple[Shape, ...] = ()


class Answer(Valued, frozen=True):
    item: tuple[AnsweredItem, ...] = ()


class AnsweredItem(Shape, frozen=True):
    link_id: str = ""
    text: str = ""
    answer: tuple[Answer, ...] = ()
    item: tuple[AnsweredItem, ...] = ()
    modifier_extension: tuple[Shape, ...] = ()


class QuestionnaireResponse(Resource, frozen=True):
    identifier: Identifier | tuple[Identifier, ...] = ()
    questionnaire: str = ""
    authored: str = ""
    source: Reference = Reference()
    item: tuple[AnsweredItem, ...] = ()


class AskedItem(Shape, frozen=True):
    link_id: str = ""
    text: str = ""
    type: str = ""
    repeats: bool = False
    code: tuple[Coding, ...] = ()
    answer_option: tuple[Valued, ...] = ()
    answer_value_set: str = ""
    extension: tuple[Extension, ...] = ()
    item: tuple[AskedItem, ...] = ()


class Questionnaire(Resource, frozen=True):
    url: str = ""
    version: str = ""
    item: tuple[AskedItem, ...] = ()


class Included(Shape, frozen=True):
    system: str = ""
    concept: tuple[Coding, ...] = ()


class Compose(Shape, frozen=True):
    include: tuple[Included, ...] = ()


class Expansion(Shape, frozen=True):
    contains: tuple[Coding, ...] = ()


class ValueSet(Resource, frozen=True):
    url: str = ""
    version: str = ""
    compose: Compose = Compose()
    expansion: Expansion = Expansion()


class Ingredient(Shape, frozen=True):
    item_codeable_concept: Concept = Concept()


class Medication(Resource, frozen=True):
    code: Concept | None = None
    ingredient: tuple[Ingredient, ...] = ()


class Dosage(Shape, frozen=True):
    dose: Quantity | None = None


class MedicationAdministration(Resource, frozen=True):
    identifier: tuple[Identifier, ...] = ()
    medication_codeable_concept: Concept | None = None
    medication_reference: Reference = Reference()
    effective_date_time: str = ""
    effective_period: Period = Period()
    dosage: Dosage = Dosage()


class EarlierClass(Shape, frozen=True):
    kind: Coding = field(name="class", default=Coding())
    period: Period = Period()


class Encounter(Resource, frozen=True):
    kind: Coding = field(name="class", default=Coding())
    class_history: tuple[EarlierClass, ...] = ()
    priority: Concept = Concept()
    period: Period = Period()
    reason_code: tuple[Concept, ...] = ()


class Patient(Resource, frozen=True):
    identifier: tuple[Identifier, ...] = ()
    gender: str = ""
    birth_date: str = ""
    deceased_boolean: bool = False
    deceased_date_time: str = ""


class DiagnosticReport(Resource, frozen=True):
    effective_date_time: str = ""
    effective_period: Period = Period()
    issued: str = ""


class Request(Shape, frozen=True):
    method: str = ""
    url: str = ""


class Response(Shape, frozen=True):
    last_modified: str = ""


class Entry(Shape, frozen=True):
    resource_type: str = ""  # set only by mistake, where a resource stands in the entry's place
    full_url: str = ""
    resource: Raw = Raw()
    request: Request = Request()
    response: Response = Response()


class Link(Shape, frozen=True):
    relation: str = ""


class Bundle(Resource, frozen=True):
    link: tuple[Link, ...] = ()
    entry: tuple[Entry, ...] = ()


class Other(Shape, frozen=True):
    resource_type: Any = None


Used = (
    Observation
    | QuestionnaireResponse
    | MedicationAdministration
    | Encounter
    | Patient
    | Questionnaire
    | ValueSet
    | Medication
    | DiagnosticReport
    | Bundle
)


def score_in(extensions: tuple[Extension, ...]) -> float | None:
    for extension in extensions:
        if extension.url.endswith(_SCORES):
            return extension.value_integer if extension.value_decimal is None else extension.value_decimal
    return None
