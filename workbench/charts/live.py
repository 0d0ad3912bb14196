"""The monitor's charts: a figure by month, with a dashed line at what the release promised."""

from collections.abc import Sequence

import altair as alt

from rules.monitoring.report import Flag, Report, Watched
from workbench.charts.base import AMBER, INK, TEAL, Spec, filled, rows, specified


def of_watched(watched: Watched, flags: Sequence[Flag]) -> list[tuple[str, Spec]]:
    """Each with its caption. There is none of visits or verdicts where none were given."""
    promised, months = watched.promised, watched.months
    rates = {period.month: period.alerts_per_100_days for period in months}
    charts = [("Alerts per 100 patient-days", _by_month(rates, promised.alerts_per_100_days, flags))]
    if watched.total.visits is not None:
        warned = {period.month: _percent(period.visits_warned_ahead, period.visits) for period in months}
        promise = _percent(promised.visits_warned_ahead, promised.visits)
        charts.append(("Visits warned ahead, %", _by_month(warned, promise, [])))
    if watched.total.needed is not None:
        needed = {p.month: _percent(p.needed, (p.needed or 0) + (p.not_needed or 0)) for p in months}
        charts.append(("Alerts that nurses found needed, %", _by_month(needed, 100 * promised.precision, [])))
    return charts


def adherence(report: Report) -> tuple[str, Spec]:
    entries = {month.month: month.entries_per_100_days for month in report.adherence}
    flags = [flag for flag in report.flags if flag.kind == "adherence"]
    return "Diary entries per 100 patient-days", _by_month(entries, report.promised_entries_per_100_days, flags)


def _percent(part: int | None, whole: int | None) -> float | None:
    return 100 * (part or 0) / whole if whole else None


def _by_month(
    values: dict[str, float | None] | dict[str, float], promised: float | None, flags: Sequence[Flag]
) -> Spec:
    points = [
        {"month": month, "value": value, "flagged": any(flag.since[:7] <= month <= flag.until[:7] for flag in flags)}
        for month, value in values.items()
    ]
    return filled(_months(), rows=points, promise=[] if promised is None else [{"value": promised}])


@specified
def _months() -> alt.LayerChart | alt.FacetChart:
    month = alt.X("month:O", title=None, axis=alt.Axis(labelAngle=-45, labelOverlap=True))
    value = alt.Y("value:Q", title=None, axis=alt.Axis(tickCount=4))
    tooltip = [alt.Tooltip("month:O", title="Month"), alt.Tooltip("value:Q", title="Value", format=".3~r")]
    line = rows().mark_line(color=TEAL).encode(month, value)
    points = (
        rows()
        .mark_point(filled=True, opacity=1)
        .encode(
            month,
            value,
            color=alt.condition("datum.flagged", alt.value(AMBER), alt.value(TEAL)),
            shape=alt.condition("datum.flagged", alt.value("triangle-up"), alt.value("circle")),
            size=alt.condition("datum.flagged", alt.value(150), alt.value(50)),
            tooltip=tooltip,
        )
    )
    promise = rows("promise").mark_rule(color=INK, strokeDash=[4, 4]).encode(y="value:Q")
    return alt.layer(promise, line, points).properties(width=220, height=170)
