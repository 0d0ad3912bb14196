"""What a reviewer has before them: their queue, what to beware of in a rule, and what to do next."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from diaries.errors import Refusal
from rules.alerting.actions import NO_RISK
from rules.alerting.policy import AlertRule
from rules.language.printer import identity
from rules.scoring.workload import over_budget
from sessions.feedback import bars
from sessions.review import ACCEPTED, DISPUTED, PROPOSED, REJECTED, RUNNER_UP
from workbench.study.core import Core
from workbench.study.deciding import same_rule
from workbench.study.ranking import Ranking
from workbench.study.rows import row_of
from workbench.study.view import View
from workbench.wording import action_words, counted, headline

Rule = Mapping[str, Any]  # a row of `Study.rules`
Step = Literal["import", "learn", "review", "release", "watch"]
_MANY_UNSEEN = 0.2  # of the visits


@dataclass(frozen=True)
class Outline:
    """What sort of study this is."""

    has_data: bool = False
    dated: bool = True  # False for a plain table
    simulated: bool = False
    has_test_patients: bool = False


@dataclass(frozen=True)
class Queue:
    """The ranked rules, as one reviewer finds them."""

    waiting: list[Rule]
    runners_up: list[Rule]
    approved: list[Rule]
    rejected: list[Rule]
    everything: list[Rule]
    decided: int


@dataclass(frozen=True)
class Reviewing:
    core: Core

    def outline(self) -> Outline:
        """Also for a study without data."""
        if not (versions := self.core.store.state().data):
            return Outline()
        data = self.core.view().data
        return Outline(True, data.dated, versions[-1].simulated, bool(data.version.test.any()))

    def queue(self) -> Queue:
        """For the study's reviewer. One who has voted on a rule waits for the others."""
        ranked: list[Rule] = [*Ranking(self.core).rules()]
        approvals = self.core.view().settings.approvals
        waiting = [rule for rule in ranked if _waits(rule, self.core.reviewer or "", approvals)]

        def with_status(*statuses: str) -> list[Rule]:
            return [rule for rule in ranked if rule["status"] in statuses]

        decided = sum(rule not in waiting for rule in with_status(PROPOSED, ACCEPTED, REJECTED))
        return Queue(waiting, with_status(RUNNER_UP), with_status(ACCEPTED), with_status(REJECTED), ranked, decided)

    def in_play(self) -> list[Rule]:
        """The rules that are approved or may yet be, and that can run."""
        parsed, playing = self.core.view().data.parsed, (ACCEPTED, PROPOSED, RUNNER_UP, DISPUTED)
        return [rule for rule in Ranking(self.core).rules() if rule["status"] in playing and parsed(rule["rule"])]

    def next_step(self) -> Step:
        """Where the study stands in the loop of learning, reviewing and releasing."""
        state = self.core.store.state()
        if not state.data:
            return "import"
        if self.queue().waiting:
            return "review"
        if not state.rounds:
            return "learn"
        newest = state.rounds[-1]
        if any(entries[-1].position > newest.position for entries in state.history.values()):
            return "learn"
        if newest.body.data_version != state.data[-1].version or not state.approved:
            return "learn"
        decided_at = max(state.history[rule.id][-1].position for rule in state.approved)
        return "watch" if state.releases and state.releases[-1].position > decided_at else "release"

    def silence_advice(self) -> str:
        """Where many visits have no entry before them, no rule can help, but the alert policy can. Otherwise empty."""
        view = self.core.view()
        policy, (first, stop) = view.settings.policy, view.data.development.cohort.visit_rows
        unseen = int((first == stop).sum())
        if not view.data.dated or unseen <= _MANY_UNSEEN * len(first):
            return ""
        fact = (
            f"{unseen:,} of {counted(len(first), 'visit')} had no diary entry on the day or in the "
            f"{counted(view.data.horizon, 'day')} before, so no rule can catch them."
        )
        if policy.silent_days:
            silence = counted(policy.silent_days, "day")
            return f"{fact} The alert policy looks for silence: {silence} without an entry raises an alert."
        return f"{fact} To alert when a patient stops reporting, set the days of silence in the alert policy."

    def cautions(self, rule: Rule) -> list[str]:
        """What its figures could hide."""
        view = self.core.view()
        mild = not view.brings_clinician(rule["action"])
        caught = "visits" if view.data.dated else "rows"
        cautions = [rule["attention"]] if rule["attention"] else []
        if rule["reopened"] and rule["reopened"] not in rule["attention"]:
            cautions.append(rule["reopened"])
        if rule["status"] == RUNNER_UP:
            cautions.append("Weak evidence: this may be chance. Judge whether it makes clinical sense.")
        if rule["too_late"]:
            cautions.append("Too late to warn: it fires only on the day of the visit.")
        if rule["one_patient"] and view.data.dated:
            cautions.append("Most of its catches come from one patient.")
        if 20 * rule["tn"] < rule["fp"]:
            cautions.append("It fires almost always, which pays only if a miss is very dear.")
        if mild and rule["visits"] > 0:
            cautions.append(
                f"Its action, “{action_words(rule['action'])}”, brings no clinician in. "
                f"So the headline does not count these {caught} as caught."
            )
        return [*cautions, *_over_budget_with(rule, view)]

    def before_rejecting(self, rule_id: int) -> list[str]:
        """What would be lost, in sentences. Nothing is, unless the rule is approved."""
        view = self.core.view()
        rule = view.state.rule(rule_id)
        if view.state.status(rule) != ACCEPTED:
            return []
        others = replace(view.alerter, rules=tuple(each for each in view.alerter.rules if each.id != rule.id))
        without = view.assessed(others)
        return [
            f"The next release leaves out this {'mandatory ' if rule.mandatory else ''}rule: {self.words(rule.text)}",
            f"The approved set now: {headline(view.assessment.as_dict(), view.data.dated)}",
            f"Without it: {headline(without.as_dict(), view.data.dated)}",
        ]

    def before_saving(self, rule_id: int | None, text: str, action: str, mandatory: bool, problem: str) -> list[str]:
        """What saving would do beyond the obvious, in sentences. Without `rule_id`, the rule is new."""
        view, effects = self.core.view(), []
        state = view.state
        rule = state.rule(rule_id) if rule_id else same_rule(state, identity(view.data.rule(text)))
        if rule and rule_id is None:
            effects.append(f"The study has this already, as rule {rule.id}, which is {state.status(rule)}.")
        if rule and rule.content == {"text": text, "action": action, "mandatory": mandatory, "problem": problem}:
            return effects
        effects += Ranking(self.core).preview(text, rule_id, action)["warnings"]
        if rule and rule.rejects:
            effects.append(
                f"{' and '.join(rule.rejects)} rejected it. Saving sets that aside, and approves your version."
            )
        if rule and rule.id in view.covering and not view.brings_clinician(action):
            effects.append("It will no longer bring a clinician in, so what it catches stops counting as caught.")
        if rule and rule_id and rule.mandatory and not mandatory:
            effects.append("It will no longer be mandatory.")
        if rule and state.status(rule) == ACCEPTED and view.settings.approvals > 1:
            effects.append(
                f"It leaves the approved set until {view.settings.approvals} reviewers have approved it anew."
            )
        return effects

    def news(self, seen: Rule) -> str:
        """What has become of a rule since it was this row, and by whom. Empty if it is the same."""
        view = self.core.view()
        rule = view.state.rule(seen["id"])
        if not (found := _differences(seen, row_of(rule, view))):
            return ""
        names = dict.fromkeys(entry.who for entry in view.state.history[rule.id] if entry.position > seen["seen"])
        by = f", by {' and '.join(names)}" if names else ""
        return " ".join([f"Rule {rule.id} was changed meanwhile{by}.", *found])

    def words(self, rule: str) -> str:
        """A rule's text as a sentence."""
        return str(self.core.view().data.words(rule))

    def warm_up(self) -> None:
        """Does now what the first clicks would wait for."""
        with suppress(Refusal):
            view = self.core.view()
            self.queue()
            view.assessment.as_dict()
            view.data.adviser(bars(view.state))
            view.data.references  # noqa: B018


def _differences(before: Rule, after: Rule) -> list[str]:
    found = []
    if before["rule"] != after["rule"]:
        found.append(f"It read “{before['words']}” and now reads “{after['words']}”")
    if before["action"] != after["action"]:
        found.append(f"Its action was {action_words(before['action'])} and is now {action_words(after['action'])}.")
    if before["mandatory"] != after["mandatory"]:
        found.append("It is now mandatory." if after["mandatory"] else "It is no longer mandatory.")
    if before["problem"] != after["problem"]:
        found.append(f"It now watches {after['problem'] or 'no particular problem'}.")
    if before["status"] != after["status"]:
        found.append(f"It was {before['status']} and is now {after['status']}.")
    return found


def _waits(rule: Rule, reviewer: str, approvals: int) -> bool:
    if rule["attention"] or rule["status"] == DISPUTED:
        return True
    votes = [*rule["accepted_by"], *rule["rejected_by"]]
    undecided = rule["status"] == PROPOSED or (rule["status"] == REJECTED and len(votes) < approvals)
    return undecided and reviewer.casefold() not in map(str.casefold, votes)


def _over_budget_with(rule: Rule, view: View) -> list[str]:
    """A plan's new rule may fit only once the approved rules that it replaces are rejected."""
    condition, budget = view.data.parsed(rule["rule"]), view.settings.budget
    if not (budget.is_set and condition) or rule["id"] in view.approved or rule["action"] == NO_RISK:
        return []
    rules = (*view.alerter.rules, AlertRule(rule["id"], condition, rule["action"], rule["problem"]))
    with_it = view.assessed(replace(view.alerter, rules=rules))
    over = over_budget(with_it, budget)
    return [f"With it, the approved set would be over budget. {' '.join(over)} See Plan."] if over else []
