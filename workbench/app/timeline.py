"""A patient's weeks as a table: a row for each measure and a column for each day. It scrolls sideways when narrow."""

from collections import defaultdict
from datetime import date

from markupsafe import Markup

from workbench.app import ui
from workbench.study.timeline import Reading, Timeline

_FEW = 5  # a rule on more measures is on a group, whose silent members say nothing
_KEY = "A dark box marks each value that made the rule fire. Grey days have no diary entry. Scroll sideways for more."


def show_timeline(case: Timeline, needed: dict[str, bool | None]) -> None:
    """`needed` has the nurses' verdicts on alerts, by date."""
    cells: dict[str, dict[str, list[Reading]]] = defaultdict(lambda: defaultdict(list))
    for entry in case["entries"]:
        cells[entry["measure"]][entry["date"]].append(entry)
    shown, denied = _ordered(case)
    rows = [_row(case, title, signs) for title, signs in _events(case, needed).items() if signs]
    rows += [_row(case, name, {day: _stack(found) for day, found in cells[name].items()}) for name in shown]
    ui.html(
        '<div class="timeline" tabindex="0" data-case="{} {}"><table>{}{}</table></div>',
        case["patient"],
        case["date"],
        _header(case),
        Markup().join(rows),
    )
    ui.text(_KEY + (f" Never present in these weeks: {', '.join(denied)}." if denied else ""), "quiet")


def _ordered(case: Timeline) -> tuple[list[str], list[str]]:
    """The measures to show, the rule's first and then the most worrying; and those that were only ever denied."""
    entries, concern = case["entries"], defaultdict[str, float](float)
    for entry in entries:
        concern[entry["measure"]] += (entry["concern"] + 0.1) / (1 + abs(_offset(case, entry["date"])))
    marked = {entry["measure"] for entry in entries if entry["marked"]}
    ruled = {entry["measure"] for entry in entries if entry["in_rule"]}
    present = {entry["measure"] for entry in entries if not _denied(entry)} | marked
    if len(ruled) <= _FEW:
        present |= ruled
    shown = sorted(present, key=lambda name: (name not in marked, name not in ruled, -concern[name], name))
    return shown, sorted(concern.keys() - present)


def _events(case: Timeline, needed: dict[str, bool | None]) -> dict[str, dict[str, Markup]]:
    def signs(days: list[str], style: str, sign: str) -> dict[str, Markup]:
        return dict.fromkeys(days, Markup('<b class="{}">{}</b>').format(style, sign))

    return {
        "Visit": signs(case["visits"], "visit", "✚"),
        "In hospital": signs(case["in_hospital"], "stay", "■"),
        "Marked critical": signs(case["critical"], "visit", "!"),
        "Alert": signs(case["alerts"], "alert", "▲"),
        "Nurse's verdict": {day: Markup({True: "✓", False: "✕", None: "?"}[said]) for day, said in needed.items()},
    }


def _offset(case: Timeline, day: str) -> int:
    return (date.fromisoformat(day) - date.fromisoformat(case["date"])).days


def _header(case: Timeline) -> Markup:
    days, month = [], None
    for day in map(date.fromisoformat, case["dates"]):
        style = "today" if day.isoformat() == case["date"] else ""
        days.append((style, day.isoformat(), f"{day:%b}" if day.month != month or style else "", day.day))
        month = day.month
    return Markup("<tr><th></th>{}</tr>").format(ui.joined('<th class="{}" title="{}"><i>{}</i>{}</th>', days))


def _row(case: Timeline, title: str, cells: dict[str, Markup]) -> Markup:
    entered = set(case["entry_dates"])
    days = (
        (f"{'today' if day == case['date'] else ''} {'' if day in entered else 'blank'}", cells.get(day, ""))
        for day in case["dates"]
    )
    return Markup('<tr><th scope="row">{}</th>{}</tr>').format(title, ui.joined('<td class="{}">{}</td>', days))


def _stack(readings: list[Reading]) -> Markup:
    """All of a day's readings, one above the other."""
    return ui.joined(
        '<span class="{}" style="--concern: {:.2f}" title="{}">{}</span>',
        (("marked" if r["marked"] else "", r["concern"], f"{r['date']}: {r['shown']}", _text(r)) for r in readings),
    )


def _denied(reading: Reading) -> bool:
    """A no, a zero, or a scale's mildest word."""
    if reading["grade"] is not None:
        return reading["grade"] == 0
    return reading["value"] == 0 and (reading["yes_no"] or reading["role"] in ("symptom", "drug"))


def _text(reading: Reading) -> str:
    if reading["kind"] == "text":
        return "✎"
    if _denied(reading) and (reading["yes_no"] or not reading["marked"]):
        return "·"
    if reading["yes_no"]:
        return "●"
    return reading["shown"]
