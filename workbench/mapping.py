"""A commented study.toml with guesses about a clinic's files, for a person to check."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli_w
from jinja2 import Environment

from diaries.cohort import Cohort
from diaries.errors import Refusal
from diaries.measures import Measure
from diaries.proposals import Proposal, proposals
from diaries.reading.files import Source
from diaries.reading.guessing import first_look, guessed_layout, guessed_order, side_tables_near
from diaries.reading.job import Job
from diaries.reading.sources import SideTables, Sources, read_record
from diaries.screening import screened
from sessions.settings import Settings


def starter_settings(
    diary: Source | None,
    visits: Source | None,
    patients: Source | None = None,
    events: SideTables = (),
    fhir: Sequence[Any] = (),
) -> str:
    sources = Sources(diary, patients, visits, events, fhir)
    given = {"diary": diary, "visits": visits, "patients": patients}
    sheets = {role: first_look(source, role) for role, source in given.items() if source is not None}
    layouts = {role: guessed_layout(sheet, role) for role, sheet in sheets.items()}
    tables = {name: guessed_layout(first_look(source, "events"), "events") for name, source in sources.side_tables}
    order, nearby = None, []
    if diary is not None:
        order = guessed_order(sheets["diary"], layouts["diary"])
        nearby = side_tables_near(diary, sheets["diary"], [visits, patients, *(s for _, s in sources.side_tables)])
    reading = layouts | {"events": tables, "usual_date_order": order}
    settings = Settings.checked({"reading": reading}, "The guessed layout")
    measures, proposed, problem = _as_read(sources, settings)
    environment = Environment(trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)
    environment.filters |= {"pair": lambda value, key: _pair(key, value), "key": _key}
    environment.filters |= {"line": lambda text: " ".join(text.split())}
    template = environment.from_string(Path(__file__).with_name("study.toml.jinja").read_text(encoding="utf-8"))
    return template.render(
        layouts=layouts,
        tables=tables,
        nearby=nearby,
        measures=measures,
        proposals=proposed,
        problem=problem,
        settings=settings,
    )


def as_toml(settings: Settings) -> str:
    return tomli_w.dumps(settings.model_dump(mode="json", exclude_none=True))


def _as_read(sources: Sources, settings: Settings) -> tuple[list[Measure], list[Proposal], str]:
    """The measures and what they may mean, and what import would refuse. A few bad rows do not hide the measures."""
    problem = ""
    for reading in (settings.reading, settings.reading.model_copy(update={"skip_unreadable_rows": True})):
        try:
            cohort = Cohort.of(read_record(sources, Job(reading)).record, settings.horizon)
        except Refusal as refusal:
            problem = problem or str(refusal)
        else:
            catalogue = screened(cohort)
            return list(catalogue), proposals(cohort.days.described_by(catalogue)), problem
    return [], [], problem


def _pair(key: str, value: Any) -> str:
    return f"{_key(key)} = {_inline(value)}"


def _key(key: str) -> str:
    return tomli_w.dumps({key: 0}).removesuffix(" = 0\n")


def _inline(value: Any) -> str:
    """On one line, where the library would open a table or break a list."""
    if isinstance(value, dict):
        return f"{{ {', '.join(_pair(*item) for item in value.items())} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    whole = isinstance(value, float) and value.is_integer()
    return tomli_w.dumps({"x": int(value) if whole else value}).removeprefix("x = ").strip()
