"""The monitor's report in words and tables, the same in the terminal, on the Live page and in its HTML page."""

from rules.monitoring.report import Period, Report, Shadow, Watched
from workbench.wording import action_words, counted

Table = tuple[list[str], list[list[str]]]  # header, rows


def summary(report: Report) -> str:
    flags = counted(len(report.flags), "flag") if report.flags else "no flag"
    patients = counted(report.patients, "patient")
    return f"Release {report.release} on {patients}, from {report.first_day} to {report.last_day}: {flags}."


def by_month(watched: Watched) -> Table:
    """The promise comes first. Columns for visits and verdicts are there only if some were given."""
    promised, total = watched.promised, watched.total
    promise = [
        f"Promised ({promised.patients} patients)",
        "",
        f"{promised.alerts_per_100_days:.2f}",
        _share(promised.visits_warned_ahead, promised.visits),
        _share(promised.visits_warned, promised.visits),
        f"{promised.precision:.0%} led to a visit",
    ]
    header = ["Month", "Alerts", "Per 100 patient-days", "Visits warned ahead", "Or on the day", "Found needed"]
    given = [True, True, True, total.visits is not None, total.visits is not None, total.needed is not None]
    header, *rows = (
        [cell for cell, shown in zip(row, given, strict=True) if shown]
        for row in (header, promise, *map(_cells, [*watched.months, total]))
    )
    return header, rows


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
    import vl_convert
    from markupsafe import Markup

    from workbench.charts import live as charts
    from workbench.documents.pages import rendered

    def drawn(spec: dict[str, object]) -> Markup:
        return Markup(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))  # Vega escapes the text that it draws

    words = {each.__name__: each for each in (summary, by_month, shadow_words, shadow_table)}
    return rendered("monitor.html", report=report, charts=charts, drawn=drawn, **words)


def _cells(period: Period) -> list[str]:
    return [
        period.month or "All",
        f"{period.alerts:,}",
        f"{period.alerts_per_100_days:.2f}",
        _share(period.visits_warned_ahead or 0, period.visits or 0),
        _share(period.visits_warned or 0, period.visits or 0),
        _share(period.needed or 0, (period.needed or 0) + (period.not_needed or 0)),
    ]


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.0%})" if whole else "none"
