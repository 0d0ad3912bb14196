"""All that someone should know before signing a release off."""

from dataclasses import dataclass

from diaries.reading.layout import Reading
from rules.alerting.actions import NO_RISK, Action
from rules.alerting.budget import Burden
from rules.alerting.release import FORMAT_VERSION, Release
from rules.language.expansion import measures_read
from rules.scoring.workload import burden
from sessions.entries.data import Import
from sessions.entries.settings import SettingsChange
from sessions.review import ACCEPTED, DISPUTED, PROPOSED, Standing
from sessions.state import State
from workbench.study.effects import causes_approved, causes_approvers, in_service
from workbench.study.release_changes import Contents, change_sentences, changes, reading_changes
from workbench.study.view import View
from workbench.wording import action_words, counted, headline


@dataclass(frozen=True)
class ToSign:
    seen: int  # the position in the log that all this is true at; `release` takes it
    dated: bool
    headline: str  # on the development patients
    rules: list[int]
    policy: list[str]  # as sentences
    actions: dict[str, Action]  # those that it can raise
    burden: Burden
    newest: int | None  # the newest release
    changes: list[str]  # since that one
    cautions: list[str]  # each limit of the budget that it passes, what it leaves out, flagged rules, missing units
    obstacles: list[str]  # why it cannot be released


def to_sign(view: View, newest: Release | None) -> ToSign:
    state, load = view.state, burden(view.assessment, view.settings.budget)
    over_budget = (f"Over budget: {sentence}" for sentence in load["over_budget"])
    return ToSign(
        seen=len(state.log),
        dated=view.data.dated,
        headline=headline(view.assessment.as_dict(), view.data.dated),
        rules=[rule.id for rule in state.approved if in_service(state, rule)],
        policy=_policy(view),
        actions=_actions(view),
        burden=load,
        newest=newest.release if newest else None,
        changes=_since(newest, view) if newest else [],
        cautions=[*over_budget, *_left_out(view), *_flagged(view), *_without_unit(view)],
        obstacles=obstacles(view),
    )


def _since(newest: Release, view: View) -> list[str]:
    """The page offers a new release only if there is something here."""
    found = change_sentences(changes(Contents.released(newest), Contents.approved(view)))
    later = [entry.body for entry in view.state.log[newest.log_position :]]
    mappings = (body.before for body in later if isinstance(body, SettingsChange) and "reading" in body.before)
    if then := next(mappings, None):
        reading = Reading.model_validate(then["reading"])
        found += reading_changes(reading, view.settings.reading)
    if any(isinstance(body, Import) for body in later):
        found.append(f"Its figures come from data version {view.state.data[-1].version}, which is newer")
    if newest.format_version < FORMAT_VERSION:
        found.append(f"Its file has format {FORMAT_VERSION}, in place of format {newest.format_version}")
    return found


def obstacles(view: View) -> list[str]:
    """A rule that was approved must not drop out of service because nobody has looked at it."""
    found = []
    for rule in (rule for rule in view.state.rules.values() if rule.action != NO_RISK):
        if in_service(view.state, rule) and rule.id not in view.approved:
            found.append(f"Approved rule {rule.id} cannot run: {view.data.read(rule.text)[1]} Edit or reject it.")
        if rule.reopened and not rule.withdrawn:
            found.append(f"Rule {rule.id} needs a fresh look. {rule.reopened} Accept, edit or reject it first.")
        elif rule.mandatory and _slipped(rule, view.state):
            remedy = "Settle that" if rule.rejects else "Have it approved, or reject it,"
            found.append(f"Mandatory rule {rule.id} was approved, but now {_why_waiting(rule, view)}. {remedy} first.")
    if causes_approved(view.state):
        faults = ((cause, view.data.read(condition)[1]) for cause, condition in view.settings.causes.conditions)
        found += dict.fromkeys(f"The cause {cause} cannot run: {fault} Edit it." for cause, fault in faults if fault)
    return found if found or view.alerter.rules else ["No rule is approved, so there is nothing to release."]


def _slipped(rule: Standing, state: State) -> bool:
    """Once approved, and now waiting: more approvals are asked for, or it was edited, or one expert disputes it."""
    if state.status(rule) not in (PROPOSED, DISPUTED):
        return False
    standings = state.standings(rule.id)
    return any(then.verdict(state.approvals_at(entry.position)) == ACCEPTED for entry, then in standings)


def _why_waiting(rule: Standing, view: View) -> str:
    return "it is disputed" if rule.rejects else f"it has {len(rule.accepts)} of {view.settings.approvals} approvals"


def _left_out(view: View) -> list[str]:
    state = view.state
    waiting = [
        rule for rule in state.rules.values() if state.status(rule) in (PROPOSED, DISPUTED) and not rule.reopened
    ]
    cautions = [
        f"Mandatory rule {rule.id} is left out: {_why_waiting(rule, view)}."
        for rule in waiting
        if rule.mandatory and not _slipped(rule, state)
    ]
    if others := sum(not rule.mandatory for rule in waiting):
        cautions.append(f"Still waiting for review, and so left out: {counted(others, 'rule')}.")
    return cautions


def _flagged(view: View) -> list[str]:
    return [
        f"Rule {id_} was flagged in service: {why}" for id_, why in view.state.flagged.items() if id_ in view.approved
    ]


def _without_unit(view: View) -> list[str]:
    """A FHIR value that has a unit cannot be checked against a measure that has none."""
    read = (*measures_read(rule.condition, view.data.catalogue) for rule in view.alerter.rules)
    amounts = (m for m in read if m.kind == "number" and not (m.formula or m.yes_no or m.source == "patients"))
    # A symptom's scale has no unit, unless a code says that it is measured. A dose is never checked.
    names = dict.fromkeys(m.words for m in amounts if not m.unit and m.role != "drug" and (m.code or m.role == "other"))
    if not (names and view.data.dated):
        return []
    return [
        f"No unit is set for {', '.join(names)}. If the service reads FHIR, set each first: "
        "a value that comes with a unit may otherwise raise an alert that asks a person to check it."
    ]


def _actions(view: View) -> dict[str, Action]:
    policy, actions = view.settings.policy, view.settings.actions
    named = {*policy.actions, policy.action_for_unreadable(actions)}
    named |= {action for rule in view.alerter.rules for action, _ in rule.steps}
    return {name: action for name, action in actions.items() if name in named}


def _policy(view: View) -> list[str]:
    policy, dated = view.settings.policy, view.data.dated
    sentences = [f"Where several rules hold on one {'day' if dated else 'row'}, the most urgent action wins."]
    if dated and policy.cooldown_days:
        rest = counted(policy.cooldown_days, "day")
        sentences.append(f"A rule is muted for {rest}, unless it is an emergency or things get clearly worse.")
    elif dated:
        sentences.append("There is no cooldown: a rule alerts on every day on which it holds.")
    if policy.escalate_to:
        sentences.append(f"Two lesser alerts on different problems become: {action_words(policy.escalate_to)}.")
    if dated and policy.silent_days:
        silence = counted(policy.silent_days, "day")
        sentences.append(f"No diary entry for {silence} raises: {action_words(policy.silent_action)}.")
    elif dated:
        sentences.append("A patient who stops reporting raises no alert.")
    unreadable = action_words(policy.action_for_unreadable(view.settings.actions))
    sentences.append(f"A value that a rule needs and that cannot be read raises: {unreadable}.")
    if causes_approved(view.state):
        sentences.append(f"Alerts name a likely cause, as approved by {', '.join(causes_approvers(view.state))}.")
    elif view.settings.causes.causes:
        sentences.append("Alerts name no likely cause, since the causes are not approved.")
    return sentences
