"""FHIR as interfaces really write it: no alert is lost without a word, and what is harmless raises nothing."""

import pytest
from fastapi.testclient import TestClient

from diaries.cohort import Cohort
from diaries.errors import Refusal
from diaries.reading.sources import Sources
from rules.alerting.ruleset import RuleSet
from rules.export.fhir import bundle
from sessions.ledger.store import Ledger
from tests import fhir as f
from tests.studies import small_files
from workbench import Study
from workbench.service.app import make_service
from workbench.service.dispatch import Dispatch

FEVER, NEUTROPENIA, FLAG = "1", "2", "unreadable"
OTHER_FORM = "https://clinic.example/Questionnaire/other"
ABSENT = "http://terminology.hl7.org/CodeSystem/data-absent-reason"


@pytest.fixture(scope="module")
def ruleset(tmp_path_factory):
    return RuleSet.load(f.released(tmp_path_factory.mktemp("coded")))


def raised(ruleset, *resources):
    return ruleset.score(fhir=[f.patient(), *resources]).alerts["rules"].tolist()


def count(value, code="751-8", text="", **fields):
    return f.observation(value, "10*9/L", code=f.concept(f"{f.LOINC}|{code}", display=text), **fields)


def asked(link_id, answer, text="", form=OTHER_FORM):
    return f.response({}, questionnaire=form, item=[{"linkId": link_id, "text": text, "answer": [f.answer(answer)]}])


def report(*results, status="final"):
    return f.about("DiagnosticReport", "A", status, effectiveDateTime=f.DAY, contained=list(results))


CONTAINED = count(0.2, id="n", subject=None, when=None)


@pytest.mark.parametrize(
    ("resource", "rule"),
    [
        (f.observation(token="urn:oid:2.16.840.1.113883.6.1|8310-5"), FEVER),
        (f.observation(token="https://loinc.org/|8310-5 "), FEVER),
        (f.observation(token="8310-5"), FEVER),
        (f.observation(valueQuantity={"value": 102.6, "unit": "degrees F"}), FEVER),
        (asked("7", 41.0, "Temp"), FEVER),
        (f.response({"temp": 39.0}, subject=None, source={"reference": "Patient/A"}), FEVER),
        (count(0, valueQuantity=None, valueString="<0.3 G/L"), NEUTROPENIA),
        (count(0, valueQuantity=None, valueString="<0.3"), NEUTROPENIA),
        (count(0, valueQuantity={"value": 0.3, "unit": "x10^9/L"}), NEUTROPENIA),
        (count(0, valueQuantity={"value": 0.3, "unit": "K/\N{MICRO SIGN}L"}), NEUTROPENIA),
        (report(CONTAINED), NEUTROPENIA),
    ],
)
def test_other_spellings_raise_the_alert_itself(ruleset, resource, rule):
    assert raised(ruleset, resource) == [rule]


@pytest.mark.parametrize(
    "resources",
    [
        [f.observation(token=f"{f.LOINC}|8331-1"), f.observation(37)],
        [count(0.2, "26499-4", "Absolute neutrophils in blood")],
        [count(0.2, "26499-4", "Neutrophils"), count(3, when="2026-03-01")],
        [count(0, valueQuantity=None, valueInteger=40)],  # perhaps per microlitre
        [f.response({"2.1": {"valueCoding": {"code": "a3"}}, "wellbeing": 80})],
        [asked("4", "Severe", "How bad was your nausea?"), f.response({"wellbeing": 80})],
        [asked("4", "Severe", "Wie stark war die Übelkeit?")],
        [f.administration(medicationCodeableConcept=f.concept("urn:pharmacy|77", display="Chemo, day 1"))],
    ],
)
def test_what_may_be_a_needed_measure_flags_its_patient(ruleset, resources):
    assert raised(ruleset, *resources) == [FLAG]


@pytest.mark.parametrize(
    "resources",
    [
        [count(0.2, "777-3", "Platelets")],
        [count(0.1, "26507-4", "Band form neutrophils"), count(3)],
        [f.observation(60, "%", code=f.concept(f"{f.LOINC}|770-8", display="Neutrophils (%)")), count(3)],
        [f.observation(70, "kg", f"{f.LOINC}|29463-7", identifier={"value": "not in a list"})],
        [f.observation(valueQuantity={"value": 37, "unit": "C"})],
        [asked("1", True, "Did you find parking?")],
        [asked("1", 3, "How was the food?")],
        [asked("1", "Severe", "How bad was the traffic?"), f.response({"wellbeing": 80})],
        [f.response({"nausea": "Mild", "4": "Severe"})],
        [f.response({"nausea": {"valueCoding": f.coding(f"{ABSENT}|asked-declined")}})],
        [report(CONTAINED, status="entered-in-error")],
    ],
)
def test_what_is_about_something_else_raises_nothing(ruleset, resources):
    assert raised(ruleset, *resources) == []


def test_a_unit_that_the_release_cannot_check_is_flagged_and_still_counts(tmp_path):
    diary, visits, _ = small_files()
    study = Study(tmp_path / "no-units.db", reviewer="first")
    study.import_diary(diary.assign(temp=36 + diary["wellbeing"] / 30, crp=diary["wellbeing"]), visits)
    for rule in ("temp >= 38", "crp > 100", "wellbeing < 20"):
        study.add(rule, "visit")
    released = study.release()

    def of(name, value, unit):
        return raised(released, f.observation(value, unit, code={"text": name}))

    assert (of("crp", 15, "mg/dL"), of("crp", 150, "mg/L")) == ([FLAG], [f"2;{FLAG}"])
    assert (of("temp", 98.6, "[degF]"), of("temp", 102.6, "[degF]")) == ([], [FEVER])
    assert (of("wellbeing", 80, "%"), of("wellbeing", 10, "{score}")) == ([], ["3"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"resourceType": "OperationOutcome", "issue": [{"severity": "error", "code": "login"}]}, "export fail"),
        ({"resourceType": "Bundle", "entry": [f.observation()]}, 'under "resource"'),
    ],
)
def test_a_failed_export_does_not_pass_for_a_quiet_day(ruleset, given, message):
    with pytest.raises(Refusal, match=message):
        ruleset.score(fhir=[given])


def test_an_elective_admission_is_a_stay_and_no_visit(ruleset):
    def admitted(**fields):
        stay = f.encounter("IMP", "2026-02-27", "2026-03-05", priority=f.concept("urn:x|EL"), **fields)
        return [f.patient(), stay, f.observation()]

    assert (raised(ruleset, *admitted()), raised(ruleset, *admitted(status="in-progress"))) == ([], [FEVER])
    cohort = Cohort.of(ruleset.read(Sources(fhir=admitted())).record, horizon=3)
    assert len(cohort.visits) == 0 and not cohort.days.at_home.any()


def test_an_elective_stay_is_kept_with_the_study(tmp_path):
    entries = [f.response({"wellbeing": 50}, when=f"2026-03-0{day}") for day in range(1, 8)]
    stay = f.encounter("IMP", "2026-03-01", "2026-03-04", priority=f.concept("urn:x|EL"))
    Study(tmp_path / "stay.db", reviewer="first").import_diary(
        fhir=[*entries, stay, f.encounter(start="2026-03-08")], test_share=0
    )
    cohort = Study(tmp_path / "stay.db").core.view().data.version.cohort
    assert (len(cohort.visits), cohort.days.at_home.sum()) == (1, 5)


def test_only_a_changed_value_calls_an_alert_off(ruleset, tmp_path):
    ledger = Ledger(tmp_path / "ledger.db", create=True)

    def night(*resources):
        dispatch = Dispatch(ruleset, lambda each: each.read(Sources(fhir=[f.patient(), *resources])))
        table = dispatch.once(lambda outgoing: None, lambda: ledger, None).table
        (entry,) = bundle(table, ruleset.release)["entry"]
        return entry["resource"]["status"], table["values"][0].partition(";")[0]

    assert night(f.observation(39)) == ("active", "temp = 39")
    assert night(count(3)) == ("active", "not in the latest input: temp")
    assert night(count(3), f.observation(39)) == ("active", "temp = 39")
    assert night(count(3), f.observation(37)) == ("revoked", "no longer holds: 1")


def test_over_http_a_resource_without_a_subject_flags_the_posted_patient(ruleset, tmp_path):
    service = make_service(ruleset, "t" * 16, ledger=Ledger(tmp_path / "ledger.db", create=True))
    client = TestClient(service, "http://127.0.0.1", headers={"authorization": f"Bearer {'t' * 16}"})
    for who in "BC":
        posted = {"patient_id": f"Patient/{who}", "fhir": f.observation(subject=None)}
        (alert,) = client.post("/alerts", json=posted).json()["alerts"]
        assert (alert["patient_id"], alert["rules"]) == (who, [FLAG])
    said = {"alert_id": alert["alert_id"], "needed": True, "done": None, "comment": None}
    assert client.post("/feedback", json=said).json()["added"] == 1
    outcome = {"card": alert["alert_id"], "outcome": "overridden", "outcomeTimestamp": f.DAY, "overrideReason": None}
    assert client.post("/cds-services/early-warning/feedback", json={"feedback": [outcome]}).json()["added"] == 1
