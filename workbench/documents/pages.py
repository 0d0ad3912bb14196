"""HTML from templates. Whatever is filled in is escaped."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rules.alerting.actions import known_action
from rules.language.nodes import Score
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
    return _TEMPLATES.get_template(template).render(milder_actions=_milder_actions, **values)


def _milder_actions(rule: str, actions: Iterable[str]) -> list[str]:
    scores = (node for node in parse(rule).walk() if isinstance(node, Score))
    return [known_action(score.milder.action, list(actions)) for score in scores if score.milder]
