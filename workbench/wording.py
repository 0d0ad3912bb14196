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
    if abs(value) >= 10:
        return f"{value:.1f}"
    return f"{value:.3f}" if abs(value) < 0.1 or 0.99 < value < 1 else f"{value:.2f}"


def interval(estimate: Mapping[str, Any] | None) -> str:
    if not estimate or estimate["low"] is None:
        return number(estimate["value"] if estimate else None)
    return "{} ({} to {})".format(*(number(estimate[key]) for key in ("value", "low", "high")))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def action_words(action: str) -> str:
    return sentence_case(action.replace("-", " "))


def sentence_case(words: str) -> str:
    """Only the first letter changes, so that "call GP" keeps its capitals."""
    return words[:1].upper() + words[1:]


def headline(figures: Mapping[str, Any], dated: bool = True) -> str:
    """A set's worth in one sentence, from `Assessment.as_dict` or a release's figures."""
    if not dated:
        caught = f"{figures['visits']:,} of {counted(figures['visits_total'], 'positive row')}"
        return f"Catches {caught}, with {counted(figures['fp'], 'false alarm')}."
    ahead = f"Warns ahead of {figures['visits_ahead']:,} of {counted(figures['visits_total'], 'visit')}"
    if same_day := figures["visits"] - figures["visits_ahead"]:
        ahead += f", and of {same_day:,} more on the day"
    return f"{ahead}, for {number(figures['alerts_per_100_days'])} alerts per 100 patient-days."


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
