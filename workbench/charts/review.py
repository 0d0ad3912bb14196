"""The charts of the review room."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt

from workbench.charts.base import AMBER, GREY, INK, TEAL, Spec, filled, rows, specified


def threshold_curve(curve: Sequence[Mapping[str, Any]], chosen: float) -> Spec:
    return filled(_threshold_curve(), rows=[{**point, "chosen": point["threshold"] == chosen} for point in curve])


@specified
def _threshold_curve() -> Any:
    base = rows().encode(
        alt.X("threshold:Q", title="Threshold", scale=alt.Scale(zero=False, padding=20)),
        alt.Y("cost:Q", title="Cost (lower is better)", scale=alt.Scale(zero=False, padding=25)),
        tooltip=["threshold:Q", "cost:Q", "caught:Q", alt.Tooltip("false_alarms:Q", title="false alarms")],
    )
    chosen = base.transform_filter("datum.chosen")
    return alt.layer(
        base.mark_line(color=TEAL, point=alt.OverlayMarkDef(color=TEAL)),
        chosen.mark_point(color=AMBER, size=200, shape="diamond", filled=True, opacity=1),
        chosen.mark_text(text="now", dy=-16, color=INK),
    ).properties(height=220)


_ROUND_COSTS = {
    "cost_never": "Never alerting",
    "cost_approved": "Approved rules",
    "cost_with_proposals": "With proposals",
}


def round_costs(rounds: Sequence[Mapping[str, Any]]) -> Spec:
    points = [
        {"round": each["round"], "cost": each[key], "what": what}
        for each in rounds
        for key, what in _ROUND_COSTS.items()
    ]
    return filled(_round_costs(), rows=points)


@specified
def _round_costs() -> Any:
    names = list(_ROUND_COSTS.values())
    base = rows().encode(
        alt.X("round:O", title="Round", axis=alt.Axis(labelAngle=0, labelOverlap=True)),
        alt.Y("cost:Q", title="Cost (lower is better)"),
        alt.Color("what:N", scale=alt.Scale(domain=names, range=[GREY, TEAL, AMBER])),
        tooltip=["round:O", "what:N", "cost:Q"],
    )
    shape = alt.Shape("what:N", scale=alt.Scale(domain=names, range=["square", "circle", "triangle-down"]))
    return alt.layer(base.mark_line(), base.mark_point(filled=True, size=110, opacity=1).encode(shape)).properties(
        height=280
    )


def cause_bars(causes: Sequence[Mapping[str, Any]]) -> Spec:
    labelled = [{**cause, "text": f"{cause['probability']:.0%}, {cause['band']}"} for cause in causes[:10]]
    return filled(_cause_bars(), rows=labelled) | {"height": 28 * len(labelled) + 30}


@specified
def _cause_bars() -> Any:
    x = alt.X("probability:Q", scale=alt.Scale(domain=[0, 1.5]), axis=None)
    base = rows().encode(x, alt.Y("cause:N", sort=None, title=None, axis=alt.Axis(ticks=False, labelPadding=6)))
    return alt.layer(
        base.mark_bar(color=TEAL), base.mark_text(align="left", dx=5, color=INK, fontSize=12).encode(text="text:N")
    )


def adherence(shares: list[float]) -> Spec:
    tenths = [min(int(share * 10), 9) for share in shares]
    return filled(_adherence(), rows=[{"share": 10 * tenth, "patients": tenths.count(tenth)} for tenth in range(10)])


@specified
def _adherence() -> Any:
    x = alt.X(
        "share:N",
        sort=None,
        title="Days with an entry, from this percentage",
        axis=alt.Axis(labelAngle=0, labelOverlap=True),
    )
    return (
        rows()
        .mark_bar(color=TEAL)
        .encode(x, alt.Y("patients:Q", title="Patients"), tooltip=["patients:Q"])
        .properties(height=200)
    )


def warm_up() -> None:
    for spec in (_threshold_curve, _round_costs, _cause_bars, _adherence):
        spec()
