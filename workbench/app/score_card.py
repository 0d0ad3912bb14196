"""A point score as clinicians know one: its items, and the risk at each total."""

from itertools import groupby

from rules.language import nodes as n
from rules.scoring.totals import Total
from workbench.app import ui
from workbench.app.session import study
from workbench.app.terms import terms
from workbench.wording import action_words, counted

_FEW = 10  # days; a risk that rests on fewer is drawn pale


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
    highest = max((each.risk for each in totals), default=1)
    alike = groupby(totals, lambda each: (_zone(score, each.total), _percent(each.risk, highest)))
    columns = [_column(list(run), zone, highest) for (zone, _), run in alike]
    column = '<div class="{}" title="{}"><span>{}</span><i style="height: {}px"></i><b>{}</b><small>{}</small></div>'
    key = f"<div><span>Risk</span><b>Total</b><small>{'Days' if dated else 'Rows'}</small></div>"
    ui.html(f'<div class="risks">{key}{{}}</div>', ui.joined(column, columns))
    zones = [f"Red: {action_words(action)}, from {counted(score.cutoff, 'point')}."]
    if score.milder:
        zones.append(f"Amber: {action_words(score.milder.action)}, from {score.milder.cutoff}.")
    risk = f"of a visit within {counted(study().settings().horizon, 'day')}" if dated else "that a row is positive"
    ui.text(f"The risk {risk}, among the development {terms().patients}. {' '.join(zones)}", "quiet")


def _column(run: list[Total], zone: str, highest: float) -> tuple[object, ...]:
    """For neighbouring totals with the same risk and the same action."""
    days, positives = sum(each.days for each in run), sum(each.positive_days for each in run)
    first, last = run[0], run[-1]
    totals = f"{first.total}\N{EN DASH}{last.total}" if len(run) > 1 else first.total
    style = f"{zone} few" if days < _FEW else zone
    return (
        style,
        f"{positives:,} of {days:,}",
        _percent(last.risk, highest),
        round(36 * last.risk / highest),
        totals,
        f"{days:,}",
    )


def _zone(score: n.Score, total: int) -> str:
    if total >= score.cutoff:
        return "alerts"
    return "milder" if score.milder and total >= score.milder.cutoff else ""


def _percent(risk: float, highest: float) -> str:
    """Tenths of a per cent matter only where no total has much risk."""
    if risk >= 0.0095:
        return f"{risk:.0%}"
    return "<1%" if highest >= 0.1 else f"{risk:.1%}"
