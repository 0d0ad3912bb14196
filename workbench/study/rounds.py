"""Rounds of learning."""

from dataclasses import asdict, dataclass
from importlib.metadata import version as installed
from itertools import count
from typing import Any, Unpack

from diaries.errors import Refusal
from rules.language.parser import parse
from rules.language.printer import identity
from rules.learning import expectation
from rules.learning.round import Learned, learn_round
from rules.learning.shapes import shape
from rules.learning.tuning import TUNING
from rules.progress import Progress, no_progress
from rules.scoring.figures import Costs
from sessions.entries.rounds import Expected, Proposed, Round
from sessions.feedback import feedback
from sessions.log import Entry
from sessions.state import State
from workbench.study.configuring import write_settings
from workbench.study.core import By, Core
from workbench.study.deciding import same_rule
from workbench.study.view import Data, View

_NOT_SHAPING = ("round", "release", "test-check", "confirm-cause", "approve-causes")


@dataclass(frozen=True)
class Learning:
    core: Core

    def learn(
        self,
        learner: str = "ripper",
        fn_cost: float | None = None,
        seed: int = 0,
        progress: Progress = no_progress,
        **by: Unpack[By],
    ) -> dict[str, Any]:
        """Look for what the approved rules still miss. `fn_cost` changes the study's cost matrix."""
        author, view = self.core.author(by, "review" if fn_cost is None else "release"), self.core.view()
        if not 0 <= seed < 2**32:
            raise Refusal("The seed must be a whole number from 0 to 4294967295.")
        changes = {} if fn_cost is None else {"costs": {"miss": fn_cost}}
        costs = view.settings.changed(changes).costs
        # Reviewers can go on deciding meanwhile: the study is locked only to record the result.
        learned = _learned(view, costs, learner, seed, progress)
        scorer, covering = view.data.development, list(view.covering.values())
        now = scorer.together(covering)
        offered = scorer.together([*covering, *(proposal.rule for proposal in learned.proposals if not proposal.weak)])
        with self.core.store.writing() as writer:
            write_settings(writer, writer.state.settings.changed(changes), view.data.files, author)
            new_ids, proposals = count(len(writer.state.rules) + 1), []
            for each in learned.proposals:
                same = same_rule(writer.state, identity(each.rule))
                id_ = same.id if same else next(new_ids)
                proposals.append(
                    Proposed(
                        id=id_,
                        text=str(each.rule),
                        weak=each.weak,
                        stability=each.stability,
                        expected=_logged(each.expected),
                    )
                )
            libraries = ["rule-workbench", "numpy", "pandas", "pyarrow", "scikit-learn"]
            if learner != "ripper":
                libraries.append("wittgenstein")
            body = Round(
                round=len(writer.state.rounds) + 1,
                data_version=view.state.data[-1].version,
                log_position=len(view.state.log),
                learner=learner,
                seed=seed,
                costs=costs.model_dump(),
                learning=view.settings.learning.model_dump(),
                horizon=view.data.horizon,
                libraries={name: installed(name) for name in libraries},
                proposals=proposals,
                advice=learned.advice,
                cost_never=now.baseline(costs),
                cost_approved=now.cost(costs),
                cost_with_proposals=offered.cost(costs),
                expected=_logged(learned.expected),
                form=learned.form,
                tuning=asdict(TUNING),
            )
            writer.append(author, body)
        return _described(writer.state, len(writer.state.rounds))

    def rounds(self) -> list[dict[str, Any]]:
        """Each with what is new, gone or changed since the one before, and the log entries that shaped it."""
        state = self.core.store.state()
        return [_described(state, number) for number in range(1, len(state.rounds) + 1)]

    def repeat(self, number: int, progress: Progress = no_progress) -> dict[str, Any]:
        """Run a past round again, on the study as it stood then. Nothing is recorded."""
        state = self.core.store.state()
        if not 1 <= number <= len(state.rounds):
            raise Refusal(f"There is no round {number}; the study has {len(state.rounds)}.")
        body = state.rounds[number - 1].body
        then = State().after(state.log[: body.log_position])
        version = self.core.store.version(state.data[body.data_version - 1].digest)
        view = View(then, Data(version, then.settings.horizon, then.settings.knowledge, then.corrections))
        learned = _learned(view, Costs(**body.costs), body.learner, body.seed, progress)
        found = [(str(p.rule), p.weak, p.stability) for p in learned.proposals]
        return {
            "same": found == [(p.text, p.weak, p.stability) for p in body.proposals],
            "rules": [text for text, _, _ in found],
            "patient_erased": _lost_patient(state, state.rounds[number - 1]),
            "libraries_changed": [name for name, was in body.libraries.items() if installed(name) != was],
        }


def _learned(view: View, costs: Costs, learner: str, seed: int, progress: Progress) -> Learned:
    asked = feedback(view.state, view.data.parsed)
    return learn_round(view.data.development.cohort, costs, asked, view.settings.learning, learner, seed, progress)


def _logged(expected: expectation.Expected | None) -> Expected | None:
    return Expected(**asdict(expected)) if expected else None


def _described(state: State, number: int) -> dict[str, Any]:
    entry = state.rounds[number - 1]
    previous = state.rounds[number - 2].body if number > 1 else None
    before = {p.id: p.text for p in previous.proposals if not p.weak} if previous else {}
    after = {p.id: p.text for p in entry.body.proposals if not p.weak}
    gone = {shape(parse(text)): id_ for id_, text in before.items() if id_ not in after}
    new = {id_: gone.pop(shape(parse(text)), None) for id_, text in after.items() if id_ not in before}
    shaping = state.log[previous.log_position if previous else 0 : entry.body.log_position]
    return entry.body.model_dump(exclude={"kind"}) | {
        "at": entry.at,
        "who": entry.who,
        "new": [id_ for id_, was in new.items() if was is None],
        "changed": [{"id": id_, "was": was} for id_, was in new.items() if was is not None],
        "gone": list(gone.values()),
        "improved": entry.body.cost_with_proposals < entry.body.cost_approved,
        "shaped_by": [each.position for each in shaping if each.kind not in _NOT_SHAPING],
        "patient_erased": _lost_patient(state, entry),
    }


def _lost_patient(state: State, round_: Entry[Round]) -> bool:
    later = (erasure for erasure in state.erasures if erasure.position > round_.body.log_position)
    return any(round_.body.data_version in erasure.body.versions for erasure in later)
