"""Made-up FHIR resources, and a release that reads them."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

from tests.studies import small_files
from workbench import Study

LOINC, RXNORM = "http://loinc.org", "http://www.nlm.nih.gov/research/umls/rxnorm"
TEMPERATURE, NEUTROPHILS, DOCETAXEL = f"{LOINC}|8310-5", f"{LOINC}|751-8", f"{RXNORM}|72962"
FORM = "https://clinic.example/Questionnaire/diary"
LEVELS = ["None", "Mild", "Moderate", "Severe"]
DAY = "2026-03-02"
COLUMNS = {
    "temp": {"code": TEMPERATURE, "unit": "Cel", "worse": "higher", "plausible": [30, 45], "missing": [999]},
    "neutrophils": {"code": NEUTROPHILS, "unit": "10*9/L", "worse": "lower"},
    "drug_chemo": {"code": DOCETAXEL},
    "nausea": {"code": "https://clinic.example/items|n-1", "levels": LEVELS},
}
RULES = {
    "temp >= 38": "emergency",
    "neutrophils <= 0.5": "visit",
    'nausea >= "Moderate" and days_since(drug_chemo > 0, 7) <= 3': "call",
    'note has "breathless"': "visit",
    "change(wellbeing, 3) <= -30": "monitor",
    'sex = "male" and birth_year < 1950 and symptom_pain > 50': "call",
}


def released(folder, **settings):
    """A study made from tables, whose measures have codes. Gives the path of its release."""
    diary, visits, people = small_files()
    random = np.random.default_rng(0)
    diary = diary.assign(temp=np.round(random.normal(37, 0.4, len(diary)), 1), nausea=random.choice(LEVELS, len(diary)))
    some_days = diary[["patient_id", "date"]][::7]
    events = {"labs": some_days.assign(neutrophils=np.round(random.uniform(0.2, 6, len(some_days)), 1))}
    events["treatments"] = some_days.assign(drug_chemo=1)
    study = Study(folder / "coded.db", reviewer="first")
    settings = {"knowledge": {"columns": COLUMNS}} | settings
    study.import_diary(diary, visits, people, settings=settings, events=events, test_share=0)
    for rule, action in RULES.items():
        study.add(rule, action)
    study.release()
    study.export(folder / "release.json")
    return folder / "release.json"


def coding(token, **more):
    system, _, code = token.rpartition("|")
    return {"system": system, "code": code} | more


def concept(token, **more):
    return {"coding": [coding(token, **more)]}


def quantity(value, code, **more):
    return {"value": value, "system": "http://unitsofmeasure.org", "code": code} | more


def scored(score):
    return {"extension": [{"url": "http://hl7.org/fhir/StructureDefinition/ordinalValue", "valueDecimal": score}]}


def about(kind, who, status, **fields):
    resource = {"resourceType": kind, "status": status, "subject": {"reference": f"Patient/{who}"}} | fields
    return {name: value for name, value in resource.items() if value is not None}


def patient(who="A", **fields):
    return {"resourceType": "Patient", "id": who, "gender": "female", "birthDate": "1960-05-01"} | fields


def observation(value=39.0, unit="Cel", token=TEMPERATURE, who="A", when=DAY, status="final", **fields):
    usual = {"code": concept(token), "effectiveDateTime": when, "valueQuantity": quantity(value, unit)}
    return about("Observation", who, status, **usual | fields)


def answer(value):
    if isinstance(value, dict):
        return value
    kind = {bool: "Boolean", int: "Integer", float: "Decimal", str: "String"}[type(value)]
    return {f"value{kind}": value}


def items(answers):
    return [{"linkId": link, "answer": [answer(value)]} for link, value in answers.items()]


def response(answers, who="A", when=DAY, status="completed", **fields):
    usual = {"questionnaire": FORM, "authored": when, "item": items(answers) or None}
    return about("QuestionnaireResponse", who, status, **usual | fields)


def questionnaire(*asked, **fields):
    return {
        "resourceType": "Questionnaire",
        "id": "diary",
        "url": FORM,
        "status": "active",
        "item": list(asked),
    } | fields


def nausea_form():
    """Its item is known only by its code, and its answers only by theirs."""
    options = [{"valueCoding": {"code": f"a{n}", "display": words}} | scored(n) for n, words in enumerate(LEVELS)]
    code = [coding(COLUMNS["nausea"]["code"])]
    return questionnaire({"linkId": "2.1", "type": "choice", "code": code, "answerOption": options})


def administration(who="A", when=DAY, status="completed", **fields):
    usual = {"medicationCodeableConcept": concept(DOCETAXEL, display="Docetaxel"), "effectiveDateTime": when}
    return about("MedicationAdministration", who, status, **usual | fields)


def encounter(kind="EMER", start=DAY, end=None, who="A", status="finished", **fields):
    period = {"start": start} | ({"end": end} if end else {})
    kind = {"system": "http://terminology.hl7.org/CodeSystem/v3-ActCode", "code": kind}
    return about("Encounter", who, status, period=period, **{"class": kind} | fields)


def bundle(*resources, **fields):
    entries = {"entry": [{"resource": resource} for resource in resources]} if resources else {}
    return {"resourceType": "Bundle", "type": "collection"} | entries | fields


def ndjson(resources):
    return "".join(json.dumps(resource) + "\n" for resource in resources).encode()


def faults_by_validator(needs, resources):
    """What two validators that others wrote find in each resource."""
    folder = needs(os.environ.get("WORKBENCH_TEST_VALIDATOR"), "Medplum's validator (see .ci/run)")
    ran = subprocess.run(
        ["node", Path(__file__).with_name("validate_fhir.cjs")],
        input=json.dumps(resources),
        env=os.environ | {"NODE_PATH": f"{folder}/node_modules"},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)
