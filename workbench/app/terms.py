"""The words for what a study is made of. A plain table has rows, where a diary has patients, days and visits."""

from dataclasses import dataclass

from workbench.app.session import study
from workbench.wording import sentence_case


@dataclass(frozen=True)
class Terms:
    dated: bool
    visit: str
    days: str
    patients: str

    @property
    def visits(self) -> str:
        return f"{self.visit}s"

    @property
    def visits_title(self) -> str:
        return sentence_case(self.visits)


DIARY, TABLE = Terms(True, "visit", "patient-days", "patients"), Terms(False, "positive row", "rows", "rows")


def terms() -> Terms:
    return DIARY if study().reviewing.outline().dated else TABLE
