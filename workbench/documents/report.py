"""The evidence as one page, with its charts drawn as SVG so that it needs no script and no network."""

from typing import Any

import vl_convert
from markupsafe import Markup

from workbench.charts import evidence as charts
from workbench.documents.pages import rendered


def report(evidence: dict[str, Any]) -> str:
    def chart(name: str, about: Any) -> Markup:
        # Vega escapes the text that it draws.
        return Markup(vl_convert.vegalite_to_svg(getattr(charts, name)(about), allowed_base_urls=[]))

    return rendered("report.html", chart=chart, **evidence)
