"""The one class that commands, pages and notebooks call."""

from workbench.study.cases import Cases
from workbench.study.causes import Causes
from workbench.study.deciding import Deciding
from workbench.study.evidence import Evidence
from workbench.study.history import History
from workbench.study.ranking import Ranking
from workbench.study.releasing import Releasing
from workbench.study.rounds import Rounds


class Study(Evidence, Rounds, Ranking, Deciding, Cases, Causes, Releasing, History):
    """A study file. The first import makes it.

    Every call sees the newest state, and several threads and processes may use one study at once.
    Whatever is refused raises `diaries.Refusal`, a `ValueError`, and leaves the study as it was.
    """
