"""The frame around every page. Each run collects what was typed, carries out what was clicked, and then draws."""

from pathlib import Path

import streamlit as st

from diaries.errors import Refusal
from workbench.app import jobs, navigation, ui
from workbench.app.access import visitor
from workbench.app.buttons import carry_out_clicks, show_notice, show_question
from workbench.app.desk import desk
from workbench.app.form import collect_entries, take_seat
from workbench.app.session import study

HERE = Path(__file__).parent


def seat_reviewer() -> None:
    """A typed name is kept apart from its widget, and in the address for reloads."""
    state = st.session_state
    state["name"] = state.get("typed_name", state.get("name", st.query_params.get("name", "")))
    who = str(visitor().identity or state["name"]).strip()
    if who != desk().who or not desk().study:
        take_seat(who, visitor().roles)


def show_reviewer() -> None:
    if visitor().identity:
        ui.text(f"Signed in as {visitor().identity}", "quiet")
        st.button("Sign out", on_click=st.logout)
        return
    name = st.session_state["name"]
    st.text_input("Your name", name, 200, key="typed_name", placeholder="Needed to decide", width=400)
    if st.query_params.get("name", "") != name:
        st.query_params["name"] = name


def show_page() -> None:
    here, outline = desk(), study().reviewing.outline()
    pages = navigation.offered(outline.has_data, outline.dated)
    # An icon on the page itself would become the tab's, which Streamlit fetches from Google.
    links = {page: st.Page(page.file, title=page.title) for page in pages}
    shown = st.navigation(list(links.values()), position="hidden")
    name = next(page.name for page, link in links.items() if link.title == shown.title)
    if here.going_to and here.going_to != name:
        here.page, here.going_to = here.going_to, None
        st.switch_page(navigation.VIEWS / f"{here.page}.py")
    if here.page != name:
        here.page, here.notice, here.question = name, None, None
    here.going_to = None
    with st.sidebar:
        ui.text("Rule Workbench", "brand")
        if outline.simulated:
            ui.html('<span class="badge simulated">Simulated patients</span>')
        with st.container():
            if here.who:
                show_reviewer()
        navigation.show_menu(links)
        ui.text("A research tool, not a certified medical device.", "quiet foot")
    with st.container():
        if not here.who:  # on a phone, the menu is folded away
            show_reviewer()
    jobs.collect_outcomes()
    with st.container(key="progress"):
        jobs.show_progress()
    with st.container(key=f"page_{name}"):
        shown.run()


st.set_page_config("Rule Workbench", layout="wide", initial_sidebar_state=225)
st.html(HERE / "style.css")
if not visitor().roles:
    st.stop()
with st.container(key="guard"):
    guard = (HERE / "guard.js").read_text(encoding="utf-8")
    st.html(f"<script>{guard}</script>", unsafe_allow_javascript=True)
seat_reviewer()
collect_entries()
carry_out_clicks()
try:
    show_page()
except Refusal as refusal:
    ui.notice("problem", str(refusal))
show_notice()
show_question()
