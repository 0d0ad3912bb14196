"""HTML from templates. Whatever is filled in is escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from workbench import wording

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {name: getattr(wording, name) for name in ("number", "interval", "counted", "action_words")}


def rendered(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(FIGURES=wording.FIGURES, **values)
