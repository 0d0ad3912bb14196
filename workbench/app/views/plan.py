"""Is the approved set better than our protocol, and can our staff carry it?"""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from diaries.errors import Refusal
from rules.language.editing import scores
from rules.language.parser import parse
from workbench import plan_wording as words
from workbench.app import jobs, ui
from workbench.app.buttons import ask, button
from workbench.app.deciding import open_rule
from workbench.app.form import Form
from workbench.app.next_step import start_round, to_queue
from workbench.app.protocols import show_new_protocol, show_protocols
from workbench.app.rule_card import heading_of, summary_of
from workbench.app.score_card import show_items
from workbench.app.session import act, signature, study, tell
from workbench.charts.plan import PICK, trade_off
from workbench.study.planning import Outlook
from workbench.wording import action_words, sentence_case

BADGES = {"stays": "accepted", "kept": "accepted", "new": "proposed", "dropped": "rejected"}
PARTS = ["Visits and alerts", "Compare with a protocol", "Add a protocol"]


def show_budget() -> None:
    form = Form("budget", start=study().settings().budget)
    budget, recipients = form.start, study().planning.recipients()
    ui.heading("What the site can carry")
    form.number("patients", "Patients under monitoring", budget.patients or None, 1, whole=True, optional=True)
    ui.text("Alerts a day that each can take. Empty means no limit.", "quiet")
    for at in range(0, len(recipients), 2):
        for column, name in zip(st.columns(2), recipients[at : at + 2], strict=False):
            with column:
                label = ui.plain(sentence_case(name))
                form.number(f"to {name}", label, budget.recipients.get(name), 0.01, optional=True)
    form.number("rate", "All alerts, per 100 patient-days", budget.per_100_days or None, 0.01, 100, optional=True)
    with st.container(horizontal=True, vertical_alignment="center"):
        button("Save the budget", save_budget, form, recipients, role="release", type="primary")
        form.show_unsaved()


def save_budget(form: Form, recipients: list[str]) -> None:
    limits = {name: form[f"to {name}"] for name in recipients if form[f"to {name}"]}
    change_budget(form["rate"] or 0, form["patients"] or 0, limits, seen=form.start)
    form.clear()


def change_budget(per_100_days: float, patients: int, recipients: Mapping[str, float], seen: Any) -> None:
    planning, before = study().planning, study().settings().budget
    if before != seen:
        Form("budget").catch_up(before)
        raise Refusal(
            f"A colleague has just changed it. {words.budget_words(before.model_dump())} Check, and save again."
        )
    if recipients and not patients:
        raise Refusal("To limit alerts a day, also give the number of patients under monitoring.")
    planning.set_budget(per_100_days, patients, recipients, reviewer=signature("release"))
    Form("point").clear()
    saved = words.budget_words(study().settings().budget.model_dump())
    tell("done", saved, lambda: act(planning.set_budget, **before.model_dump(), done="Undone."))


def show_chart(outlook: Outlook) -> float | None:
    """Gives the budget of the point that is picked."""
    form, budgets = Form("point"), [point["budget"] for point in outlook["curve"]]

    def pick() -> None:
        for point in st.session_state["plan_chart"]["selection"][PICK]:
            if point.get("budget") in budgets:
                form.set("budget", point["budget"])

    spec = trade_off(outlook, form.get("budget"))
    st.vega_lite_chart(spec=spec, width="stretch", theme=None, key="plan_chart", on_select=pick, selection_mode=PICK)
    ui.text(f"{outlook['patients']:,} development patients, with 95% intervals. {words.FLATTERED}", "quiet")
    labels = {budget: f"At most {budget:g} alerts per 100 patient-days" for budget in budgets}
    own = "The site's budget" if outlook["proposal"] else "Tap a point, or choose a budget"
    picked: float | None = form.choice(
        "budget", "Show the rules for", labels, words=labels.__getitem__, placeholder=own
    )
    return picked


def show_burden(title: str, burden: Mapping[str, Any]) -> None:
    ui.heading(title)
    for sentence in burden["over_budget"]:
        ui.notice("caution", f"Over budget: {sentence}")
    if burden["duties"]:
        ui.table(*words.duties_table(burden))
        ui.text(words.BUSY_DAY, "quiet")
    else:
        ui.text("No alerts.", "quiet")


def show_proposal(proposal: Mapping[str, Any], picked: float | None) -> None:
    ui.heading(
        f"The best rules for {picked:g} alerts per 100 patient-days" if picked else "The best rules for the budget"
    )
    ui.text(words.proposal_words(proposal))
    if picked:
        button("Make this the budget", take_as_budget, picked, study().settings().budget, role="release")
    elif any(rule["standing"] == "new" for rule in proposal["rules"]):
        button("Propose the new rules for review", propose, role="review", type="primary")
    for rule in (*proposal["dropped"], *sorted(proposal["rules"], key=lambda rule: rule["standing"] != "new")):
        show_planned(rule)


def show_planned(rule: Mapping[str, Any]) -> None:
    with st.container(border=True):
        badges = [(BADGES[rule["standing"]], words.STANDINGS[rule["standing"]]), ("", action_words(rule["action"]))]
        ui.html(
            '{} <span class="quiet">{}</span>',
            ui.joined('<span class="badge {}">{}</span>', badges),
            words.own_words(rule),
        )
        new = rule["standing"] == "new"  # an approved score's items are on Review
        ui.text(heading_of(rule["rule"]) if new else summary_of(rule["rule"]))
        for score in scores(parse(rule["rule"])) if new else ():
            if score.milder:
                ui.text(f"From {score.milder.cutoff}: {action_words(score.milder.action)}.")
            show_items(score)
        if rule["standing"] == "dropped":
            button("Open it on Review", open_rule, rule["id"], type="tertiary")


def take_as_budget(per_100_days: float, budget: Any) -> None:
    if budget.recipients:
        change = [f"It replaces the limits that are set now. {words.budget_words(budget.model_dump())}"]
        ask("Make this the budget?", change, "Replace", change_budget, per_100_days, budget.patients, {}, budget)
    else:
        change_budget(per_100_days, budget.patients, {}, budget)


def propose() -> None:
    start_round()
    to_queue()


def show_plan() -> None:
    chart, side = st.columns([5, 2], gap="large")
    with side:
        show_budget()
    planning = study().planning
    must_learn = planning.must_learn()
    outlook, picked = planning.without_learning() if must_learn else planning.plan(), None
    with chart:
        if outlook["problem"]:
            ui.notice("caution", outlook["problem"])
        if outlook["held_back"]:
            ui.notice("info", outlook["held_back"])
        if must_learn:
            st.vega_lite_chart(spec=trade_off(outlook), width="stretch", theme=None)
        else:
            picked = show_chart(outlook)
    proposal = planning.proposal(picked) if picked else outlook["proposal"]
    if proposal and picked:
        show_proposal(proposal, picked)
    ui.heading("Side by side")
    ui.table(*words.sets_table(outlook))
    now, planned = st.columns(2, gap="large")
    with now:
        show_burden("Workload of the approved set", outlook["approved"]["burden"])
    with planned:
        if proposal:
            show_burden("Workload of the best rules", proposal["fitted"]["burden"])
    if proposal and not picked:
        show_proposal(proposal, picked)
    if outlook["cooldowns"]:
        ui.heading(words.cooldowns_title(outlook))
        ui.table(*words.cooldowns_table(outlook))
    if must_learn:
        with chart:  # last, since learning slows down whatever is drawn beside it
            jobs.show_until_done("The curve", lambda progress: planning.plan(progress=progress)["problem"])


ui.title("Plan", "Is this better than our protocol, and can our staff carry it?")
part = Form("plan").switch("part", PARTS)
if part == PARTS[0]:
    show_plan()
elif part == PARTS[1]:
    show_protocols(add=lambda: Form("plan").set("part", PARTS[2]))
else:
    show_new_protocol(added=lambda: Form("plan").set("part", PARTS[1]))
