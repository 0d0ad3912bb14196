"""A point score as clinicians know one: its items, and the risk at each total."""

from rules.language import nodes as n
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


def show_risks(score: n.Score, action: str) -> None:
    totals, dated = study().composing.risks(score), terms().dated
    highest = max((each.risk for each in totals), default=1)
    columns = [
        (
            _zone(score, each.total) + (" few" if each.days < _FEW else ""),
            f"{each.positive_days:,} of {each.days:,}",
            _percent(each.risk),
            round(44 * each.risk / highest),
            each.total,
            f"{each.days:,}",
        )
        for each in totals
    ]
    column = '<div class="{}" title="{}"><span>{}</span><i style="height: {}px"></i><b>{}</b><small>{}</small></div>'
    key = f"<div><span>Risk</span><b>Total</b><small>{'Days' if dated else 'Rows'}</small></div>"
    ui.html(f'<div class="risks">{key}{{}}</div>', ui.joined(column, columns))
    zones = [f"Red: {action_words(action)}, from {counted(score.cutoff, 'point')}."]
    if score.milder:
        zones.append(f"Amber: {action_words(score.milder.action)}, from {score.milder.cutoff}.")
    risk = f"of a visit within {counted(study().settings().horizon, 'day')}" if dated else "that a row is positive"
    ui.text(f"The risk {risk}, among the development {terms().patients}. {' '.join(zones)}", "quiet")


def _zone(score: n.Score, total: int) -> str:
    if total >= score.cutoff:
        return "alerts"
    return "milder" if score.milder and total >= score.milder.cutoff else ""


def _percent(risk: float) -> str:
    return f"{risk:.1%}" if risk < 0.01 else f"{risk:.0%}"
