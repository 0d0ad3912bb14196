"""The charts of the review room."""

from datetime import date
from typing import Any

import altair as alt

from workbench.charts.base import AMBER, GREY, INK, PALE, RED, TEAL, Spec, filled, rows, specified
from workbench.study.timeline import DAYS_AFTER, DAYS_BEFORE

_MOST_MEASURES = 12
_LABELS = 170  # pixels, fixed so that the timeline's two parts line up
_EVENTS = {
    "visits": ("Visit", "cross", RED),
    "alerts": ("Alert", "triangle-up", AMBER),
    "notes": ("Note", "square", GREY),
}


def timeline(case: dict[str, Any]) -> list[Spec]:
    """Wellbeing as a line, above a grid of events, symptoms and drugs."""

    def offset(day: str) -> int:
        return (date.fromisoformat(day) - date.fromisoformat(case["date"])).days

    span = tuple(map(offset, case["span"]))
    entries = [entry | {"day": offset(entry["date"])} for entry in case["entries"]]
    wellbeing = [entry for entry in entries if entry["role"] == "wellbeing" and entry["kind"] == "number"]
    numbers = [entry for entry in entries if entry["kind"] == "number" and entry["role"] != "wellbeing"]
    interest: dict[str, float] = {}
    for entry in numbers:
        nearness = bool(entry["value"]) / (1 + abs(entry["day"]))
        interest[entry["measure"]] = interest.get(entry["measure"], 0) + nearness + 1000 * entry["in_rule"]
    shown = sorted((name for name in interest if interest[name]), key=lambda name: -interest[name])[:_MOST_MEASURES]
    cells = [
        entry
        | {
            "order": 3 + shown.index(entry["measure"]) + 100 * (entry["role"] == "drug"),
            "text": _cell_text(entry),
            "shade": min(entry["value"] / 100, 1) if entry["role"] == "symptom" else 0.15 * bool(entry["value"]),
        }
        for entry in numbers
        if entry["measure"] in shown
    ]
    notes = [entry for entry in entries if entry["kind"] == "text"]
    events = [
        {"measure": _EVENTS[key][0], "order": order, "day": offset(day), "date": day, "value": "", "marked": False}
        for order, key in enumerate(("visits", "alerts"))
        for day in case[key]
    ] + [note | {"measure": "Note", "order": 2} for note in notes]
    blank = [{"day": day} for day in range(span[0], span[1] + 1) if day not in map(offset, case["entry_dates"])]
    height = 22 * len({each["measure"] for each in cells + events}) + 50
    grid = filled(_grid(*span), cells=cells, events=events, blank=blank) | {"height": height}
    return [filled(_wellbeing(*span), rows=wellbeing), grid] if wellbeing else [grid]


def _cell_text(entry: dict[str, Any]) -> str:
    if entry["yes_no"]:
        return "●" if entry["value"] else "·"
    return f"{entry['value']:.0f}" if abs(entry["value"]) >= 100 else f"{entry['value']:.3g}"


def _days(first: int, last: int, axis: Any) -> alt.X:
    return alt.X("day:O", scale=alt.Scale(domain=list(range(first, last + 1)), type="band"), axis=axis)


@specified
def _wellbeing(first: int, last: int) -> Any:
    axis = alt.Axis(
        title="Wellbeing",
        minExtent=_LABELS,
        maxExtent=_LABELS,
        titleAngle=0,
        titleAlign="right",
        titleX=-40,
        titleY=40,
        values=[0, 50, 100],
        titleColor=INK,
    )
    base = rows().encode(
        _days(first, last, None),
        alt.Y("value:Q", scale=alt.Scale(domain=[0, 100]), axis=axis),
        tooltip=["date:N", "value:Q"],
    )
    marked = base.transform_filter("datum.marked")
    return alt.layer(
        base.mark_line(color=TEAL, point=alt.OverlayMarkDef(color=TEAL, size=25)),
        marked.mark_point(color=INK, size=150, strokeWidth=2, shape="square", opacity=1),
        marked.mark_text(dy=-14, fontWeight="bold").encode(text="value:Q"),
    ).properties(height=100)


@specified
def _grid(first: int, last: int) -> Any:
    x = _days(
        first,
        last,
        alt.Axis(
            title="Days before and after. Grey columns have no diary entry.",
            labelAngle=0,
            labelFontSize=11,
            ticks=False,
            labelOverlap=True,
        ),
    )
    axis = alt.Axis(
        title=None,
        minExtent=_LABELS,
        maxExtent=_LABELS,
        labelLimit=_LABELS - 10,
        ticks=False,
        domain=False,
        labelPadding=6,
    )
    y = alt.Y("measure:N", sort=alt.EncodingSortField("order", "min"), axis=axis)
    cells, events = (
        rows(name).encode(x, y, tooltip=["date:N", "measure:N", "value:N"]) for name in ("cells", "events")
    )
    names, shapes, colours = map(list, zip(*_EVENTS.values(), strict=True))
    box: dict[str, Any] = {"fill": None, "stroke": INK, "strokeWidth": 2}
    return alt.layer(
        rows("blank").mark_rect(color=PALE, opacity=0.7).encode(x),
        cells.mark_rect(stroke="white").encode(
            alt.Fill("shade:Q", scale=alt.Scale(domain=[0, 1], range=["#f2f8f8", "#4fb3b8"]), legend=None)
        ),
        cells.transform_filter("datum.marked").mark_rect(**box),
        events.transform_filter("datum.marked").mark_rect(**box),
        cells.mark_text(fontSize=10, color=INK).encode(text="text:N"),
        events.mark_point(filled=True, size=110, opacity=1).encode(
            alt.Shape("measure:N", scale=alt.Scale(domain=names, range=shapes), legend=None),
            alt.Color("measure:N", scale=alt.Scale(domain=names, range=colours), legend=None),
        ),
    )


def threshold_curve(curve: list[dict[str, float]], chosen: float) -> Spec:
    return filled(_threshold_curve(), rows=[point | {"chosen": point["threshold"] == chosen} for point in curve])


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


def round_costs(rounds: list[dict[str, Any]]) -> Spec:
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


def cause_bars(causes: list[dict[str, Any]]) -> Spec:
    labelled = [cause | {"text": f"{cause['probability']:.0%}, {cause['band']}"} for cause in causes[:10]]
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
    for spec in (_wellbeing, _grid):
        spec(-DAYS_BEFORE, DAYS_AFTER)
