"""What experts have barred from learning, and the cases that they have relabelled. All of it can be taken back."""

import streamlit as st

from workbench.app import ui
from workbench.app.buttons import button
from workbench.app.case import correct, correction_words
from workbench.app.form import Form
from workbench.app.session import study, tell

_PER_PAGE = 15
Bar = tuple[str, str]  # "term" or "column", and which


def show_bars() -> None:
    form, titles = Form("bars"), {measure.name: measure.title for measure in study().composing.measures().features}
    ui.heading("Barred from learning")
    ui.text("The learner uses no barred term or measure. Approved rules stay as they are.", "quiet")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        form.text("term", "Words or phrases", placeholder="tired, dizzy")
        button("Bar the term", _bar, form, "term", role="review")
        form.choice("column", "A measure", titles, words=titles.__getitem__, placeholder="Choose")
        button("Bar the measure", _bar, form, "column", role="review")
    for what, which in study().cases.bars():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            button("Lift", _set, [(what, which)], True, role="review")
            ui.text(f"The term “{which}”" if what == "term" else f"The measure {titles.get(which, which)}")


def _bar(form: Form, what: str) -> None:
    if not (form[what] or "").strip():
        return tell("problem", "Type a word or phrase to bar." if what == "term" else "Choose a measure to bar.")
    before = study().cases.bars()
    study().bar(**{what: form[what]})
    form.clear(what)
    return _announce([bar for bar in study().cases.bars() if bar not in before], lifted=False)


def _set(bars: list[Bar], lift: bool) -> None:
    for what, which in bars:
        study().bar(term=which if what == "term" else None, column=None if what == "term" else which, lift=lift)
    _announce(bars, lift)


def _announce(bars: list[Bar], lifted: bool) -> None:
    if not bars:
        return tell("info", "That is barred already.")
    listed = ", ".join(f"“{which}”" for _, which in bars)
    return tell("done", f"{'No longer barred' if lifted else 'Barred'}: {listed}.", lambda: _set(bars, not lifted))


def show_corrections() -> None:
    form = Form("corrections")
    ui.heading("Corrected cases, the newest first")
    if not (corrections := study().cases.corrections()):
        return ui.text("None yet. Open a case and choose “Correct this case”.", "quiet")
    with st.container(horizontal=True):
        search = form.text("search", "Find a patient or a date", width=280).strip().casefold()
        found = [each for each in corrections if search in f"{each['patient']} {each['date']}".casefold()]
        listed = form.page("from", found, _PER_PAGE)
    for each in listed:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            button("Take back", correct, each["patient"], each["date"], None, role="review")
            ui.text(correction_words(each["patient"], each["date"], each["label"]))
    return None
