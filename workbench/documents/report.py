"""The evidence as one page, with its charts drawn as SVG so that it needs no script and no network."""

from collections.abc import Mapping
from typing import Any

import vl_convert
from markupsafe import Markup

from workbench.charts import evidence as charts
from workbench.charts.base import Spec
from workbench.charts.plan import trade_off
from workbench.documents.pages import rendered


def report(evidence: Mapping[str, Any]) -> str:
    def chart(name: str, about: Any, *more: Any) -> Markup:
        return drawn(getattr(charts, name)(about, *more))

    return rendered("report.html", chart=chart, trade_off=lambda outlook: drawn(trade_off(outlook)), **evidence)


def drawn(spec: Spec) -> Markup:
    # Vega escapes the text that it draws.
    return Markup(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))
