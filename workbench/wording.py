"""Figures as people read them, the same in commands, pages and documents."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

FIGURES = {
    "visits_caught_ahead": "Share of visits warned ahead",
    "visits_caught": "Share warned ahead or on the day",
    "lead_days": "Mean lead time, in days",
    "alerts_per_100_days": "Alerts per 100 patient-days",
    "alerts_per_true_alert": "Alerts per true one",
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
    "auc": "Area under the ROC curve",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
}
_OF_VISITS = ("visits_caught_ahead", "visits_caught", "lead_days")
_OF_A_TABLE = {
    "alerts_per_100_days": "Alerts per 100 rows",
    "tp": "Positive rows caught",
    "fn": "Positive rows missed",
    "tn": "Negative rows without alert",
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


def interval(estimate: Mapping[str, Any] | None, signed: bool = False) -> str:
    def written(value: float) -> str:
        return f"+{number(value)}" if signed and value > 0 else number(value)

    return _with_ends(estimate, written)


def percent(estimate: Mapping[str, Any] | None, signed: bool = False) -> str:
    """A share with its interval."""

    def written(share: float) -> str:
        whole = round(100 * share)
        return f"{whole:+}%" if signed and whole else f"{whole}%"

    return _with_ends(estimate, written)


def _with_ends(estimate: Mapping[str, Any] | None, written: Callable[[float], str]) -> str:
    if not estimate or estimate["value"] is None:
        return "n/a"
    if estimate["low"] is None:
        return written(estimate["value"])
    return "{} ({} to {})".format(*(written(estimate[key]) for key in ("value", "low", "high")))


def figure_names(dated: bool) -> dict[str, str]:
    """A plain table has rows, and neither visits nor days."""
    return FIGURES if dated else {key: name for key, name in (FIGURES | _OF_A_TABLE).items() if key not in _OF_VISITS}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def action_words(action: str) -> str:
    return sentence_case(action.replace("-", " "))


def sentence_case(words: str) -> str:
    """Only the first letter changes, so that "call GP" keeps its capitals."""
    return words[:1].upper() + words[1:]


def milder_words(milder: Mapping[str, Any], dated: bool = True) -> str:
    caught = counted(milder["visits"], "visit" if dated else "positive row")
    return (
        f"The milder action, {action_words(milder['action'])} from a total of {milder['cutoff']}, "
        f"adds {caught} and {counted(milder['false_alarms'], 'false alarm')} to these figures."
    )


def whole_set_costs_more(counts: Mapping[str, Any]) -> str:
    """Why never alerting costs more for the approved set than for one rule. Empty if it does not."""
    if not counts["visits_without_entry"]:
        return ""
    return (
        f"One rule's cost leaves out {counted(counts['visits_without_entry'], 'visit')} with no entry in time, which "
        f"no rule could catch. The set's figures count them: never alerting then costs {number(counts['baseline'])}."
    )


def headline(figures: Mapping[str, Any], dated: bool = True) -> str:
    """A set's worth in one sentence, from `Assessment.as_dict` or a release's figures."""
    if not dated:
        caught = f"{figures['visits']:,} of {counted(figures['visits_total'], 'positive row')}"
        return f"Catches {caught}, with {counted(figures['fp'], 'false alarm')}."
    ahead = f"Warns ahead of {figures['visits_ahead']:,} of {counted(figures['visits_total'], 'visit')}"
    if same_day := figures["visits"] - figures["visits_ahead"]:
        ahead += f", and of {same_day:,} more on the day"
    if "alerts_per_100_days" not in figures:  # a release of format 1
        return f"{ahead}."
    return f"{ahead}, for {number(figures['alerts_per_100_days'])} alerts per 100 patient-days."


def comparison_tables(found: Mapping[str, Any]) -> dict[str, list[dict[str, str]]]:
    """The sections that have rows, by their titles."""
    return {
        title: comparison_table(found[key], joined=key in ("integrations", "less_data"))
        for key, title in COMPARISONS.items()
        if found[key]
    }


def comparison_table(rows: Sequence[Mapping[str, Any]], joined: bool) -> list[dict[str, str]]:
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
