"""What a change does to a study, found by comparing the study before it with the study after.

A change that is only rehearsed gives the same `Effects` as the real one, so what a reviewer is asked is what happens.
"""

from dataclasses import dataclass

from rules.alerting.actions import NO_RISK
from sessions.review import ACCEPTED, Standing
from sessions.state import State
from workbench.setting_words import Difference, differences
from workbench.study.view import View
from workbench.wording import action_words, counted, headline

STATUS_WORDS = {
    "proposed": "waiting",
    "runner-up": "weak evidence",
    "accepted": "approved",
    "superseded": "no longer proposed",
}


@dataclass(frozen=True)
class RuleState:
    words: str  # with its action
    status: str
    visits: int  # that it catches alone, among the development patients


@dataclass(frozen=True)
class RuleEffect:
    id: int
    mandatory: bool
    before: RuleState
    after: RuleState
    why: str  # if it needs a fresh look


@dataclass(frozen=True)
class Effects:
    settings: list[Difference]
    rules: list[RuleEffect]
    ends_causes_approval: bool
    worth_before: str  # the approved set's headline
    worth_after: str
    dated: bool
    entries: range  # its positions in the log; `Undoing.take_back` takes them

    @property
    def seen(self) -> int:
        """The last entry before it."""
        return self.entries.start - 1

    @property
    def unapproved(self) -> list[int]:
        """The rules that it takes out of the approved set."""
        return [rule.id for rule in self.rules if rule.before.status == ACCEPTED != rule.after.status]

    @property
    def large(self) -> bool:
        """Whether a reviewer should be asked first."""
        approvals = any(difference.key == "approvals" for difference in self.settings)
        return bool(self.rules) or self.ends_causes_approval or self.worth_before != self.worth_after or approvals

    @property
    def consequences(self) -> list[str]:
        """What follows for the rules, the causes and the approved set, as sentences."""
        sentences = [self._about(rule) for rule in self.rules]
        if self.ends_causes_approval:
            sentences.append("The causes lose their approval, and releases leave them out until they have it again.")
        if self.worth_before != self.worth_after:
            sentences += [f"The approved set before: {self.worth_before}", f"After: {self.worth_after}"]
        return sentences

    def _about(self, rule: RuleEffect) -> str:
        before, after = rule.before, rule.after
        name = f"Mandatory rule {rule.id}" if rule.mandatory else f"Rule {rule.id}"
        if before.status == after.status:
            parts = [f"{name} stays {status_words(after.status)}."]
        else:
            parts = [f"{name} goes from {status_words(before.status)} to {status_words(after.status)}."]
        parts.append(f"“{after.words}”" if before.words == after.words else f"“{before.words}” becomes “{after.words}”")
        if rule.why:
            parts.append(f"{rule.why} It needs a fresh look.")
        if before.visits != after.visits:
            caught = counted(after.visits, "visit" if self.dated else "positive row")
            parts.append(f"It catches {caught} instead of {before.visits:,}.")
        return " ".join(parts)


def effects(before: View, after: View) -> Effects:
    rules = []
    for id_, new in after.state.rules.items():
        old = before.state.rules[id_]
        if old != new or before.state.status(old) != after.state.status(new):
            why = new.reopened if new.reopened != old.reopened else ""
            mandatory = old.mandatory or new.mandatory
            rules.append(RuleEffect(id_, mandatory, _rule_state(before, old), _rule_state(after, new), why))
    return Effects(
        settings=differences(before.settings.values, after.settings.values),
        rules=rules,
        ends_causes_approval=causes_approved(before.state) and not causes_approved(after.state),
        worth_before=headline(before.assessment.as_dict(), before.data.dated),
        worth_after=headline(after.assessment.as_dict(), after.data.dated),
        dated=after.data.dated,
        entries=range(len(before.state.log) + 1, len(after.state.log) + 1),
    )


def causes_approvers(state: State) -> list[str]:
    return list({who.casefold(): who for who in state.causes_approved_by}.values())


def causes_approved(state: State) -> bool:
    return len(causes_approvers(state)) >= state.settings.approvals


def in_service(state: State, rule: Standing) -> bool:
    """Whether a release made now would hold the rule."""
    return state.status(rule) == ACCEPTED and rule.action != NO_RISK


def status_words(status: str) -> str:
    return STATUS_WORDS.get(status, status)


def rule_words(sentence: str, action: str, mandatory: bool, problem: str) -> str:
    """All that a vote on a rule is about."""
    parts = [sentence, f"Action: {action_words(action)}."]
    if mandatory:
        parts.append("Mandatory.")
    if problem:
        parts.append(f"Watches: {problem}.")
    return " ".join(parts)


def _rule_state(view: View, rule: Standing) -> RuleState:
    words = rule_words(view.data.words(rule.text), rule.action, rule.mandatory, rule.problem)
    return RuleState(words, view.state.status(rule), view.data.figures(rule.text).visits)
