"""The frame around every page: sign-in, navigation and notices."""

import os
from pathlib import Path
from typing import Any

import streamlit as st

from diaries.errors import Refusal
from workbench.app import ui
from workbench.app.access import ACCESS_VARIABLE, Access, identity
from workbench.app.session import study, undo, unpin

PAGES = {
    "review": ("Review", "fact_check"),
    "editor": ("Rule editor", "edit"),
    "errors": ("Misses, false alarms", "troubleshoot"),
    "rounds": ("Rounds", "autorenew"),
    "release": ("Release", "verified"),
    "evidence": ("Evidence", "monitoring"),
    "knowledge": ("Knowledge", "menu_book"),
    "causes": ("Causes", "stethoscope"),
    "data": ("Data", "table"),
    "history": ("History", "history"),
    "settings": ("Settings", "tune"),
}


def admit() -> None:
    """Stops the page for anyone who is not let in."""
    st.session_state["roles"] = {"view", "review", "release"}
    if not os.environ.get(ACCESS_VARIABLE):
        return
    claims = st.user.to_dict() if st.user.is_logged_in else {}
    st.session_state["roles"] = Access.model_validate_json(os.environ[ACCESS_VARIABLE]).roles(claims)
    st.session_state["identity"] = identity(claims)
    if not st.session_state["roles"]:
        ui.title("Rule Workbench")
        if claims:
            ui.notice("problem", f"{identity(claims)} has no access to this study.")
        st.button("Sign out" if claims else "Sign in", type="primary", on_click=st.logout if claims else st.login)
        st.stop()


def rename() -> None:
    st.session_state["name"] = st.session_state["typed_name"]


def show_sidebar(pages: dict[Any, str], simulated: bool) -> None:
    ui.text("Rule Workbench", "brand")
    if simulated:
        ui.html('<span class="badge simulated">Simulated patients</span>')
    if st.session_state.get("identity"):
        ui.text(f"Signed in as {st.session_state['identity']}", "quiet")
        st.button("Sign out", on_click=st.logout)
    else:
        # Kept apart from its widget, which Streamlit forgets between pages; and in the address, for reloads.
        st.session_state["typed_name"] = st.session_state.setdefault("name", st.query_params.get("name", ""))
        st.text_input("Your name", key="typed_name", placeholder="Needed to decide", max_chars=200, on_change=rename)
        if st.query_params.get("name", "") != st.session_state["name"]:
            st.query_params["name"] = st.session_state["name"]
    for page, icon in pages.items():
        st.page_link(page, icon=f":material/{icon}:", width="stretch")
    ui.text("A research tool, not a certified medical device.", "quiet foot")


def show_notice() -> None:
    if notice := st.session_state.pop("notice", None):
        kind, words, position = notice
        with st.container(key="notice", horizontal=True, vertical_alignment="center", wrap=False):
            ui.notice(kind, words)
            if position:
                st.button("Undo", icon=":material/undo:", key="undo", on_click=undo)
            st.button("", icon=":material/close:", type="tertiary", key="dismiss", help="Close")


here = Path(__file__).parent
st.set_page_config("Rule Workbench", layout="wide", initial_sidebar_state=235)
st.html(here / "style.css")
admit()
try:
    data = study().store.state().data
    # An icon on the page itself would become the tab's, which Streamlit fetches from Google.
    pages = {
        st.Page(here / "views" / f"{name}.py", title=title): icon
        for name, (title, icon) in PAGES.items()
        if data or name == "data"
    }
    page = st.navigation(list(pages), position="hidden")
    if target := st.session_state.pop("go", None):
        st.switch_page(here / target)
    with st.sidebar:
        show_sidebar(pages, bool(data and data[-1]["simulated"]))
    if st.session_state.get("page") != page.title:
        st.session_state["page"] = page.title
        unpin()
    page.run()
except Refusal as refusal:
    ui.notice("problem", str(refusal))
show_notice()
