"""The demo: a simulated cohort, a few model-written starter rules, and a first round."""

from pathlib import Path

from diaries.errors import Refusal
from diaries.simulation.cohort import simulate
from rules.progress import Progress, no_progress, part_of
from workbench.study.core import FilePath
from workbench.study.study import Study

_HERE = Path(__file__).parent
SET_UP, REASON = "demo set-up", "Model-written for the demo. Not clinical guidance."
_STARTERS = (
    ("symptom_fever >= 80", "emergency", True, "infection"),
    ("symptom_chest_pain >= 60 and symptom_breathlessness >= 40", "emergency", True, "heart"),
    ("days(symptom_vomiting >= 60, 3) >= 2", "call", False, "drug side effect"),
)


def existing_demo(path: FilePath) -> Study | None:
    study = Study(path)
    if not study.path.exists():
        return None
    if not study.overview()["simulated"]:
        raise Refusal(f"{study.path.name} is a real study. Give the demo another file name.")
    return study


def demo_study(path: FilePath, progress: Progress = no_progress) -> Study:
    """A demo that is already there is opened as it is."""
    if found := existing_demo(path):
        return found
    study, files = Study(path, reviewer=SET_UP), simulate()
    study.import_diary(
        files.diary,
        files.visits,
        files.patients,
        _HERE / "study.toml",
        simulated=True,
        progress=part_of(progress, 0, 0.5),
    )
    study.load_causes(_HERE / "causes.xml", reason=REASON)
    for rule, action, mandatory, problem in _STARTERS:
        study.add(rule, action, mandatory, problem, reason=REASON)
    study.learn(progress=part_of(progress, 0.5, 1))
    return Study(path)
