"""A point score as clinicians know one: its items, and the risk at each total."""

from itertools import groupby, pairwise

from rules.language import nodes as n
from rules.scoring.totals import Total
from workbench.app import ui
from workbench.app.session import study
from workbench.app.terms import terms
from workbench.wording import action_words, counted

_FEW = 10  # days; a risk that rests on fewer is drawn pale
_MOST_COLUMNS = 8  # that fit on one line of a phone


def show_items(score: n.Score) -> None:
    rows = []
    for part in score.total.parts:
        bands = n.Total((part,)).items
        for place, item in enumerate(bands):
            words = study().composing.words(item.of)
            rows.append(("band" if place else "", f"{item.points:+}", "or " if place else "", words))
    body = ui.joined('<tr class="{}"><th>{}</th><td><span class="quiet">{}</span>{}</td></tr>', rows)
    ui.html('<table class="items">{}</table>', body)
    if len(rows) > len(score.total.parts):
        ui.text("Of lines joined by “or”, only the highest points count.", "quiet")


def show_risks(score: n.Score, action: str) -> None:
    totals, dated = study().composing.risks(score), terms().dated
    runs = _runs(score, totals)
    highest = max(map(_risk, runs), default=1)
    columns = [_column(run, _zone(score, run[0].total), highest) for run in runs]
    column = '<div class="{}" title="{}"><span>{}</span><i style="height: {}px"></i><b>{}</b><small>{}</small></div>'
    key = f"<div><span>Risk</span><b>Total</b><small>{'Days' if dated else 'Rows'}</small></div>"
    ui.html(f'<div class="risks">{key}{{}}</div>', ui.joined(column, columns))
    zones = [f"Red: {action_words(action)}, from {counted(score.cutoff, 'point')}."]
    if score.milder:
        zones.append(f"Amber: {action_words(score.milder.action)}, from {score.milder.cutoff}.")
    risk = f"of a visit within {counted(study().settings().horizon, 'day')}" if dated else "that a row is positive"
    ui.text(f"The risk {risk}, among the development {terms().patients}. {' '.join(zones)}", "quiet")


def _runs(score: n.Score, totals: list[Total]) -> list[list[Total]]:
    """Neighbouring totals with the same action go together if their risk is the same, or if they are rare."""
    highest = max((each.risk for each in totals), default=1)
    alike = groupby(totals, lambda each: (_zone(score, each.total), _percent(each.risk, highest)))
    runs = [list(run) for _, run in alike]
    while True:
        days = [sum(each.days for each in run) for run in runs]
        joined = {
            place: days[place] + days[place + 1]
            for place, (run, following) in enumerate(pairwise(runs))
            if _zone(score, run[0].total) == _zone(score, following[0].total)
            and (len(runs) > _MOST_COLUMNS or min(days[place], days[place + 1]) < _FEW)
        }
        if not joined:
            return runs
        rarest = min(joined, key=joined.__getitem__)
        runs[rarest] += runs.pop(rarest + 1)


def _column(run: list[Total], zone: str, highest: float) -> tuple[object, ...]:
    days, positives = sum(each.days for each in run), sum(each.positive_days for each in run)
    first, last, risk = run[0], run[-1], _risk(run)
    totals = f"{first.total}\N{EN DASH}{last.total}" if len(run) > 1 else first.total
    style = f"{zone} few" if days < _FEW else zone
    return (
        style,
        f"{positives:,} of {days:,}",
        _percent(risk, highest),
        round(36 * risk / highest),
        totals,
        f"{days:,}",
    )


def _risk(run: list[Total]) -> float:
    return sum(each.risk * each.days for each in run) / sum(each.days for each in run)


def _zone(score: n.Score, total: int) -> str:
    if total >= score.cutoff:
        return "alerts"
    return "milder" if score.milder and total >= score.milder.cutoff else ""


def _percent(risk: float, highest: float) -> str:
    """Tenths of a per cent matter only where no total has much risk."""
    if risk >= 0.0095:
        return f"{risk:.0%}"
    return "<1%" if highest >= 0.1 else f"{risk:.1%}"
