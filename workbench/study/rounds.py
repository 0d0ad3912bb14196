"""Rounds of learning."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version as installed
from itertools import count
from typing import Any, Never, TypedDict, Unpack, cast

from diaries.errors import Refusal
from rules.alerting.actions import LEARNED_ACTION
from rules.alerting.budget import BudgetValues
from rules.language.parser import parse
from rules.language.printer import identity
from rules.learning import expectation
from rules.learning.round import Learned, Proposal, learn_round
from rules.learning.shapes import shape
from rules.learning.tuning import TUNING
from rules.progress import Progress, no_progress
from rules.scoring.assessment import assess, with_rules
from sessions.entries.rounds import Expected, Proposed, Round
from sessions.feedback import feedback
from sessions.log import Entry
from sessions.state import State
from workbench.study import rows
from workbench.study.budget_round import learned_within
from workbench.study.configuring import write_settings
from workbench.study.core import By, Core
from workbench.study.deciding import same_rule
from workbench.study.setting_values import CostValues, LearningValues
from workbench.study.view import Data, View

_NOT_SHAPING = ("round", "release", "test-check", "confirm-cause", "approve-causes")
_LIBRARIES = ("rule-workbench", "numpy", "pandas", "pyarrow", "scikit-learn")


class ProposalRow(TypedDict):
    id: int
    text: str
    weak: bool  # only a runner-up
    stability: float | None
    expected: rows.Expected | None  # of the rule by itself, on new patients
    action: str | None  # set where a budget chose it


class Change(TypedDict):
    id: int
    was: int  # the last round's rule on the same signs


class RoundRow(TypedDict):
    round: int
    at: str
    who: str
    proposals: list[ProposalRow]
    form: str  # conjunctions, a score or both
    expected: rows.Expected | None  # what its rules add to the approved ones, on new patients
    advice: str
    # On the development patients, under the alert policy:
    cost_never: float
    cost_approved: float
    cost_with_proposals: float
    improved: bool
    # Against the round before:
    new: list[int]
    changed: list[Change]
    gone: list[int]
    shaped_by: list[int]  # positions in the log
    # What it takes to repeat it:
    data_version: int
    log_position: int
    learner: str
    seed: int
    costs: CostValues
    budget: BudgetValues | dict[str, Never]  # empty if none was set
    learning: LearningValues
    tuning: dict[str, float]
    horizon: int
    libraries: dict[str, str]
    patient_erased: bool


class Repeated(TypedDict):
    same: bool
    rules: list[str]
    # Why it may differ:
    patient_erased: bool
    libraries_changed: list[str]
    learner_changed: bool


@dataclass(frozen=True)
class Learning:
    core: Core

    def learn(
        self,
        learner: str = "ripper",
        fn_cost: float | None = None,
        seed: int = 0,
        progress: Progress = no_progress,
        budget: float | None = None,
        **by: Unpack[By],
    ) -> RoundRow:
        """Look for what the approved rules still miss.

        `fn_cost` changes the study's cost of a miss, and `budget` its alerts per 100 patient-days; 0 lifts the
        budget. Under a budget, the round proposes what warns of the most visits within it.

            study.learn(budget=5)["expected"]
        """
        changes: dict[str, Any] = {}
        if fn_cost is not None:
            changes["costs"] = {"miss": fn_cost}
        if budget is not None:
            changes["budget"] = {"per_100_days": budget}
        author, view = self.core.author(by, "release" if changes else "review"), self.core.view()
        if not 0 <= seed < 2**32:
            raise Refusal("The seed must be a whole number from 0 to 4294967295.")
        if changes:
            asked = view.settings.changed(changes)
            view = _under(view, asked.costs.model_dump(), asked.budget.model_dump())
        # Reviewers can go on deciding meanwhile: the study is locked only to record the result.
        learned = _learned(view, learner, seed, progress)
        cost_approved, cost_with_proposals = view.assessment.cost, _cost_with(learned.proposals, view)
        libraries = _LIBRARIES if learner == "ripper" else (*_LIBRARIES, "wittgenstein")
        with self.core.store.writing() as writer:
            write_settings(writer, writer.state.settings.changed(changes), view.data.files, author)
            body = Round(
                round=len(writer.state.rounds) + 1,
                data_version=view.state.data[-1].version,
                log_position=len(view.state.log),
                learner=learner,
                seed=seed,
                costs=view.costs.model_dump(),
                budget=view.settings.budget.model_dump() if view.settings.budget.is_set else {},
                learning=view.settings.learning.model_dump(),
                tuning=asdict(TUNING),
                horizon=view.data.horizon,
                libraries={name: installed(name) for name in libraries},
                proposals=_numbered(learned.proposals, writer.state),
                form=learned.form,
                expected=_logged(learned.expected),
                advice=learned.advice,
                cost_never=view.assessment.cost_never,
                cost_approved=cost_approved,
                cost_with_proposals=cost_with_proposals,
            )
            writer.append(author, body)
        return _described(writer.state, len(writer.state.rounds))

    def rounds(self) -> list[RoundRow]:
        """Each with what is new, gone or changed since the one before, and the log entries that shaped it."""
        state = self.core.store.state()
        return [_described(state, number) for number in range(1, len(state.rounds) + 1)]

    def repeat(self, number: int, progress: Progress = no_progress) -> Repeated:
        """Run a past round again, on the study as it stood then. Nothing is recorded."""
        state = self.core.store.state()
        if not 1 <= number <= len(state.rounds):
            raise Refusal(f"There is no round {number}; the study has {len(state.rounds)}.")
        body = state.rounds[number - 1].body
        then = state.at(body.log_position)
        version = self.core.store.version(state.data[body.data_version - 1].digest)
        view = View(then, Data(version, then.settings.horizon, then.settings.knowledge, then.corrections))
        learned = _learned(_under(view, body.costs, body.budget), body.learner, body.seed, progress)
        found = [(str(p.rule), p.weak, p.stability) for p in learned.proposals]
        return {
            "same": found == [(p.text, p.weak, p.stability) for p in body.proposals],
            "rules": [text for text, _, _ in found],
            "patient_erased": _lost_patient(state, state.rounds[number - 1]),
            "libraries_changed": [name for name, was in body.libraries.items() if installed(name) != was],
            "learner_changed": body.tuning != asdict(TUNING),
        }


def _under(view: View, costs: dict[str, Any], budget: dict[str, Any]) -> View:
    """The study as it is once the round's own changes to its settings are logged."""
    values = view.state.setting_values | {"costs": costs, "budget": budget}
    return View(replace(view.state, setting_values=values), view.data)


def _learned(view: View, learner: str, seed: int, progress: Progress) -> Learned:
    settings = view.settings
    if not settings.budget.is_set:
        asked = feedback(view.state, view.data.parsed)
        return learn_round(view.data.development.cohort, view.costs, asked, settings.learning, learner, seed, progress)
    if learner != "ripper":
        raise Refusal(f"Only ripper learns under a budget. To ask {learner}, lift the budget first: set it to 0.")
    return learned_within(settings.budget, view, progress)


def _cost_with(proposals: Sequence[Proposal], view: View) -> float:
    alerter = view.alerter
    for proposal in proposals:
        if not proposal.weak:
            alerter = with_rules(alerter, [proposal.rule], proposal.action or LEARNED_ACTION)
    return assess(alerter, view.data.development, view.costs).cost


def _numbered(proposals: Sequence[Proposal], state: State) -> list[Proposed]:
    """A rule that the study knows already keeps its number."""
    new_ids, numbered = count(len(state.rules) + 1), []
    for each in proposals:
        same = same_rule(state, identity(each.rule))
        numbered.append(
            Proposed(
                id=same.id if same else next(new_ids),
                text=str(each.rule),
                weak=each.weak,
                stability=each.stability,
                expected=_logged(each.expected),
                action=each.action,
            )
        )
    return numbered


def _logged(expected: expectation.Expected | None) -> Expected | None:
    return Expected(**asdict(expected)) if expected else None


def _described(state: State, number: int) -> RoundRow:
    entry = state.rounds[number - 1]
    previous = state.rounds[number - 2].body if number > 1 else None
    before = {p.id: p.text for p in previous.proposals if not p.weak} if previous else {}
    after = {p.id: p.text for p in entry.body.proposals if not p.weak}
    gone = {shape(parse(text)): id_ for id_, text in before.items() if id_ not in after}
    new = {id_: gone.pop(shape(parse(text)), None) for id_, text in after.items() if id_ not in before}
    shaping = state.log[previous.log_position if previous else 0 : entry.body.log_position]
    row = entry.body.model_dump(exclude={"kind"}) | {
        "at": entry.at,
        "who": entry.who,
        "new": [id_ for id_, was in new.items() if was is None],
        "changed": [{"id": id_, "was": was} for id_, was in new.items() if was is not None],
        "gone": list(gone.values()),
        "improved": bool(after) if entry.body.budget else entry.body.cost_with_proposals < entry.body.cost_approved,
        "shaped_by": [each.position for each in shaping if each.kind not in _NOT_SHAPING],
        "patient_erased": _lost_patient(state, entry),
    }
    return cast(RoundRow, row)


def _lost_patient(state: State, round_: Entry[Round]) -> bool:
    later = (erasure for erasure in state.erasures if erasure.position > round_.body.log_position)
    return any(round_.body.data_version in erasure.body.versions for erasure in later)
