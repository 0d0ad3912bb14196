"""Figures as people read them, the same in commands, pages and documents."""

from collections.abc import Mapping
from typing import Any

FIGURES = {
    "tp": "Positive days caught",
    "fn": "Positive days missed",
    "fp": "False alarms",
    "tn": "Quiet days without alert",
    "cost": "Cost",
    "cost_never": "Cost of never alerting",
    "cost_share": "Cost, as a share of never alerting",
    "cost_any_severe_symptom": "Cost of “any severe symptom”",
    "cost_share_of_any_severe_symptom": "Cost, as a share of “any severe symptom”",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "balanced_accuracy": "Balanced accuracy",
    "mcc": "MCC",
    "visits_caught": "Share of visits caught",
    "visits_caught_ahead": "Share caught at least a day ahead",
    "lead_days": "Mean lead time, in days",
    "alerts_per_100_days": "Alerts per 100 patient-days",
    "alerts_per_true_alert": "Alerts per true one",
    "auc": "Area under the ROC curve",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
}
COMPARISONS = {
    "knowledge": "Does the experts' knowledge help?",
    "models": "What do readable rules cost?",
    "integrations": "Rules and a model, joined",
    "less_data": "With less training data",
}


def number(value: float | None) -> str:
    if value is None:
        return "n/a"
    if abs(value) >= 100 or value % 1 == 0:
        return f"{value + 0:,.0f}"
    return (
        f"{value:.1f}"
        if abs(value) >= 10
        else f"{value:.2f}"
        if abs(value) >= 0.1 and not 0.99 < value < 1
        else f"{value:.3f}"
    )


def interval(estimate: Mapping[str, Any] | None) -> str:
    if not estimate or estimate["low"] is None:
        return number(estimate["value"] if estimate else None)
    return "{} ({} to {})".format(*(number(estimate[key]) for key in ("value", "low", "high")))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def action_words(action: str) -> str:
    return action.replace("-", " ").capitalize()


def comparison_table(rows: list[dict[str, Any]], joined: bool) -> list[dict[str, str]]:
    """One section of a comparison. `p` is that of the cost, against the section's reference."""
    return [
        {
            "Method": row["name"],
            "Cost share": interval(row["figures"]["cost_share"]),
            "p": number(row["p_values"].get("cost_share")) if row["against"] else "reference",
        }
        | {FIGURES[key]: number(row["figures"][key]["value"]) for key in ("sensitivity", "precision", "mcc")}
        | {key.capitalize(): number(row["figures"][key]["value"]) for key in ("adherence", "withheld") if joined}
        for row in rows
    ]
