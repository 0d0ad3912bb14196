"""Start a round, and see what the rounds have brought."""

from typing import Any

import streamlit as st

from workbench.app import ui
from workbench.app.session import act, go, study
from workbench.charts import review as charts
from workbench.wording import counted, number

LEARNERS = {"ripper": "Our learner", "wittgenstein": "A second opinion (wittgenstein)"}


def show_round(done: dict[str, Any]) -> None:
    view = study().view()
    weak = sum(proposal["weak"] for proposal in done["proposals"])
    if done["improved"]:
        costs = f"from {number(done['cost_approved'])} to {number(done['cost_with_proposals'])}"
        ui.notice(
            "info",
            f"{counted(len(done['proposals']) - weak, 'proposed rule')} would lower the cost "
            f"{costs}. Runners-up: {weak}.",
        )
    else:
        ui.notice("done", f"Nothing improved: the loop has converged. {done['advice']}")
    if done["patient_erased"]:
        ui.notice("caution", "This round used a patient who has since been erased, so it cannot be repeated exactly.")
    texts = {id_: rule.text for id_, rule in view.state.rules.items()} | {p["id"]: p["text"] for p in done["proposals"]}
    changes = [("New", id_) for id_ in done["new"]] + [
        (f"Changed from rule {c['was']}", c["id"]) for c in done["changed"]
    ]
    changes += [(f"Gone: {view.state.status(view.state.rules[id_])}", id_) for id_ in done["gone"]]
    if changes:
        ui.table(
            ["Since the round before", "Rule", ""], [[what, id_, view.data.words(texts[id_])] for what, id_ in changes]
        )
    if shaping := study().log(positions=done["shaped_by"][-10:]):
        ui.heading(f"Shaped by {counted(len(done['shaped_by']), 'decision')}")
        ui.table(
            ["Who", "What", "Why"],
            [[entry["who"], ui.in_words(entry, view.data), entry["reason"]] for entry in shaping],
        )


ui.title("Rounds", "Each round looks for what the approved rules still miss.")
with st.container(horizontal=True):
    starting = st.button("Start a round", type="primary", icon=":material/play_arrow:")
    learner = st.selectbox(
        "Learner", LEARNERS, format_func=LEARNERS.__getitem__, width=280, label_visibility="collapsed"
    )
    st.button("Review the rules", on_click=go, args=("review",))
if starting:
    with ui.progress_bar() as progress:
        act(study().learn, learner, progress=progress)
    st.session_state["current"] = None
if rounds := study().rounds():
    left, right = st.columns([1, 1.5], gap="medium")
    with left:
        ui.heading("Cost on development patients")
        ui.chart(charts.round_costs(rounds))
    with right:
        names = [f"Round {r['round']}, {r['at'][:10]}, started by {r['who']}" for r in rounds]
        chosen = st.selectbox(
            "Round",
            range(len(rounds))[::-1],
            format_func=names.__getitem__,
            key=f"round_{len(rounds)}",
            label_visibility="collapsed",
        )
        show_round(rounds[chosen])
else:
    ui.notice("info", "No round has run yet.")
