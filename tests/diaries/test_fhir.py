"""FHIR on import: what becomes of each kind of resource, and of each way to pack them."""

import gzip
import json
import re

import numpy as np
import pytest

from diaries.days import day_number
from diaries.errors import Refusal
from diaries.facts import Facts
from diaries.reading.fhir import files, statements
from diaries.reading.fhir.reader import read_fhir
from diaries.reading.fhir.units import converted
from diaries.reading.files import Upload
from diaries.reading.job import Job
from diaries.reading.layout import Reading
from tests import fhir as f

TEMP = {"temp": Facts(code=f.TEMPERATURE, unit="Cel")}


def imported(*sources, facts=TEMP, **reading):
    job = Job(Reading.model_validate(reading), facts)
    return read_fhir(sources, job), " ".join(map(str, job.findings))


def values(record, name="temp"):
    return sorted(record.load(name).value) if name in record.catalogue else []


@pytest.mark.parametrize(
    ("value", "unit", "to", "expected"),
    [
        (100.4, "[degF]", "Cel", 38),
        (100.4, "[degF]", "°C", 38),
        (311.15, "K", "Cel", 38),
        (500, "{cells}/uL", "10*9/L", 0.5),
        (500, "/mm3", "10^9/L", 0.5),
        (8, "g/dL", "g/L", 80),
        (0.9, "1", "%", 90),
        (7, "{score}", "0 to 10", 7),
        (38, "C", "Cel", None),
        (38, "", "Cel", None),
        (7, "{score}", "%", None),
        (6, "mmol/L", "mg/dL", None),
        (5, "meq/L", "mmol/L", None),
        (5, "[IU]/L", "/L", None),
        (1, "10*999999999", "%", None),
    ],
)
def test_units(value, unit, to, expected):
    assert converted(value, unit, to) == expected


def test_every_way_to_pack_resources_reads_alike(tmp_path):
    resources = [f.patient(), f.observation(38.5), f.observation(102.2, "[degF]", when="2026-03-03")]
    whole, lines = json.dumps(f.bundle(*resources), indent=1), f.ndjson(resources)
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "Observation.000.ndjson").write_bytes(f.ndjson(resources[1:2]))
    (tmp_path / "Observation.001.ndjson.gz").write_bytes(gzip.compress(f.ndjson(resources[2:])))
    (tmp_path / "A.json").write_text(json.dumps(resources[0]))
    (tmp_path / "log.ndjson").write_text('{"eventId": "kickoff"}\n')
    (tmp_path / "._A.json").write_bytes(b"\0\5")
    packings = [
        resources,
        [tmp_path],
        [f.bundle(*(each | {"status": None, "contained": [None]} for each in resources), link=None)],
        [f.bundle(f.bundle(*resources[:2]), resources[2])],
        [Upload("list.json", json.dumps(resources).encode())],
        [Upload("lines.json", lines)],
        [Upload("windows.ndjson", lines.decode().replace("\n", "\r\n\r\n").encode("utf-8-sig"))],
        [Upload("bundle.json.gz", gzip.compress(whole.encode()))],
        *([Upload("bundle.json", whole.encode(encoding))] for encoding in ("utf-8-sig", "utf-16")),
    ]
    for sources in packings:
        record, _ = imported(*sources)
        assert (list(record.patient_ids), values(record), values(record, "birth_year")) == (["A"], [38.5, 39], [1960])


def nested(depth, inner, wrap):
    return inner if not depth else wrap(nested(depth - 1, inner, wrap))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Upload("a.json", b'{"resourceType": "Bundle", "entry": [{"res'), "a.json is damaged"),
        (Upload("a.json", b""), "a.json is damaged"),
        (Upload("a.ndjson", f.ndjson([f.observation()] * 2)[:-9]), "a.ndjson, line 2"),
        (Upload("a.ndjson.gz", gzip.compress(f.ndjson([f.observation()]))[:-9]), "cut short"),
        (Upload("a.xml", b'<Bundle xmlns="http://hl7.org/fhir"/>'), "is XML"),
        (Upload("a.json", b'[{"patient_id": "A"}]'), "No FHIR resource"),
        ({"resourceType": "Bundle", "entry": 3}, "bundle cannot be read"),
        (Upload("a.json", b'{"resourceType": "Patient", "x": ' + b"[" * 100_000), "nests more than 30|is damaged"),
        (nested(31, f.observation(), f.bundle), "nests more than 30"),
        (f.response({}, item=nested(30, f.items({"pain": 1}), lambda inner: [{"item": inner}])), "nests more than 30"),
        ("no/such/folder", "Cannot read"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(source, message):
    with pytest.raises(Refusal, match=message):
        imported(source)


@pytest.mark.parametrize(
    ("module", "limit", "name"),
    [
        (files, "LARGEST_DOCUMENT", "a.json"),
        (files, "LARGEST_DOCUMENT", "a.json.gz"),
        (files, "LONGEST_LINE", "a.ndjson"),
        (statements, "MOST_RESOURCES", "a.json"),
    ],
)
def test_limits(monkeypatch, module, limit, name):
    content = json.dumps(f.bundle(*[f.observation()] * 11)).encode()
    monkeypatch.setattr(module, limit, 10)
    with pytest.raises(Refusal, match="which is the limit"):
        imported(Upload(name, gzip.compress(content) if name.endswith("gz") else content))


def version(number):
    return {"meta": {"versionId": str(number)}}


def updated(when):
    return {"meta": {"lastUpdated": when}}


ORDER = {"identifier": [{"system": "urn:lab", "value": "7"}]}
REPLACES = {"url": "http://hl7.org/fhir/StructureDefinition/observation-replaces"}


@pytest.mark.parametrize(
    ("first", "second", "standing"),
    [
        ({}, {"status": "amended"}, [37]),
        ({}, {"status": "entered-in-error"}, []),
        ({"status": "preliminary"}, {}, [37]),
        (version(9), version(10), [37]),
        (version(1) | {"status": "cancelled"}, version(2), [37]),
        (updated("2026-03-02T12:00:00+02:00"), updated("2026-03-02T11:00:00Z"), [37]),
        (ORDER, ORDER | {"id": "2", "status": "corrected"}, [37]),
        ({}, {"id": "2", "extension": [REPLACES | {"valueReference": {"reference": "Observation/1"}}]}, [37]),
        ({}, {"value": 39}, [39]),
        ({}, {}, [37, 39]),
        ({}, {"who": "B", "status": "cancelled"}, [39]),
        (ORDER, ORDER | {"id": "2"}, [37, 39]),
        (ORDER, ORDER | {"id": "2", "status": "corrected", "when": "2026-03-03"}, [37, 39]),
    ],
)
def test_a_later_version_replaces_its_original_in_any_order(first, second, standing):
    pair = [f.observation(**{"id": "1", "value": value} | more) for value, more in ((39, first), (37, second))]
    assert values(imported(*pair)[0]) == values(imported(*pair[::-1])[0]) == standing


def test_a_deletion_withdraws():
    deletion = f.bundle(entry=[{"request": {"method": "DELETE", "url": "Observation/1"}}])
    record, said = imported(deletion, f.observation(id="1"), f.observation(37, id="2"))
    assert values(record) == [37] and "1 deleted" in said


def test_references_of_every_form_lead_to_the_patient():
    number = {"system": "urn:mrn", "value": "123"}
    subjects = [{"identifier": number}]
    for reference in ("urn:uuid:1", "https://h.example/Patient/A/_history/2", "Patient?identifier=urn:mrn|123", "#A"):
        subjects.append({"reference": reference})
    entries = [{"resource": f.observation(30 + n, subject=subject)} for n, subject in enumerate(subjects)]
    entries.append({"fullUrl": "urn:uuid:1", "resource": f.patient(identifier=[number])})
    record, said = imported(f.bundle(entry=entries), f.observation(subject={"reference": "Group/A"}))
    assert list(record.patient_ids) == ["A"] and values(record) == [30, 31, 32, 33]
    assert "Observation: 1 no patient, 1 not about a patient" in said


def test_times():
    late = f.observation(when="2026-03-02T23:30:00Z")
    period = f.observation(when=None, effectivePeriod={"start": "2026-03-05T08:00:00+01:00", "end": "2026-03-06"})
    for zone, day, minute in ((None, "2026-03-02", 1410), ("Europe/Zurich", "2026-03-03", 30)):
        record, said = imported(late, period, f.observation(when="2026-03"), time_zone=zone)
        moments = sorted(zip(record.moments.day, record.moments.minute, strict=True))
        assert moments == [(day_number(day), minute), (day_number("2026-03-05"), 480)] and "1 no whole date" in said


def test_values_in_components_and_contained_members():
    part = {"code": f.concept(f.TEMPERATURE), "valueQuantity": f.quantity(38, "Cel")}
    members = [f.observation(39, id="a"), f.observation(40, id="b", status="cancelled")]
    listed = [{"reference": "#a"}, {"reference": "#b"}]
    panel = f.observation(
        token="urn:x|panel", valueQuantity=None, component=[part], contained=members, hasMember=listed
    )
    assert values(imported(panel)[0]) == [38, 39]


def test_a_form_gives_order_scores_units_and_codes():
    def options(words, scores=None):
        listed = [{"valueCoding": {"code": each[:3], "display": each}} for each in words]
        return [each | f.scored(scores[n]) for n, each in enumerate(listed)] if scores else listed

    fahrenheit = {
        "url": "http://hl7.org/fhir/StructureDefinition/questionnaire-unit",
        "valueCoding": {"code": "[degF]"},
    }
    form = f.questionnaire(
        {"linkId": "rash", "answerOption": options(["Widespread", "Clear", "Patchy"], [2, 0, 1])},
        {"linkId": "1", "text": "Mobility (today)", "answerOption": options(["Walks", "Bedbound"], [1, 5])},
        {"linkId": "cough", "answerOption": options(["Severe", "Mild", "None"])},
        {"linkId": "where", "repeats": True, "answerOption": options(["Head", "Chest"])},
        {"linkId": "g", "item": [{"linkId": "2", "code": [f.coding(f.TEMPERATURE)], "extension": [fahrenheit]}]},
    )
    chosen = {
        link: {"valueCoding": {"code": code}} for link, code in {"rash": "Pat", "1": "Bed", "cough": "Sev"}.items()
    }
    chosen["cough"]["item"] = [{"linkId": "g", "item": f.items({"2": 102.2, "fell": True, "note": "Dizzy 🤢"})}]
    answered = f.response(chosen, questionnaire="Questionnaire/diary")
    answered["item"].append({"linkId": "where", "answer": [{"valueCoding": {"code": c}} for c in ("Hea", "Che")]})
    contained = answered | {"questionnaire": "#diary", "contained": [form]}
    for record, _ in (imported(answered, form), imported(contained)):
        measures = record.catalogue
        assert measures["rash"].levels == ("Clear", "Patchy", "Widespread") and values(record, "rash") == ["Patchy"]
        assert measures["cough"].levels == ("None", "Mild", "Severe") and f"{f.FORM}|cough" in measures["cough"].code
        assert measures["mobility"].bands == (("Walks", 1), ("Bedbound", 5)) and values(record, "mobility") == [5]
        assert not measures["where"].levels and values(record, "where") == ["Chest", "Head"]
        assert (values(record), values(record, "fell"), values(record, "note")) == ([39], [1], ["Dizzy 🤢"])
        assert record.moments.entry.tolist() == [True]


def test_drugs_however_they_are_named():
    drug = {"resourceType": "Medication", "id": "m", "code": f.concept(f.DOCETAXEL, display="Docetaxel")}

    def given(dose, unit="mg", **fields):
        return f.administration(dosage={"dose": f.quantity(dose, unit)}, **fields)

    def by_reference(reference):
        return {"medicationCodeableConcept": None, "medicationReference": {"reference": reference}}

    doses = [
        given(75),
        given(80, **by_reference("#m"), contained=[drug]),
        given(0.1, "g", **by_reference("Medication/m")),
    ]
    record, said = imported(*doses, drug, given(1, status="not-done"))
    measure = record.catalogue["drug_docetaxel"]
    assert (measure.role, measure.unit, values(record, measure.name)) == ("drug", "mg", [75, 80, 100])
    assert "1 not-done" in said and not record.moments.entry.any()
    assert values(imported(given(75), f.administration())[0], "drug_docetaxel") == [1, 1]


def test_two_codes_with_one_name_stay_apart():
    record, _ = imported(*(f.observation(code=f.concept(f"{f.LOINC}|{n}-1", display="Glucose")) for n in (100, 200)))
    assert [measure.name for measure in record.catalogue] == ["glucose_100_1", "glucose_200_1"]


def test_encounters_become_visits_and_stays():
    was_emergency = {"classHistory": [{"class": {"code": "EMER"}}]}
    encounters = [
        f.encounter("EMER", "2026-01-01T22:00:00Z", "2026-01-01T23:50:00Z", reasonCode=[{"text": "Fever"}]),
        f.encounter("ACUTE", "2026-01-02T00:10:00Z", "2026-01-06T10:00:00Z"),
        f.encounter("IMP", "2026-02-01", "2026-02-20", status="in-progress", **was_emergency),
        f.encounter("IMP", "2026-03-01", priority={"coding": [{"code": "EL"}]}),
        f.encounter("AMB", "2026-04-01"),
        f.encounter("EMER", "2026-05-01", status="cancelled"),
    ]

    def visits(**layout):
        record, said = imported(f.patient(), *encounters, fhir=layout)
        return [(visit.day - day_number("2026-01-01"), visit.discharge, visit.details) for visit in record.visits], said

    found, said = visits()
    assert found == [(0, day_number("2026-01-06"), {"cause": "Fever"}), (31, None, {})]
    assert "Encounter: 1 cancelled, 1 class AMB, 1 elective" in said
    assert visits(unplanned=["EMER"])[0] == [(0, day_number("2026-01-01"), {"cause": "Fever"}), (31, None, {})]


def test_no_name_or_contact_detail_is_kept():
    person = f.patient(name=[{"family": "Secret"}], telecom=[{"value": "Secret"}], deceasedDateTime="2026-04-01")
    record, said = imported(person, f.response({"surname": "Secret", "home_phone": "Secret", "pain": 3}))
    kept = {measure.name: values(record, measure.name) for measure in record.catalogue}
    assert kept == {"pain": [3], "sex": ["female"], "birth_year": [1960]} and "Secret" not in said
    assert record.followup_end.tolist() == [day_number("2026-04-01")]


def test_a_site_may_choose_its_forms_and_measures():
    resources = [
        f.response({"pain": 1, "mood": 2}),
        f.response({"pain": 9}, questionnaire="urn:intake"),
        f.observation(),
    ]
    record, said = imported(*resources, fhir={"questionnaires": ["diary"], "keep": ["pain", f.TEMPERATURE]})
    assert [measure.name for measure in record.catalogue] == ["pain", "temp"] and values(record, "pain") == [1]
    assert "1 another questionnaire" in said


def test_import_says_what_it_could_not_convert_without_quoting_it():
    record, said = imported(f.observation(38), f.observation(41.25, "kg", who="Secret"), f.observation(code=3))
    assert values(record) == [38] and "cannot be converted to Cel is read as unreported: temp (1)" in said
    assert "1 not valid" in said and "41.25" not in said and "Secret" not in said


def test_every_public_example_is_read_or_left_out_with_a_reason(shared_data):
    for path in sorted((shared_data / "fhir").rglob("*json")):
        if path.parent.name == "cds-hooks" or path.name == "log.ndjson":
            with pytest.raises(Refusal, match="No FHIR resource"):
                imported(path)
            continue
        job = Job(Reading())
        read_fhir([path], job)
        said = [str(each) for each in job.findings if str(each).startswith(("FHIR used", "FHIR left out"))]
        given = len(path.read_text(encoding="utf-8").splitlines()) if path.suffix == ".ndjson" else 1
        assert sum(map(int, re.findall(r"\d+", " ".join(said)))) == given and "not valid" not in str(said), path
    record, _ = imported(shared_data / "fhir", facts={})
    assert values(record, "body_temperature") == [36.5, 36.55556]  # the 39 was entered in error
    assert values(record, "systolic_blood_pressure") == [107, 109, 109] and values(record, "gcs_motor") == [5, 5]
    assert values(record, "drug_vancomycin_hydrochloride") == [500] and values(record, "vomiting") == [0]
    assert record.catalogue["feeling_down_depressed_or_hopeless"].levels[-1] == "Nearly every day"
    assert ("example", day_number("2017-02-01")) in [visit[:2] for visit in record.visits]
    assert not any("Santos" in str(np.asarray(record.load(measure.name).value)) for measure in record.catalogue)
