"""A release scores FHIR as it scores CSV, and its alerts can be written as FHIR."""

import io
import json
from datetime import date, timedelta

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from diaries.reading.files import Upload
from rules.alerting.identity import alert_id
from rules.alerting.ruleset import RuleSet
from rules.export.fhir import bundle
from tests import fhir as f
from tests.studies import workbench
from workbench import Study

POLICY = {"cooldown_days": 2, "silent_days": 4}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return f.released(tmp_path_factory.mktemp("coded"), policy=POLICY)


@pytest.fixture(scope="module")
def ruleset(release):
    return RuleSet.load(release)


def raised(ruleset, *resources, **options):
    alerts = ruleset.score(fhir=[f.patient("A"), f.patient("B"), *resources], **options).alerts
    return list(zip(alerts["patient_id"], alerts["rules"], strict=True))


def day(number):
    return str(date(2026, 3, 1) + timedelta(number))


WHEN = st.tuples(
    st.sampled_from("ABC"), st.builds("{}T{:02}:00:00".format, st.integers(0, 9).map(day), st.integers(0, 23))
)
ANSWERS = {
    "temp": st.sampled_from([36.6, 37.9, 38.0, 39.2, 3.8, 999.0]),
    "wellbeing": st.sampled_from([20, 60, 95]),
    "symptom_pain": st.sampled_from([0, 51]),
    "nausea": st.sampled_from(f.LEVELS),
    "note": st.sampled_from(["Slept well", "Breathless again"]),
}
ENTRIES = st.lists(st.tuples(WHEN, st.fixed_dictionaries({}, optional=ANSWERS).filter(bool)), min_size=1, max_size=15)
LABS = st.lists(st.tuples(WHEN, st.sampled_from(["0.3", "0.5", "0.6", "<0.1", "<0.9"])), max_size=4)
STAYS = st.lists(st.tuples(st.sampled_from("ABC"), st.integers(0, 6)), max_size=2, unique_by=lambda stay: stay[0])
PEOPLE = [("A", "male", 1940), ("B", "female", 1940), ("C", "male", 1970)]


def as_csv(columns, rows):
    return Upload("file.csv", pd.DataFrame(rows, columns=["patient_id", *columns]).to_csv(index=False).encode())


def as_fhir(entries, labs, doses, stays, random):
    """Each thing in one of the ways that FHIR has for it, among resources that must count for nothing."""
    resources = [f.nausea_form(), *(f.patient(who, gender=sex, birthDate=str(born)) for who, sex, born in PEOPLE)]
    for number, ((who, when), answers) in enumerate(entries):
        answers, at = dict(answers), {"who": who, "when": f"{when}+01:00"}
        if "nausea" in answers and random.random() < 0.5:
            answers["2.1"] = {"valueCoding": {"code": f"a{f.LEVELS.index(answers.pop('nausea'))}"}}
        if answers.get("temp", 999) != 999 and random.random() < 0.7:
            celsius = answers.pop("temp")
            resources.append(f.observation(*random.choice([(celsius, "Cel"), (celsius * 1.8 + 32, "[degF]")]), **at))
        grouped = {"item": [{"linkId": "page", "item": f.items(answers)}]} if answers and random.random() < 0.5 else {}
        status = random.choice(["completed", "amended"])
        resources.append(f.response(answers, id=str(number), status=status, **at, **grouped))
        if status == "amended":
            resources.append(f.response({"temp": 41.0}, id=str(number), **at))
        resources.append(f.observation(41, status=random.choice(["cancelled", "entered-in-error"]), **at))
        resources.append(f.administration(status="not-done", **at))
    for (who, when), count in labs:
        value = f.quantity(
            round(1000 * float(count.lstrip("<"))), "/uL", **({"comparator": "<"} if "<" in count else {})
        )
        resources.append(f.observation(token=f.NEUTROPHILS, who=who, when=f"{when}Z", valueQuantity=value))
    resources += [f.administration(who, f"{when}Z", dosage={"dose": f.quantity(75, "mg")}) for who, when in doses]
    resources += [f.encounter("IMP", day(first), day(first + 3), who) for who, first in stays]
    random.shuffle(resources)
    return resources


@settings(max_examples=60, phases=[Phase.generate])
@given(
    ENTRIES, LABS, st.lists(WHEN, max_size=3), STAYS, st.randoms(use_true_random=True), st.sampled_from([None, day(9)])
)
def test_a_cohort_as_fhir_gives_exactly_the_alerts_of_its_csv(ruleset, entries, labs, doses, stays, random, as_of):
    diary = as_csv(["date", *ANSWERS], [[*when, *map(answers.get, ANSWERS)] for when, answers in entries])
    events = {
        "labs": as_csv(["date", "neutrophils"], [[*when, count] for when, count in labs]),
        "treatments": as_csv(["date", "drug_chemo"], [[*when, 1] for when in doses]),
    }
    visits = as_csv(["date", "discharge_date"], [[who, day(first), day(first + 3)] for who, first in stays])
    expected = ruleset.score(diary, as_csv(["sex", "birth_year"], PEOPLE), as_of=as_of, events=events, visits=visits)
    resources = as_fhir(entries, labs, doses, stays, random)
    source = random.choice([f.bundle(*resources), Upload("all.ndjson", f.ndjson(resources))])
    pd.testing.assert_frame_equal(ruleset.score(fhir=[source], as_of=as_of).alerts, expected.alerts)


def test_102_6_fahrenheit_is_a_fever(ruleset):
    fever = f.observation(valueQuantity=f.quantity(102.6, "[degF]", unit="Cel"))
    alerts = ruleset.score(fhir=[f.patient(), fever, f.observation(99.5, "[degF]", when="2026-03-09")]).alerts
    assert alerts["action"].tolist() == ["emergency"] and "39.2" in alerts["values"][0]


@pytest.mark.parametrize(
    "doubtful",
    [
        f.observation(39, "kg"),
        f.observation(valueQuantity={"value": 102.6}),
        f.observation(102.6, "F"),
        f.observation("high"),
        f.observation(valueQuantity=f.quantity(37, "Cel", comparator=">")),
        f.observation(valueQuantity=None, valueRange={"low": {"value": 39}}),
        f.observation(valueQuantity=None, dataAbsentReason=f.concept("urn:x|error")),
        f.observation(when="2026-03"),
        f.observation(when=None),
        f.observation(status="finall"),
        f.observation(modifierExtension=[{"url": "urn:negated"}]),
        f.observation(code=f.concept(f"{f.LOINC}|8331-1", display="Temp")),
        f.observation(component="not a list"),
        f.administration(medicationCodeableConcept=None, medicationReference={"reference": "Medication/absent"}),
        Upload("half.json", json.dumps(f.bundle(f.response({"note": "half an emoji \ud83d"}))).encode()),
        f.response({"nausea": {"valueCoding": {"code": "a3"}}}),
        Upload("cut.ndjson", f.ndjson([f.observation()])[:-9]),
    ],
)
def test_what_cannot_be_trusted_flags_its_patient_and_stops_nobody_else(ruleset, doubtful):
    assert raised(ruleset, doubtful, f.observation(who="B")) == [("A", "unreadable"), ("B", "1")]


@pytest.mark.parametrize(
    "harmless",
    [
        f.observation(999, "[degF]"),
        f.observation(valueQuantity=None, dataAbsentReason=f.concept("urn:x|not-performed")),
        f.observation(39, "kg", f"{f.LOINC}|29463-7", when=None),
        f.observation(39, "kg", status="entered-in-error"),
        f.response({"temp": 41.0}, status="entered-in-error"),
    ],
)
def test_what_no_rule_needs_raises_nothing(ruleset, harmless):
    assert raised(ruleset, harmless) == []


def test_nothing_is_lost_for_want_of_a_patient_a_finished_form_or_a_time_zone(ruleset):
    assert raised(ruleset, f.observation(subject=None)) == [("(no id)", "unreadable")]
    assert raised(ruleset, f.response({"temp": 39.0}, status="in-progress")) == [("A", "1")]
    assert raised(ruleset, f.response({"symptom_pain": 90}, who="C")) == [("C", "unreadable")]  # is C a man?
    evening = [f.observation(when="2026-03-03T02:00:00Z"), f.response({"wellbeing": 90})]
    assert ("A", "unreadable") in raised(ruleset, *evening, as_of=f.DAY)


def test_another_version_of_a_form_does_not_explain_an_answer(ruleset):
    def answered(version):
        said = {"nausea": {"valueCoding": {"code": "a0"}}}
        form = f.questionnaire(f.nausea_form()["item"][0] | {"linkId": "nausea"}, version="1")
        return raised(ruleset, form, f.response(said, questionnaire=f"{f.FORM}|{version}"))

    assert (answered("1"), answered("2")) == ([], [("A", "unreadable")])


def test_a_value_from_some_day_long_ago_does_not_flag_today(ruleset):
    alerts = ruleset.score(fhir=[f.patient(), f.observation(when="2019"), f.observation(37)]).alerts
    assert alerts["date"].tolist() == ["2019-12-31"]


def test_who_is_expected_to_write_a_diary(ruleset):
    others = [f.patient("dead", deceasedBoolean=True), f.observation(4, "10*9/L", f.NEUTROPHILS, who="only-blood")]
    alerts = raised(ruleset, f.response({"unknown_item": 1}), *others, as_of=f.DAY)
    assert [who for who, rules in alerts if rules == "silence"] == ["B"]
    diary = [{"patient_id": "only-blood", "date": "2026-01-01", "temp": 37}]
    assert ("only-blood", "silence") in raised(ruleset, *others, diary=diary, as_of=f.DAY)


def test_an_observation_may_give_what_the_study_had_in_its_patients_file(ruleset):
    def born(year, when):
        return f.observation(code={"text": "Birth year"}, valueQuantity=None, valueInteger=year, who="C", when=when)

    sex = f.observation(code={"text": "Sex"}, valueQuantity=None, valueString="male", who="C")
    pain = f.response({"symptom_pain": 90}, who="C")
    assert raised(ruleset, sex, born(1940, "2026-02-01"), born(1980, "2026-01-01"), pain) == [("C", "6")]
    assert raised(ruleset, f.patient("C", gender=None, birthDate=None), sex, born(1940, f.DAY), pain) == [("C", "6")]


def test_from_fhir_to_a_release_and_back_by_command(tmp_path):
    resources = [f.nausea_form()]
    for who in "ABCDEFGH":
        resources += [f.patient(who), f.encounter(start=day(9), who=who)]
        for n in range(10):
            named = {"code": f.concept(f.TEMPERATURE, display="Body temperature")}
            resources.append(f.observation(39 if n > 7 else 37, who=who, when=day(n), **named))
            resources.append(f.response({"2.1": {"valueCoding": {"code": f"a{n // 3}"}}}, who, day(n)))
    (export := tmp_path / "export").mkdir()
    (export / "all.ndjson").write_bytes(f.ndjson(resources))
    listed = workbench("init", "--fhir", export, cwd=tmp_path, check=True)
    listed = listed.stdout + "".join(path.read_text(encoding="utf-8") for path in tmp_path.glob("*.toml"))
    assert all(part in listed for part in (f.TEMPERATURE, "Body temperature", "Cel"))
    study = Study(tmp_path / "study.db", reviewer="first")
    said = workbench("import", study.path, "--fhir", export, check=True)
    assert "80 Observation" in said.stdout + said.stderr
    study.add('body_temperature >= 38 and items_n_1 >= "Severe"', "emergency")
    study.release()
    study.export(release := tmp_path / "release.json")
    # No Questionnaire comes with today's answers.
    today = f.bundle(f.observation(102.6, "[degF]"), f.response({"2.1": {"valueCoding": {"display": "Severe"}}}))
    (tmp_path / "today.json").write_text(json.dumps(today))
    command = ["alert", release, "--fhir", tmp_path / "today.json", "--ledger", tmp_path / "ledger.db"]
    rows = pd.read_csv(io.StringIO(workbench(*command, check=True).stdout))
    assert rows[["patient_id", "date", "action"]].to_numpy().tolist() == [["A", f.DAY, "emergency"]]
    written = json.loads(workbench(*command[:-1], tmp_path / "other.db", "--format", "fhir", check=True).stdout)
    assert [entry["resource"]["id"] for entry in written["entry"]] == rows["alert_id"].tolist()


@pytest.fixture(scope="module")
def alerts(ruleset):
    diary = [
        {"patient_id": "A", "date": f.DAY, "temp": 39},
        {"patient_id": "not a FHIR id", "date": f.DAY, "note": "breathless\x0b\u00a0<b>"},
        {"patient_id": "B", "date": f.DAY, "temp": "hot\x01"},
    ]
    people = [{"patient_id": who, "sex": "male", "birth_year": 1960} for who in ("A", "B", "C", "not a FHIR id")]
    return ruleset.score(diary, people, as_of=f.DAY).alerts


def test_alerts_as_fhir_say_who_what_and_how_urgent(ruleset, alerts):
    first, *others = bundle(alerts, ruleset.release)["entry"]
    request, id_ = first["resource"], alert_id("A", f.DAY, "emergency", "1")
    assert first["request"] == {"method": "PUT", "url": f"CommunicationRequest/{id_}"} and request["id"] == id_
    assert (request["subject"], request["priority"]) == ({"reference": "Patient/A"}, "stat")
    assert "39" in request["payload"][1]["contentString"] and request["reasonCode"][0]["text"].startswith("Rule 1")
    assert len(others) == len(alerts) - 1 and {entry["resource"]["priority"] for entry in others} == {"urgent"}
    [corrected] = bundle(alerts.assign(alert_id=id_), ruleset.release)["entry"]
    assert corrected["resource"]["subject"]["identifier"] == {"value": "not a FHIR id"}


def test_what_is_written_passes_independent_validators(ruleset, alerts, needs):
    ours = [bundle(table, ruleset.release) for table in (alerts, alerts[:0], alerts.assign(date="", cause="Sepsis"))]
    ours.append(f.bundle(f.observation(), f.response({"pain": 1}), f.administration(), f.encounter(), f.nausea_form()))
    spoilt = [
        ours[0]["entry"][0]["resource"] | fault for fault in ({"status": "sent"}, {"occurrenceDateTime": "today"})
    ]
    faults = f.faults_by_validator(needs, ours + spoilt)
    assert faults[: len(ours)] == [[]] * len(ours) and all(faults[len(ours) :])
