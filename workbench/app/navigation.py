"""The pages, grouped by the work. A page is a file in views/, and is listed as soon as that file exists."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from workbench.app import ui

VIEWS = Path(__file__).with_name("views")
RESEARCH = "Research"


@dataclass(frozen=True)
class Page:
    name: str
    title: str
    icon: str
    needs_dates: bool = False

    @property
    def file(self) -> Path:
        return VIEWS / f"{self.name}.py"


GROUPS = {
    "Review the rules": [
        Page("review", "Review", "fact_check"),
        Page("editor", "Rule editor", "edit"),
        Page("errors", "Misses, false alarms", "troubleshoot"),
        Page("rounds", "Rounds", "autorenew"),
        Page("history", "History", "history"),
    ],
    "Plan and release": [Page("plan", "Plan", "balance", needs_dates=True), Page("release", "Release", "verified")],
    "In service": [Page("live", "Live", "monitor_heart", needs_dates=True)],
    "Data and set-up": [
        Page("data", "Data", "table"),
        Page("knowledge", "Knowledge", "menu_book"),
        Page("causes", "Causes", "stethoscope", needs_dates=True),
        Page("settings", "Settings", "tune"),
    ],
    RESEARCH: [Page("evidence", "Evidence", "monitoring")],
}


def offered(has_data: bool, dated: bool) -> list[Page]:
    pages = [page for group in GROUPS.values() for page in group if page.file.exists()]
    if not has_data:
        return [page for page in pages if page.name == "data"]
    return [page for page in pages if dated or not page.needs_dates]


def show_menu(links: dict[Page, st.Page]) -> None:
    for group, pages in GROUPS.items():
        if listed := [page for page in pages if page in links]:
            ui.text(group, "group")
            for page in listed:
                st.page_link(links[page], icon=f":material/{page.icon}:", width="stretch")
