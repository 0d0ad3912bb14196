"""The charts of the report. Each is about one subject, such as the approved rules on the test patients."""

from typing import Any

import altair as alt

from workbench.charts.base import GREY, INK, TEAL, Spec, filled, rows, specified

_SIZE = {"width": 210, "height": 190}
_UNIT = alt.Scale(domain=[0, 1])


def roc(subject: dict[str, Any]) -> Spec:
    points = [{"x": point["fallout"], **point["recall"]} for point in subject["curve"]]
    return filled(
        _curve("1 - specificity", "Sensitivity", "linear"),
        rows=_ordered(points),
        guide=_ordered([{"x": 0, "value": 0}, {"x": 1, "value": 1}]),
    )


def precision_recall(subject: dict[str, Any]) -> Spec:
    points = [{"x": point["recall"]["value"], **point["precision"]} for point in subject["curve"][1:]]
    chance = [{"x": x, "value": points[-1]["value"]} for x in (0, 1)]
    return filled(
        _curve("Sensitivity", "Precision", "step-before"),
        rows=_ordered([points[0] | {"x": 0}, *points]),
        guide=_ordered(chance),
    )


def calibration(subject: dict[str, Any]) -> Spec:
    points = [{"x": point["predicted"], **point["observed"]} for point in subject["calibration"]]
    return filled(_calibration(), rows=points, guide=[{"x": 0, "value": 0}, {"x": 1, "value": 1}])


def net_benefit(subject: dict[str, Any], unit: str) -> Spec:
    top = max(100 * subject["positive_days"] / max(subject["days"], 1), 0.1)
    points = [{"x": d["threshold"], **{k: 100 * v for k, v in d["net_benefit"].items()}} for d in subject["decisions"]]
    of_all = [{"x": d["threshold"], "value": 100 * d["net_benefit_of_all"]} for d in subject["decisions"]]
    return filled(_decision(f"Net benefit per 100 {unit}s", -top / 4, top), rows=points, guide=of_all)


def avoided(subject: dict[str, Any], unit: str) -> Spec:
    points = [{"x": d["threshold"], **d["avoided_per_100"]} for d in subject["decisions"]]
    return filled(_decision(f"Alerts avoided per 100 {unit}s", -10, 100), rows=points, guide=[])


def lead_time(subject: dict[str, Any]) -> Spec:
    labels = ["missed", *map(str, range(len(subject["lead"]) - 1))]
    return filled(
        _lead_time(), rows=[{"lead": label, "visits": n} for label, n in zip(labels, subject["lead"], strict=True)]
    )


def importance(columns: list[dict[str, Any]], unit: str) -> Spec:
    return filled(_importance(unit), rows=[{"column": each["column"], **each["importance"]} for each in columns])


def _ordered(points: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [point | {"order": place} for place, point in enumerate(points)]


def _banded(x: alt.X, y: alt.Y, steps: Any, *order: Any) -> Any:
    return alt.layer(
        rows()
        .mark_area(color=TEAL, opacity=0.18, interpolate=steps, clip=True)
        .encode(x, alt.Y("low:Q"), alt.Y2("high:Q")),
        rows("guide").mark_line(color=GREY, strokeDash=[4, 3], clip=True).encode(x, y),
        rows().mark_line(color=TEAL, interpolate=steps, clip=True).encode(x, y, *order),
    ).properties(**_SIZE)


@specified
def _curve(x_title: str, y_title: str, steps: str) -> Any:
    return _banded(
        alt.X("x:Q", title=x_title, scale=_UNIT),
        alt.Y("value:Q", title=y_title, scale=_UNIT),
        steps,
        alt.Order("order:Q"),
    )


@specified
def _decision(title: str, low: float, high: float) -> Any:
    x = alt.X("x:Q", title="Risk at which one would act", axis=alt.Axis(format="%"))
    return _banded(x, alt.Y("value:Q", title=title, scale=alt.Scale(domain=[low, high])), "linear")


@specified
def _calibration() -> Any:
    x, y = (alt.X("x:Q", title="Predicted risk", scale=_UNIT), alt.Y("value:Q", title="Observed share", scale=_UNIT))
    return alt.layer(
        rows("guide").mark_line(color=GREY, strokeDash=[4, 3]).encode(x, y),
        rows().mark_rule(color=TEAL).encode(x, alt.Y("low:Q"), alt.Y2("high:Q")),
        rows().mark_point(color=TEAL, filled=True, size=60, opacity=1).encode(x, y),
    ).properties(**_SIZE)


@specified
def _lead_time() -> Any:
    x = alt.X("lead:N", sort=None, title="Days of warning", axis=alt.Axis(labelAngle=0, labelOverlap=True))
    base = rows().encode(x, alt.Y("visits:Q", title="Visits", axis=alt.Axis(tickMinStep=1)))
    return alt.layer(base.mark_bar(color=TEAL), base.mark_text(dy=-7, color=INK).encode(text="visits:Q")).properties(
        **_SIZE
    )


@specified
def _importance(unit: str) -> Any:
    base = rows().encode(alt.Y("column:N", sort=None, title=None))
    x = alt.X("value:Q", title=f"Rise in log loss per 1,000 {unit}s when shuffled")
    return alt.layer(
        base.mark_point(color=TEAL, filled=True, size=60, opacity=1).encode(x),
        base.mark_rule(color=TEAL).encode(alt.X("low:Q"), alt.X2("high:Q")),
    ).properties(width=460, height=230)
