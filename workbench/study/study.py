"""The one class that commands, pages and notebooks call."""

from collections.abc import Collection
from copy import copy
from pathlib import Path
from typing import Self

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
from workbench.study.parts import Part
from workbench.study.planning import Planning
from workbench.study.protocols import Protocols
from workbench.study.ranking import Ranking
from workbench.study.releasing import Releasing
from workbench.study.reviewing import Reviewing
from workbench.study.rounds import Learning
from workbench.study.undoing import Undoing
from workbench.study.unsaved import Unsaved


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
    - `unsaved`: reviewers' drafts in the app.

    The everyday calls are also on the study itself: `study.accept` is short for `study.deciding.accept`.
    Results are lists and dicts, which a notebook shows as tables and charts.

    Every call sees the newest state, and several threads and processes may use one study at once.
    Whatever is refused raises `diaries.Refusal`, a `ValueError`, and leaves the study as it was.
    """

    importing = Part(Importing)
    import_diary = importing.offer(Importing.import_diary)
    import_table = importing.offer(Importing.import_table)
    versions = importing.offer(Importing.versions)
    restore_version = importing.offer(Importing.restore_version)
    overview = importing.offer(Importing.overview)
    quality = importing.offer(Importing.quality)

    configuring = Part(Configuring)
    settings = configuring.offer(Configuring.settings)
    configure = configuring.offer(Configuring.configure)
    bar = configuring.offer(Configuring.bar)

    learning = Part(Learning)
    learn = learning.offer(Learning.learn)
    rounds = learning.offer(Learning.rounds)
    repeat = learning.offer(Learning.repeat)

    ranking = Part(Ranking)
    rules = ranking.offer(Ranking.rules)
    rule = ranking.offer(Ranking.rule)
    approved_set = ranking.offer(Ranking.approved_set)
    preview = ranking.offer(Ranking.preview)
    check = ranking.offer(Ranking.check)
    categories = ranking.offer(Ranking.categories)
    threshold_curve = ranking.offer(Ranking.threshold_curve)
    suggestions = ranking.offer(Ranking.suggestions)
    best_change = ranking.offer(Ranking.best_change)

    reviewing = Part(Reviewing)
    composing = Part(Composing)

    deciding = Part(Deciding)
    add = deciding.offer(Deciding.add)
    accept = deciding.offer(Deciding.accept)
    reject = deciding.offer(Deciding.reject)
    edit = deciding.offer(Deciding.edit)
    retype = deciding.offer(Deciding.retype)
    settle = deciding.offer(Deciding.settle)
    undo = deciding.offer(Deciding.undo)

    undoing = Part(Undoing)
    revert = undoing.offer(Undoing.revert)

    cases = Part(Cases)
    correct = cases.offer(Cases.correct)
    caught = cases.offer(Cases.caught)
    misses = cases.offer(Cases.misses)
    false_alarms = cases.offer(Cases.false_alarms)
    false_alarm_patterns = cases.offer(Cases.false_alarm_patterns)
    timeline = cases.offer(Cases.timeline)
    similar = cases.offer(Cases.similar)

    diagnosing = Part(Diagnosing)
    causes = diagnosing.offer(Diagnosing.causes)
    evaluate_causes = diagnosing.offer(Diagnosing.evaluate_causes)
    load_causes = diagnosing.offer(Diagnosing.load_causes)
    causes_xml = diagnosing.offer(Diagnosing.causes_xml)
    approve_causes = diagnosing.offer(Diagnosing.approve_causes)
    confirm_cause = diagnosing.offer(Diagnosing.confirm_cause)
    confirmed_cause = diagnosing.offer(Diagnosing.confirmed_cause)
    by_cause = diagnosing.offer(Diagnosing.by_cause)

    evaluating = Part(Evaluating)
    evaluate = evaluating.offer(Evaluating.evaluate)
    compare = evaluating.offer(Evaluating.compare)
    evidence = evaluating.offer(Evaluating.evidence)
    report = evaluating.offer(Evaluating.report)

    planning = Part(Planning)
    plan = planning.offer(Planning.plan)
    protocols = Part(Protocols)

    releasing = Part(Releasing)
    release = releasing.offer(Releasing.release)
    releases = releasing.offer(Releasing.releases)
    compare_releases = releasing.offer(Releasing.compare_releases)
    restore = releasing.offer(Releasing.restore)
    ruleset = releasing.offer(Releasing.ruleset)
    export = releasing.offer(Releasing.export)
    burden = releasing.offer(Releasing.burden)
    alerts = releasing.offer(Releasing.alerts)
    workload = releasing.offer(Releasing.workload)

    live = Part(Live)
    import_feedback = live.offer(Live.import_feedback)

    auditing = Part(Auditing)
    log = auditing.offer(Auditing.log)
    log_csv = auditing.offer(Auditing.log_csv)
    history = auditing.offer(Auditing.history)

    unsaved = Part(Unsaved)

    keeping = Part(Keeping)
    verify = keeping.offer(Keeping.verify)
    backup = keeping.offer(Keeping.backup)
    erase = keeping.offer(Keeping.erase)

    def __init__(self, path: FilePath, reviewer: str | None = None) -> None:
        """`reviewer` signs whatever names nobody else; by default, the login name does."""
        self.core = Core(Loaded(path), reviewer)

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self.core.path

    @property
    def reviewer(self) -> str | None:
        return self.core.reviewer

    def acting_as(self, reviewer: str, roles: Collection[Role] = EVERY_ROLE) -> Self:
        """The same study in another's name, refusing what their roles do not allow. Loaded data is shared."""
        study = copy(self)
        study.core = Core(self.core.loaded, reviewer, roles)
        return study

    def may(self, role: Role) -> bool:
        """Whether the reviewer has this role. Whoever opened the file themselves has every role."""
        return role in self.core.roles
