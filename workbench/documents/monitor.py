"""The monitor's report in words and tables, the same in the terminal, on the Live page and in its HTML page."""

lazy import vl_convert
lazy from markupsafe import Markup

from rules.monitoring.report import Period, Report, Shadow, Watched
from workbench.wording import action_words, counted
lazy from workbench.charts import live as charts
lazy from workbench.documents.pages import rendered

Table = tuple[list[str], list[list[str]]]  # header, rows
RULES_ALONE = (
    "A single rule's visits count every day on which it held, even one that the cooldown muted. "
    "So it can show more of them than all rules together."
)


def summary(report: Report) -> str:
    flags = counted(len(report.flags), "flag") if report.flags else "no flag"
    patients = counted(report.patients, "patient")
    return f"Release {report.release} on {patients}, from {report.first_day} to {report.last_day}: {flags}."


def by_month(watched: Watched) -> Table:
    """The promise comes first. Columns for visits, verdicts and unreadable days are there only if there are some."""
    promised, total = watched.promised, watched.total
    promise = {
        "Month": f"Promised ({promised.patients} patients)",
        "Per 100 patient-days": f"{promised.alerts_per_100_days:.2f}",
        "Visits warned ahead": _share(promised.visits_warned_ahead, promised.visits),
        "Warned at all": _share(promised.visits_warned, promised.visits),
        "Found needed": f"{promised.precision:.0%} before a visit",
    }
    header = [name for name in _cells(total) if total.unreadable or name != "Unreadable days"]
    rows = [promise, *map(_cells, [*watched.months, total])]
    return header, [[row.get(name, "") for name in header] for row in rows]


def shadow_words(shadow: Shadow) -> list[str]:
    sentences = [
        f"Release {shadow.release}, in shadow, alerts on {counted(shadow.shadow_alerts, 'patient-day')}, and the live "
        f"release on {shadow.live_alerts:,}. They agree on {shadow.same:,}; {shadow.gained:,} would be gained and "
        f"{shadow.lost:,} lost."
    ]
    if shadow.visits_gained is not None:
        sentences.append(f"Visits warned of: {shadow.visits_gained:,} gained and {shadow.visits_lost:,} lost.")
    return sentences


def shadow_table(shadow: Shadow) -> Table:
    rows = [
        [action_words(change.live or "no alert"), action_words(change.shadow or "no alert"), f"{change.days:,}"]
        for change in shadow.changes
    ]
    return ["Live", "In shadow", "Patient-days"], rows


def page(report: Report) -> str:
    """Its charts are drawn as SVG, so it needs no script and no network."""

    def drawn(spec: dict[str, object]) -> Markup:
        return Markup(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))  # Vega escapes the text that it draws

    words = {each.__name__: each for each in (summary, by_month, shadow_words, shadow_table)}
    return rendered("monitor.html", report=report, charts=charts, drawn=drawn, rules_alone=RULES_ALONE, **words)


def _cells(period: Period) -> dict[str, str]:
    cells = {
        "Month": period.month or "All",
        "Alerts": f"{period.alerts:,}",
        "Per 100 patient-days": f"{period.alerts_per_100_days:.2f}",
        "Unreadable days": f"{period.unreadable:,}",
    }
    if period.visits is not None:
        cells["Visits warned ahead"] = _share(period.visits_warned_ahead or 0, period.visits)
        cells["Warned at all"] = _share(period.visits_warned or 0, period.visits)
    if period.needed is not None:
        cells["Found needed"] = _share(period.needed, period.needed + (period.not_needed or 0))
    return cells


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.0%})" if whole else "none"
