"""A cause's symptoms as flat rows that people edit: one for each symptom, and one for each of its properties."""

from typing import Any

from diaries.errors import Refusal
from rules.causes.base import Cause

Rows = list[dict[str, Any]]
_FINDING = ("condition", "frequency", "specificity")


def as_rows(cause: Cause) -> Rows:
    rows = []
    for symptom in cause.symptoms:
        rows.append({"symptom": symptom.name, "property": None} | symptom.model_dump(include=set(_FINDING)))
        for each in symptom.properties:
            rows.append({"symptom": symptom.name, "property": each.name} | each.model_dump(include=set(_FINDING)))
    return rows


def symptoms_of(rows: Rows) -> Rows:
    """The rows as `Cause.symptoms` takes them."""
    symptoms: dict[str, dict[str, Any]] = {}
    for row in sorted(rows, key=lambda row: bool(row["property"])):
        key, finding = row["symptom"].casefold(), {name: row[name] for name in _FINDING}
        if not row["property"]:
            if key in symptoms:
                raise Refusal(f"The symptom {row['symptom']} is there twice. Give one row a property, or delete it.")
            symptoms[key] = {"name": row["symptom"], **finding, "properties": []}
        elif key in symptoms:
            symptoms[key]["properties"].append({"name": row["property"], **finding})
        else:
            raise Refusal(f"The property {row['property']} needs a row for its symptom, {row['symptom']}.")
    return list(symptoms.values())
