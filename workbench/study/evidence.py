"""How good the rules are: evaluation, comparison and the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict, Unpack

from diaries.errors import Refusal
from rules.alerting.actions import NO_RISK
from rules.evidence.evaluation import RATIOS, LearnerFigures, OnTestPatients, cross_validate, learner_figures, worth
from rules.progress import Progress, no_progress, part_of
from rules.scoring.assessment import assess
from rules.scoring.workload import workload
from sessions.feedback import bars
from workbench.output import write_text
from workbench.study.core import By, Core, FilePath
from workbench.study.importing import Importing
from workbench.study.planning import Planning
from workbench.study.protocols import Protocols, compared_protocols
from workbench.study.setting_values import CostValues
from workbench.study.view import View
lazy from rules.evidence.comparison import Comparison
lazy from rules.evidence.models import QUICK, THOROUGH
lazy from workbench.documents.report import report
lazy from workbench.study.assessing import assessed
lazy from workbench.study.findings import ClinicsQuestion, Compared, Evidence


class Evaluation(TypedDict):
    simulated: bool
    dated: bool  # False for a plain table
    costs: CostValues
    learner: LearnerFigures
    approved: OnTestPatients | None  # None without test patients or approved rules


@dataclass(frozen=True)
class Evaluating:
    core: Core

    def evaluate(
        self,
        split: str = "patients",
        ratios: Sequence[float] | None = None,
        seed: int = 0,
        progress: Progress = no_progress,
        **by: Unpack[By],
    ) -> Evaluation:
        """The learner under cross-validation on development patients, and the approved set on test patients."""
        view, ratios = self.core.view(), RATIOS if ratios is None else ratios
        if not all(0 < ratio <= 1e6 for ratio in ratios) or len(ratios) > 50 or seed < 0:
            raise Refusal("Give up to 50 cost ratios, each above 0, and a seed of 0 or more.")
        scorer = view.data.development
        validation = cross_validate(
            scorer, view.alerter, view.costs, view.settings.learning, bars(view.state), progress, split, ratios, seed
        )
        return {
            "simulated": view.state.data[-1].simulated,
            "dated": view.data.dated,
            "costs": CostValues(miss=view.costs.miss, false_alarm=view.costs.false_alarm),
            "learner": learner_figures(validation, scorer, view.costs),
            "approved": self._on_test_patients(view, by),
        }

    def compare(self, thorough: bool = False, seed: int = 0, progress: Progress = no_progress) -> Compared:
        """Knowledge, models and joined models, on the same folds of development patients."""
        view = self.core.view()
        data, settings = view.data, view.settings
        safe = [rule for id_, rule in view.approved.items() if view.state.rules[id_].action == NO_RISK]
        comparison = Comparison(
            data.development.cohort,
            data.files,
            settings.knowledge,
            list(view.covering.values()),
            safe,
            settings.costs,
            settings.learning,
            bars(view.state),
            THOROUGH if thorough else QUICK,
        )
        return {"simulated": view.state.data[-1].simulated, **comparison.run(abs(seed), progress)}

    def evidence(self, progress: Progress = no_progress, **by: Unpack[By]) -> Evidence:
        """All that the report shows."""
        view = self.core.view()
        return {
            **assessed(view, part_of(progress, 0, 0.75)),
            "plan": self._plan(view, part_of(progress, 0.75, 1), by) if view.data.dated else None,
            "overview": Importing(self.core).overview(),
            "quality": view.data.quality,
            "approved": self._on_test_patients(view, by),
        }

    def report(self, path: FilePath | None = None, progress: Progress = no_progress, **by: Unpack[By]) -> str:
        """One self-contained HTML page. Gives the text, and writes it to `path` if there is one."""
        evidence = self.evidence(part_of(progress, 0, 0.8), **by)
        progress(0.8, "Drawing the charts")
        text = report(evidence)
        if path is not None:
            write_text(path, text, self.core.path)
        return text

    def basis(self) -> str:
        """It changes whenever a report or a comparison could come out otherwise."""
        view = self.core.view()
        state = view.state
        decided = [(rule.id, rule.text, rule.action, rule.mandatory, rule.problem) for rule in state.approved]
        return view.consultation(view.settings.model_dump_json(), decided, sorted(state.barred), state.corrections)

    def _plan(self, view: View, progress: Progress, by: By) -> ClinicsQuestion:
        planning, protocols = Planning(self.core), Protocols(self.core)
        listed = compared_protocols(view)
        if view.data.test and view.alerter.rules:
            for each in listed:
                each["contrasts"].append(protocols.compare(each["name"], True, **by))
        outlook = planning.plan(progress=progress) if listed or view.settings.budget.is_set else None
        return {"approved": planning.approved(), "protocols": listed, "outlook": outlook}

    def _on_test_patients(self, view: View, by: By) -> OnTestPatients | None:
        if view.data.test is None or not view.alerter.rules:
            return None
        assessment = assess(view.alerter, view.data.test, view.costs)
        return {
            "rules": [rule.id for rule in view.alerter.rules],
            "test_consultations": self.core.consult(view, "the approved set", view.alerter, by),
            **worth(assessment, view.data.test),
            "workload": workload(assessment),
        }
