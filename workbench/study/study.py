"""The one class that commands, pages and notebooks call."""

from collections.abc import Collection
from copy import copy
from typing import Self

from sessions.state import State
from sessions.store import Store
from workbench.notebook import shown
from workbench.study.cases import Cases
from workbench.study.causes import Diagnosing
from workbench.study.composing import Composing
from workbench.study.configuring import Configuring
from workbench.study.core import EVERY_ROLE, Core, FilePath, Loaded, Role
from workbench.study.deciding import Deciding
from workbench.study.evidence import Evaluating
from workbench.study.history import Auditing
from workbench.study.importing import Importing
from workbench.study.keeping import Keeping
from workbench.study.live import Live
from workbench.study.planning import Planning
from workbench.study.protocols import Protocols
from workbench.study.ranking import Ranking
from workbench.study.releasing import Releasing
from workbench.study.reviewing import Reviewing
from workbench.study.rounds import Learning
from workbench.study.undoing import Undoing
from workbench.study.view import View


class Study:
    """A study file. The first import makes it.

        study = Study("study.db", reviewer="analyst")
        study.import_diary("diary.csv", "visits.csv")
        study.learn()
        study.accept(study.rules()[0]["id"], reason="Plausible")
        study.release()

    The work is done by its parts:

    - `importing`: files become data versions.
    - `configuring`: settings, clinical knowledge, and what is barred from learning.
    - `learning`: rounds, in which the learner proposes rules.
    - `ranking`: the ranked list, and what helps to judge or improve one rule.
    - `reviewing`: a reviewer's queue, and what to do next.
    - `composing`: what helps to put a rule together by mouse.
    - `deciding`: experts' decisions on rules.
    - `undoing`: going back to how things were.
    - `cases`: the patients behind the figures.
    - `diagnosing`: what a day or a visit is likely about.
    - `evaluating`: how good the rules are.
    - `planning`: what the site's budget of alerts can buy.
    - `protocols`: the site's protocols, and how the approved rules compare.
    - `releasing`: signed releases of the approved rules.
    - `live`: nurses' feedback and the monitor's reports.
    - `auditing`: the log, and each rule's history.
    - `keeping`: checks, backups and erasure.

    What a command does is also on the study itself: `study.accept` is `study.deciding.accept`.
    Results are lists and dicts, which a notebook shows as tables and charts.

    Every call sees the newest state, and several threads and processes may use one study at once.
    Whatever is refused raises `diaries.Refusal`, a `ValueError`, and leaves the study as it was.
    """

    def __init__(self, path: FilePath, reviewer: str | None = None) -> None:
        """`reviewer` signs whatever names nobody else; by default, the login name does."""
        self._assemble(Core(Loaded(path), reviewer))

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    def acting_as(self, reviewer: str, roles: Collection[Role] = EVERY_ROLE) -> Self:
        """The same study in another's name, refusing what their roles do not allow. Loaded data is shared."""
        study = copy(self)
        study._assemble(Core(self.core.loaded, reviewer, roles))
        return study

    def may(self, role: Role) -> bool:
        return role in self.core.roles

    @property
    def store(self) -> Store:
        return self.core.store

    def view(self, state: State | None = None) -> View:
        return self.core.view(state)

    def _assemble(self, core: Core) -> None:
        self.core, self.path, self.reviewer = core, core.path, core.reviewer

        self.importing = Importing(core)
        self.import_diary = shown(self.importing.import_diary)
        self.import_table = shown(self.importing.import_table)
        self.versions = shown(self.importing.versions)
        self.restore_version = self.importing.restore_version
        self.overview = shown(self.importing.overview)
        self.quality = shown(self.importing.quality)

        self.configuring = Configuring(core)
        self.settings = self.configuring.settings
        self.configure = self.configuring.configure
        self.bar = self.configuring.bar

        self.learning = Learning(core)
        self.learn = shown(self.learning.learn)
        self.rounds = shown(self.learning.rounds)
        self.repeat = self.learning.repeat

        self.ranking = Ranking(core)
        self.rules = shown(self.ranking.rules)
        self.rule = shown(self.ranking.rule)
        self.approved_set = shown(self.ranking.approved_set)
        self.preview = shown(self.ranking.preview)
        self.check = shown(self.ranking.check)
        self.categories = self.ranking.categories
        self.threshold_curve = self.ranking.threshold_curve
        self.suggestions = shown(self.ranking.suggestions)
        self.best_change = self.ranking.best_change

        self.reviewing = Reviewing(core)
        self.composing = Composing(core)

        self.deciding = Deciding(core)
        self.add = self.deciding.add
        self.accept = self.deciding.accept
        self.reject = self.deciding.reject
        self.edit = self.deciding.edit
        self.retype = self.deciding.retype
        self.settle = self.deciding.settle
        self.undo = self.deciding.undo

        self.undoing = Undoing(core)
        self.revert = self.undoing.revert

        self.cases = Cases(core)
        self.correct = self.cases.correct
        self.caught = shown(self.cases.caught)
        self.misses = shown(self.cases.misses)
        self.false_alarms = shown(self.cases.false_alarms)
        self.false_alarm_patterns = self.cases.false_alarm_patterns
        self.timeline = self.cases.timeline
        self.similar = self.cases.similar

        self.diagnosing = Diagnosing(core)
        self.causes = shown(self.diagnosing.causes)
        self.evaluate_causes = shown(self.diagnosing.evaluate_causes)
        self.load_causes = self.diagnosing.load_causes
        self.causes_xml = self.diagnosing.causes_xml
        self.approve_causes = self.diagnosing.approve_causes
        self.confirm_cause = self.diagnosing.confirm_cause
        self.confirmed_cause = self.diagnosing.confirmed_cause
        self.by_cause = shown(self.diagnosing.by_cause)

        self.evaluating = Evaluating(core)
        self.evaluate = shown(self.evaluating.evaluate)
        self.compare = shown(self.evaluating.compare)
        self.evidence = self.evaluating.evidence
        self.report = self.evaluating.report

        self.planning = Planning(core)
        self.plan = shown(self.planning.plan)
        self.protocols = Protocols(core)

        self.releasing = Releasing(core)
        self.release = self.releasing.release
        self.releases = shown(self.releasing.releases)
        self.compare_releases = shown(self.releasing.compare_releases)
        self.restore = self.releasing.restore
        self.ruleset = self.releasing.ruleset
        self.export = self.releasing.export
        self.burden = self.releasing.burden
        self.alerts = self.releasing.alerts
        self.workload = shown(self.releasing.workload)

        self.live = Live(core)
        self.import_feedback = self.live.import_feedback

        self.auditing = Auditing(core)
        self.log = shown(self.auditing.log)
        self.log_csv = self.auditing.log_csv
        self.history = shown(self.auditing.history)

        self.keeping = Keeping(core)
        self.verify = shown(self.keeping.verify)
        self.backup = self.keeping.backup
        self.erase = self.keeping.erase
