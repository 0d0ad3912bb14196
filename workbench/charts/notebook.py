"""What a notebook draws above a result's table, and which columns it leads with. Both go by the call's name."""

from collections.abc import Callable, Iterator
from textwrap import shorten
from typing import Any

import altair as alt
import vl_convert

from workbench.charts import plan, review
from workbench.charts.base import AMBER, GREY, TEAL, Spec, filled, rows, specified

_RULE = ("id", "status", "action", "words", "expected", "cost", "tp", "fp", "visits", "adds_saving", "attention")
_COLUMNS = {
    "rules": _RULE,
    "rounds": ("round", "at", "who", "expected", "cost_never", "cost_approved", "cost_with_proposals", "new", "gone"),
    "log": ("position", "at", "who", "summary", "reason"),
    "history": ("position", "at", "who", "summary", "reason"),
}
_LABEL_LENGTH = 56  # letters
_MOST_BARS = 20


def columns_of(call: str) -> tuple[str, ...]:
    return _COLUMNS.get(call, ())


def charts_of(call: str, result: Any) -> Iterator[str]:
    if result and call in _CHARTS:
        spec = _CHARTS[call](result)
        # Labels are measured here and drawn by the browser, so both need a font of the same widths.
        config = spec["config"] | {"font": "Liberation Sans, Arial, sans-serif"}
        yield vl_convert.vegalite_to_svg(spec | {"width": 520, "config": config}, allowed_base_urls=[])


def _savings(ranked: list[dict[str, Any]]) -> Spec:
    bars = [
        {
            "rule": shorten(f"{rule['id']}. {rule['rule']}", _LABEL_LENGTH, placeholder="…"),
            "saves": rule["baseline"] - rule["cost"],
            "status": rule["status"] if rule["status"] in ("accepted", "proposed") else "other",
        }
        for rule in ranked[:_MOST_BARS]
    ]
    return filled(_saving_bars(), rows=bars)


@specified
def _saving_bars() -> Any:
    colours = alt.Scale(domain=["accepted", "proposed", "other"], range=[TEAL, AMBER, GREY])
    bars = rows().mark_bar()
    return bars.encode(
        alt.X("saves:Q", title="Cost saved on development patients, against never alerting"),
        alt.Y("rule:N", sort=None, title=None, axis=alt.Axis(labelLimit=0, maxExtent=500, ticks=False, labelPadding=6)),
        alt.Color("status:N", scale=colours),
    )


_CHARTS: dict[str, Callable[[Any], Spec]] = {
    "rules": _savings,
    "rounds": review.round_costs,
    "plan": plan.trade_off,
    "causes": lambda found: review.cause_bars(found["causes"]),
    "quality": lambda found: review.adherence(found["adherence"]),
}
