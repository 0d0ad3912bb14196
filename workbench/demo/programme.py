"""The programme demo: a year of development, a release, and four months in service with a drift and feedback."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from diaries.errors import Refusal
from diaries.reading.sources import Sources
from diaries.simulation.programme import FIRST_DAY, Programme, simulate_programme
from diaries.simulation.service import nurses_feedback, with_other_unit
from rules.progress import Progress, no_progress, part_of
from sessions.ledger.news import Run
from sessions.ledger.store import Ledger
from sessions.ledger.tables import read_feedback, sent_table
from workbench.demo.build import REASON, SET_UP, existing_demo
from workbench.study.core import FilePath
from workbench.study.study import Study

SETTINGS = Path(__file__).with_name("programme.toml")
STARTERS = (
    ("temperature >= 38.5", "emergency", True, "infection"),
    ("latest(neutrophils, 7) < 1 and temperature >= 37.5", "visit", True, "infection"),
    ("neutrophils < 0.5", "call", False, "infection"),
    ('any(symptoms, each >= "Very severe")', "call", False, ""),
)
_PATIENTS = 700
_LAST_BEFORE, _FIRST_IN_SERVICE, _DRIFT, _LAST = "2025-12-31", "2026-01-01", "2026-03-13", "2026-04-30"


def service_folder(study: FilePath) -> Path:
    return Path(study).with_name(f"{Path(study).stem}-service")


def programme_study(path: FilePath, progress: Progress = no_progress) -> Study:
    """A demo that is already there is opened as it is."""
    if found := existing_demo(path):
        return found
    target, folder = Path(path).absolute(), service_folder(path)
    if folder.exists():
        raise Refusal(f"The demo would write to {folder}, which already exists. Remove it, or give another file name.")
    # Built aside, so that an interrupted demo is not taken for a finished one.
    with TemporaryDirectory() as aside:
        built = _build(Path(aside) / target.name, progress)
        built.backup(target)
        shutil.move(service_folder(built.path), folder)
    return Study(path)


def _build(path: Path, progress: Progress) -> Study:
    programme = with_other_unit(simulate_programme(_PATIENTS, enrolment_days=480), "neutrophils", 1000, _DRIFT)
    study = Study(path, reviewer=SET_UP)
    _import(study, programme.between(str(FIRST_DAY), _LAST_BEFORE), part_of(progress, 0, 0.2))
    for rule, action, mandatory, problem in STARTERS:
        study.add(rule, action, mandatory, problem, reason=REASON)
    study.learn(progress=part_of(progress, 0.2, 0.5))
    for proposal in [rule for rule in study.rules() if rule["status"] == "proposed"][:1]:
        study.accept(proposal["id"], reason=REASON)
    study.release(reason=REASON)
    progress(0.6, "Running the service")
    ledger = _serve(study, programme.between(_FIRST_IN_SERVICE, _LAST))
    _import(study, programme.between(str(FIRST_DAY), _LAST), part_of(progress, 0.7, 0.9))
    study.live.import_feedback(ledger)
    study.live.add_report(study.live.monitor())
    return study


def _import(study: Study, files: Programme, progress: Progress) -> None:
    events = {"labs": files.labs, "treatments": files.treatments}
    # Confirmed, since the months of service hold a change of unit for the monitor to find.
    tables = files.diary, files.visits, files.patients
    study.import_diary(*tables, SETTINGS, simulated=True, progress=progress, events=events, confirm=True)


def _serve(study: Study, months: Programme) -> Path:
    """Leaves what the service would have: the release, the files, the nurses' feedback and the ledger."""
    folder, ruleset = service_folder(study.path), study.ruleset()
    files = months.write(folder)
    study.export(folder / "release.json")
    ledger = Ledger(folder / "ledger.db", create=True)
    sources = Sources(files["diary"], files["patients"], files["visits"], [files["labs"], files["treatments"]])
    with ledger.sending(ledger.record(Run(ruleset, ruleset.read(sources)))):
        pass  # nobody receives the demo's alerts
    feedback = nurses_feedback(months, sent_table(ledger.messages(), []))
    feedback.to_csv(folder / "feedback.csv", index=False)
    ledger.add_feedback(read_feedback(feedback))
    return ledger.path
