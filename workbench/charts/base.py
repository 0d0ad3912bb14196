"""The look that all charts share."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import altair as alt

Spec = dict[str, Any]  # Vega-Lite

TEAL, AMBER, RED, INK, GREY, PALE = "#0f6b72", "#b86b00", "#b3261e", "#1c2b33", "#6b7a83", "#e6ecee"


def rows(name: str = "rows") -> alt.Chart:
    return alt.Chart(alt.NamedData(name))


def specified(draw: Callable[..., Any]) -> Callable[..., Spec]:
    """Altair is slow to check a chart, so each is built once, without data, and filled for every use."""

    @wraps(draw)
    def spec(*arguments: Any) -> Spec:
        chart = (
            draw(*arguments)
            .configure_view(stroke=None)
            .configure_legend(orient="top", title=None, labelFontSize=12, labelLimit=300)
        )
        axes = {"labelColor": INK, "titleColor": GREY, "gridColor": PALE, "domainColor": GREY, "titleFontWeight": 400}
        return dict(chart.configure_axis(labelFontSize=12, titleFontSize=12, **axes).to_dict())

    return cache(spec)


def filled(spec: Spec, **datasets: list[dict[str, Any]]) -> Spec:
    return {**spec, "datasets": datasets}
