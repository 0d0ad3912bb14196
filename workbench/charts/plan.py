"""Visits warned against alerts a day: the curve of what budgets buy, and where the sets in hand stand."""

from collections.abc import Mapping
from typing import Any

import altair as alt

from workbench.charts.base import AMBER, GREY, INK, RED, TEAL, Spec, filled, rows, specified
from workbench.plan_wording import alerts_a_day, warned_ahead
from workbench.wording import counted

PICK = "pick"
_TICKS = [0, *(step * 10**power for power in range(7) for step in (1, 2, 3, 5))]
_CURVE, _APPROVED, _PROTOCOL = "Best for a budget, on patients left out", "Approved set", "Protocol"


def trade_off(outlook: Mapping[str, Any], picked: float | None = None) -> Spec:
    """`picked` is the budget of a point to ring."""
    patients, proposal = outlook["approved"]["burden"]["patients"], outlook["proposal"]
    curve = [_point(point, _CURVE, "") | {"budget": point["budget"]} for point in outlook["curve"]]
    # Without an alert it sits in the corner, where its name would cover the axis.
    marks = [_point(outlook["approved"], _APPROVED, _APPROVED if outlook["approved"]["counts"]["alerts"] else "")]
    marks += [_point(each["protocol"], _PROTOCOL, each["name"]) for each in outlook["protocols"]]
    budget = [{"alerts": proposal["budget_per_100_days"] * patients / 100, "name": "Budget"}] if proposal else []
    title = f"Alerts a day, for {counted(patients, 'patient')}"
    ring = [point for point in curve if point["budget"] == picked]
    return filled(_trade_off(title), rows=curve, marks=marks, budget=budget, ring=ring, span=[{"alerts": 1}])


def _point(worth: Mapping[str, Any], kind: str, name: str) -> dict[str, Any]:
    about = {"kind": kind, "name": name, "alerts": alerts_a_day(worth), "visits": warned_ahead(worth)}
    return about | worth["figures"]["visits_caught_ahead"]


@specified
def _trade_off(x_title: str) -> Any:
    # A root scale keeps small budgets apart beside a protocol that alerts ten times as often.
    x = alt.X(
        "alerts:Q",
        title=x_title,
        scale=alt.Scale(type="sqrt", zero=True),
        axis=alt.Axis(values=_TICKS, format=",d", labelOverlap="greedy"),
    )
    y = alt.Y("value:Q", title="Visits warned ahead", scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%"))
    kinds = [_CURVE, _APPROVED, _PROTOCOL]
    legend = alt.Legend(columnPadding=36, columns=alt.ExprRef("width < 480 ? 1 : 3"))
    colour = alt.Color("kind:N", scale=alt.Scale(domain=kinds, range=[TEAL, INK, AMBER]), legend=legend)
    shape = alt.Shape("kind:N", scale=alt.Scale(domain=kinds, range=["circle", "diamond", "square"]))
    tips = [alt.Tooltip("visits:N", title="Warned ahead"), alt.Tooltip("alerts:Q", title="Alerts a day", format=".1f")]
    names = rows("marks").encode(x, text="name:N")
    pick = alt.selection_point(name=PICK, fields=["budget"], toggle=False)
    return alt.layer(
        rows("span").mark_rule(opacity=0).encode(x),  # so that the axis has a length before anything alerts
        rows().mark_area(color=TEAL, opacity=0.13).encode(x, alt.Y("low:Q"), alt.Y2("high:Q")),
        rows().mark_line(color=TEAL).encode(x, y),
        rows("budget").mark_rule(color=RED, strokeDash=[5, 4], strokeWidth=1.5).encode(x),
        rows("budget").mark_text(color=RED, align="left", dx=5, y=8, fontSize=12).encode(x, text="name:N"),
        rows("marks").mark_rule(color=GREY).encode(x, alt.Y("low:Q"), alt.Y2("high:Q")),
        rows("marks").mark_point(filled=True, size=170, opacity=1).encode(x, y, colour, shape, tooltip=tips),
        # Names stand at opposite ends of the intervals, since the approved set is often close to a protocol.
        names.transform_filter(alt.datum.kind == _APPROVED).mark_text(color=INK, dy=-8, fontSize=12).encode(y="high:Q"),
        names.transform_filter(alt.datum.kind == _PROTOCOL)
        .mark_text(color=AMBER, dy=10, fontSize=12)
        .encode(y="low:Q"),
        rows("ring").mark_point(color=TEAL, size=420, strokeWidth=2).encode(x, y),
        # The clear stroke makes a point large enough for a finger.
        rows()
        .mark_point(filled=True, size=90, opacity=1, stroke="transparent", strokeWidth=18, cursor="pointer")
        .encode(x, y, colour, shape, tooltip=tips)
        .add_params(pick),
    ).properties(width=760, height=400)
