"""Costs, approvals, the alert policy and the site's actions."""

from typing import Any

import streamlit as st
from streamlit.column_config import CheckboxColumn, NumberColumn, TextColumn

from workbench.app import ui
from workbench.app.grids import grid, save_button, shown_settings
from workbench.wording import action_words

settings = shown_settings()
policy, names = settings.policy, list(settings.actions)
ui.title("Settings", "A change is logged, and re-ranks the rules at once.")
with st.container(horizontal=True):
    miss = st.number_input("Cost of a missed day", 0.0, None, float(settings.costs.miss), 1.0, "%g")
    false_alarm = st.number_input("Cost of a false alarm", 0.0, None, float(settings.costs.false_alarm), 1.0, "%g")
    horizon = st.number_input("Days before a visit that count", 0, 365, settings.horizon)
    approvals = st.number_input("Approvals that a rule needs", 1, 20, settings.approvals)
ui.heading("Alert policy")
with st.container(horizontal=True):
    escalation = names.index(policy.escalate_to) + 1 if policy.escalate_to else 0
    chosen: dict[str, Any] = {
        "cooldown_days": st.number_input(
            "Cooldown in days (0: none)",
            0,
            365,
            policy.cooldown_days,
            help="Mutes a rule that fired for the patient in so many days before. Never an emergency.",
        ),
        "escalate_to": st.selectbox(
            "Two lesser problems become", ["", *names], escalation, lambda name: action_words(name or "no escalation")
        ),
        "silent_days": st.number_input("Alert after silent days (0: never)", 0, 365, policy.silent_days),
        "silent_action": st.selectbox(
            "Action for silence",
            names,
            names.index(policy.silent_action) if policy.silent_action in names else 0,
            action_words,
        ),
    }
ui.heading("Actions")
ui.text("On one day the highest tier wins. Add a row to define a new action.", "quiet")
columns = {
    "name": TextColumn("Action", required=True),
    "tier": NumberColumn("Tier", min_value=1, max_value=100, step=1, required=True),
}
columns |= {
    "recipient": TextColumn("Recipient", required=True),
    "message": TextColumn("Message", width="large", required=True),
}
columns |= {"clinician": CheckboxColumn("Brings a clinician in", default=False)}
actions = grid([{"name": name, **action.model_dump()} for name, action in settings.actions.items()], columns, "actions")
changes = {
    "costs": {"miss": miss, "false_alarm": false_alarm},
    "horizon": horizon,
    "approvals": approvals,
    "policy": chosen,
}
save_button(
    lambda: changes | {"actions": {row["name"]: {k: v for k, v in row.items() if k != "name"} for row in actions}},
    role="release",
)
