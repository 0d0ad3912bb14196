"""Start a round, and see what the rounds have brought."""

from collections.abc import Mapping
from textwrap import shorten
from typing import Any

import streamlit as st

from workbench.app import jobs, ui
from workbench.app.buttons import button
from workbench.app.form import Form
from workbench.app.next_step import ROUND, start_round, to_queue
from workbench.app.rule_card import expectation, summary_of
from workbench.app.session import study
from workbench.app.terms import terms
from workbench.charts import review as charts
from workbench.wording import counted, number

LEARNERS = {"ripper": "Our learner", "wittgenstein": "A second opinion (wittgenstein)"}
page = Form("rounds")


def show_outcome(done: Mapping[str, Any]) -> None:
    weak = sum(proposal["weak"] for proposal in done["proposals"])
    if done["expected"] and done["improved"]:
        ui.text(expectation(done["expected"], "its proposals, beyond the approved rules,"), "lead")
    if done["improved"]:
        costs = f"from {number(done['cost_approved'])} to {number(done['cost_with_proposals'])}"
        # Within a budget, a round seeks visits warned, and may pay for them.
        moves = "lower the cost" if done["cost_with_proposals"] < done["cost_approved"] else "take the cost"
        proposed = counted(len(done["proposals"]) - weak, "proposed rule")
        runners_up = f" Runners-up, on weak evidence: {weak}." if weak else ""
        ui.notice("info", f"On the {terms().patients} learned from, {proposed} would {moves} {costs}.{runners_up}")
    elif done["cost_approved"] == done["cost_never"]:
        ui.notice("caution", "Nothing improved, and no approved rule warns of anything yet.")
    else:
        ui.notice("done", "Nothing improved: the loop has converged.")
    if done["advice"]:
        ui.text(done["advice"])
    if done["patient_erased"]:
        ui.notice("caution", "This round used a patient who has since been erased, so it cannot be repeated exactly.")


def show_changes(done: Mapping[str, Any]) -> None:
    rules = {rule["id"]: rule for rule in study().rules()}
    texts = {id_: rule["rule"] for id_, rule in rules.items()}
    texts |= {proposal["id"]: proposal["text"] for proposal in done["proposals"]}
    changes = [("New", id_) for id_ in done["new"]]
    changes += [(f"Changed from rule {change['was']}", change["id"]) for change in done["changed"]]
    changes += [(f"Gone: {ui.STATUS[rules[id_]['status']]}", id_) for id_ in done["gone"]]
    if changes:
        ui.heading("Since the round before")
        ui.table(["Change", "Rule", ""], [[what, id_, summary_of(texts[id_])] for what, id_ in changes])
    if shaping := study().log(positions=done["shaped_by"][-10:]):
        ui.heading(f"Shaped by {counted(len(done['shaped_by']), 'decision')}")
        rows = [[each["who"], shorten(each["words"], 200, placeholder=" …"), each["reason"]] for each in shaping]
        ui.table(["Who", "What", "Why"], rows)


ui.title("Rounds", "Each round looks for what the approved rules still miss.")
with st.container(horizontal=True, vertical_alignment="center"):
    looks: dict[str, Any] = {"type": "primary", "icon": ":material/play_arrow:", "disabled": jobs.running(ROUND)}
    button("Start a round", lambda: start_round(page["learner"]), role="review", **looks)
    button("Review the rules", to_queue)
    page.choice("learner", "Learner", LEARNERS, words=LEARNERS.__getitem__, width=280, label_visibility="collapsed")
if rounds := study().rounds():
    left, right = st.columns([1.5, 1], gap="medium")
    with left:
        names = {r["round"]: f"Round {r['round']}, {r['at'][:10]}, started by {r['who']}" for r in reversed(rounds)}
        chosen = page.choice(f"of {len(rounds)}", "Round", names, words=names.__getitem__, label_visibility="collapsed")
        show_outcome(rounds[chosen - 1])
        show_changes(rounds[chosen - 1])
    with right:
        ui.heading(f"Cost on development {terms().patients}")
        ui.chart(charts.round_costs(rounds))
else:
    ui.notice("info", "No round has run yet.")
