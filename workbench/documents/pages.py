"""HTML from templates. Whatever is filled in is escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from diaries.measures import Catalogue
from rules.alerting.actions import known_action
from rules.alerting.release import Release
from rules.language.english import phrase_of
from rules.language.nodes import Score, Total
from rules.language.parser import parse
from workbench import plan_wording, wording

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_FILTERS = ("number", "interval", "percent", "counted", "action_words", "sentence_case")
_TEMPLATES.filters |= {name: getattr(wording, name) for name in _FILTERS}
_TEMPLATES.globals |= {"headline": wording.headline, "figure_names": wording.figure_names, "plan_words": plan_wording}


def rendered(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(score_chart=_score_chart, milder_actions=_milder_actions, **values)


def _score_chart(rule: str, release: Release) -> tuple[int, list[list[tuple[int, str]]]] | None:
    """If the rule is a score: its cut-off, and for each sign the points and words of its bands."""
    if not isinstance(score := parse(rule), Score):
        return None
    catalogue, signs = Catalogue(release.columns), (Total((part,)).items for part in score.total.parts)
    return score.cutoff, [[(item.points, phrase_of(item.of, catalogue)) for item in bands] for bands in signs]


def _milder_actions(rule: str, release: Release) -> list[tuple[int, str]]:
    """Each with the total from which it is asked for."""
    milder = (node.milder for node in parse(rule).walk() if isinstance(node, Score) and node.milder)
    return [(each.cutoff, known_action(each.action, list(release.actions))) for each in milder]
