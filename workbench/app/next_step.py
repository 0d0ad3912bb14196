"""Tells a reviewer with nothing in front of them what to do next."""

import streamlit as st

from workbench.app import jobs, ui
from workbench.app.buttons import button
from workbench.app.deciding import select
from workbench.app.form import Form
from workbench.app.rule_draft import open_editor
from workbench.app.session import go, study
from workbench.app.terms import terms
from workbench.wording import counted

ROUND = "The round"


def start_round(learner: str = "ripper") -> None:
    def learn(progress: jobs.Progress) -> str:
        done = study().learn(learner, progress=progress)
        proposed = sum(not proposal["weak"] for proposal in done["proposals"])
        return f"Round {done['round']} is done, and proposes {counted(proposed, 'rule')}."

    jobs.start(ROUND, learn)
    select(None)


def to_queue() -> None:
    Form("review").clear()
    go("review")


def show_silence_advice() -> None:
    if advice := study().reviewing.silence_advice():
        with st.container(key="silence", horizontal=True, vertical_alignment="center"):
            ui.notice("caution", advice)
            button("Go to Settings", go, "settings")


def show_next_step() -> None:
    step, rounds = study().reviewing.next_step(), study().rounds()
    show_silence_advice()
    with st.container(border=True):
        ui.heading("What to do next")
        if step == "learn" and not rounds:
            ui.bullets(
                [
                    "Write the rules that you already follow, if there are any.",
                    f"Start a round. It proposes rules for the {terms().visits} that those miss.",
                    "Accept, reject or edit each proposal. Then start another round, until nothing improves.",
                    "Sign off the approved rules on Release.",
                ]
            )
        else:
            ui.text(_ADVICE[step])
        with st.container(horizontal=True):
            if step == "learn":
                label = "Start the next round" if rounds else "Start the first round"
                button(label, start_round, role="review", type="primary", disabled=jobs.running(ROUND))
            elif step == "review":
                button("Go to the waiting rules", to_queue, type="primary")
            elif step == "release":
                button("Go to Release", go, "release", type="primary")
            elif terms().dated:
                button("Go to Live", go, "live", type="primary")
            button("Write a rule", open_editor)
            if rounds:
                button("See what is missed", go, "errors")


_ADVICE = {
    "learn": "A round learns from your decisions, and looks for what the approved rules still miss.",
    "review": "Some rules are waiting for your decision.",
    "release": "The last round left nothing to decide. The approved rules can be signed off.",
    "watch": "The approved rules are released.",
}
