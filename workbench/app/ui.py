"""Small pieces that all pages share. Streamlit reads Markdown in most places, so people's text goes through these."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import streamlit as st
from markupsafe import Markup

from workbench.charts.base import Spec
from workbench.wording import action_words

STATUS = {
    "proposed": "○ Waiting",
    "runner-up": "◌ Weak evidence",
    "accepted": "✓ Approved",
    "rejected": "✕ Rejected",
    "disputed": "≠ Disputed",
    "superseded": "No longer proposed",
    "withdrawn": "Withdrawn",
}
_SIGNS = {"done": "✓", "problem": "!", "caution": "!", "info": "i"}


def html(template: str, *values: Any, width: Literal["stretch", "content"] = "stretch") -> None:
    """The values are escaped."""
    st.html(str(Markup(template).format(*values)), width=width)


def title(text: str, below: str = "") -> None:
    html('<div class="title"><h1>{}</h1><span>{}</span></div>', text, below)


def heading(text: str) -> None:
    html('<h2 class="heading">{}</h2>', text)


def text(words: str, style: str = "plain") -> None:
    html('<div class="{}">{}</div>', style, words)


def notice(kind: str, words: str) -> None:
    role = "alert" if kind == "problem" else "status"
    html('<div class="notice {}" role="{}"><b>{}</b><span>{}</span></div>', kind, role, _SIGNS[kind], words)


def joined(template: str, rows: Iterable[Iterable[Any]]) -> Markup:
    return Markup().join(Markup(template).format(*row) for row in rows)


def bullets(sentences: Iterable[str]) -> None:
    html('<ul class="bullets">{}</ul>', joined("<li>{}</li>", zip(sentences)))


def tiles(*figures: tuple[str, str]) -> None:
    html('<div class="tiles">{}</div>', joined("<div><b>{}</b><span>{}</span></div>", figures))


def table(header: list[str], rows: Iterable[Iterable[Any]]) -> None:
    """Unlike a dataframe, its cells wrap."""
    cells = ([(("short" if len(str(cell)) < 17 else ""), cell) for cell in row] for row in rows)
    body = joined("<tr>{}</tr>", ([joined('<td class="{}">{}</td>', row)] for row in cells))
    head = joined("<th>{}</th>", zip(header))
    html('<div class="scrolls"><table class="small"><tr>{}</tr>{}</table></div>', head, body)


def badges(rule: Mapping[str, Any]) -> Markup:
    shown = [(rule["status"], STATUS[rule["status"]]), ("", action_words(rule["action"]))]
    shown += [("", "Learned" if rule["origin"] == "learner" else "Added by a reviewer")]
    if rule["mandatory"]:
        shown.append(("", "Mandatory"))
    if rule["problem"]:
        shown.append(("", f"Watches: {rule['problem']}"))
    return joined('<span class="badge {}">{}</span>', shown)


def plain(words: str) -> str:
    """For a label, which Streamlit reads as Markdown."""
    return re.sub(r"([!-/:-@[-`{-~])", r"\\\1", words)


def chart(spec: Spec) -> None:
    st.vega_lite_chart(spec=spec, width="stretch", theme=None)


def signed(count: float) -> str:
    return f"{count:+,g}".replace("-", "\N{MINUS SIGN}") if count else "0"
