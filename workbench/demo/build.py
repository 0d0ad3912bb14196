"""The demo: a simulated cohort, a few model-written starter rules, and a first round."""

from pathlib import Path

from diaries.errors import Refusal
from diaries.simulation.cohort import simulate
from rules.progress import Progress, no_progress, part_of
from workbench.study.base import FilePath
from workbench.study.study import Study

_HERE = Path(__file__).parent
_STARTERS = (
    ("symptom_fever >= 80", "emergency", True, "infection"),
    ("symptom_chest_pain >= 60 and symptom_breathlessness >= 40", "emergency", True, "heart"),
    ("days(symptom_vomiting >= 60, 3) >= 2", "call", False, "drug side effect"),
)


def demo_study(path: FilePath, progress: Progress = no_progress) -> Study:
    """A demo that is already there is opened as it is."""
    study = Study(path, reviewer="demo set-up")
    if study.path.exists():
        if not study.overview()["simulated"]:
            raise Refusal(f"{study.path.name} is a real study. Give the demo another file name.")
        return Study(path)
    files, reason = simulate(), "Model-written for the demo. Not clinical guidance."
    study.import_diary(
        files.diary,
        files.visits,
        files.patients,
        _HERE / "study.toml",
        simulated=True,
        progress=part_of(progress, 0, 0.5),
    )
    study.load_causes(_HERE / "causes.xml", reason=reason)
    for rule, action, mandatory, problem in _STARTERS:
        study.add(rule, action, mandatory, problem, reason=reason)
    study.learn(progress=part_of(progress, 0.5, 1))
    return Study(path)
