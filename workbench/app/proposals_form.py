"""What the measures probably mean, for a person to confirm; and roles for many measures at once."""

from functools import partial
from typing import Any

import streamlit as st

from diaries.errors import Refusal
from diaries.facts import Facts
from diaries.measures import Measure, Role, column_key
from diaries.proposals import Proposal
from workbench.app import ui
from workbench.app.form import Form
from workbench.app.session import study
from workbench.app.settings_form import show_save
from workbench.typed_facts import facts_in_brief
from workbench.wording import sentence_case

_ROLES: dict[Role, str] = {"symptom": "Symptoms", "drug": "Drugs", "wellbeing": "Wellbeing"}


def show_proposals() -> None:
    form, proposed = Form("proposals", start=study().settings()), study().configuring.proposals()
    measures = [each for each in study().configuring.measures().described if each.ordered and not each.formula]
    if proposed:
        ui.text(
            "These come from the columns' names, units and values. The ranges are model-written: check them against "
            "your laboratory's. Untick what is wrong. All of it can be changed later, under Knowledge.",
            "quiet",
        )
    else:
        ui.notice("done", "Nothing is waiting to be confirmed. The Knowledge page shows what is known of each measure.")
    alike: dict[tuple[str, str], list[str]] = {}
    for proposal in proposed:
        alike.setdefault((facts_in_brief(proposal.facts.model_dump()), proposal.why), []).append(proposal.name)
    for (facts, why), names in alike.items():
        with st.container(border=True, gap="xxsmall"):
            with st.container(horizontal=True, gap="xsmall"):
                for name in names:
                    form.flag(f"take {name}", f"**{ui.plain(name)}**", True)
            ui.html('<div>{}</div><div class="quiet">{}.</div>', sentence_case(facts), sentence_case(why))
    ui.heading("Roles")
    ui.text("The learner, and rules on any symptom, go by these.", "quiet")
    for role, label in _ROLES.items():
        form.choices(
            role,
            label,
            (each.name for each in measures),
            _having(role, measures, _taken(form, proposed)),
            placeholder="None",
        )
    show_save(form, partial(_entered, proposed, measures), label="Confirm")


def _taken(form: Form, proposed: list[Proposal]) -> dict[str, Facts]:
    return {proposal.name: proposal.facts for proposal in proposed if form.get(f"take {proposal.name}", True)}


def _having(role: Role, measures: list[Measure], taken: dict[str, Facts]) -> list[str]:
    return [each.name for each in measures if (taken.get(each.name, Facts()).role or each.role) == role]


def _entered(proposed: list[Proposal], measures: list[Measure], form: Form) -> dict[str, Any]:
    knowledge = form.start.values["knowledge"]
    spelt = {column_key(name): name for name in knowledge["columns"]}

    def facts(name: str) -> dict[str, Any]:
        found: dict[str, Any] = knowledge["columns"].setdefault(spelt.get(column_key(name), name), {})
        return found

    for name, taken in _taken(form, proposed).items():
        facts(name).update(taken.model_dump(mode="json", exclude={"role"}, exclude_defaults=True))
    chosen = {role: form.get(role, _having(role, measures, _taken(form, proposed))) for role in _ROLES}
    for measure in measures:
        roles = [role for role in _ROLES if measure.name in chosen[role]] or ["other"]
        if len(roles) > 1:
            raise Refusal(f"{measure.name} stands under both {_ROLES[roles[0]]} and {_ROLES[roles[1]]}.")
        if roles[0] != measure.role:
            facts(measure.name)["role"] = roles[0]
    return {"knowledge": knowledge}
