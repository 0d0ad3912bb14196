"""Entries about a release in service."""

from typing import Literal

from rules.monitoring.report import Report
from sessions.entries.base import ERASED, AboutPatient, Body, Personal


class JudgedAlert(Personal):
    date: str
    alert_id: str
    release: int
    action: str
    rules: list[int]
    done: str
    needed: bool | None
    comment: str

    @property
    def verdict(self) -> str:
        return {True: "needed", False: "not needed", None: "no verdict"}[self.needed]

    @property
    def words(self) -> str:
        said = (f"Nurse's verdict: {self.verdict}", self.done and f"Done: {self.done}", self.comment)
        return ". ".join(part.rstrip(".") for part in said if part) + "."


class NurseFeedback(AboutPatient):
    kind: Literal["feedback"] = "feedback"
    case: JudgedAlert | None

    def summary(self) -> str:
        if not self.case:
            return ERASED
        return f"Patient {self.case.patient}, {self.case.date}: a nurse's feedback on an alert, {self.case.verdict}"


class Monitoring(Body):
    kind: Literal["monitor"] = "monitor"
    report: Report
    flagged: dict[int, str]  # the rules that go back to review, each with why

    def summary(self) -> str:
        report = self.report
        sent_back = f"; back in review: rule {', '.join(map(str, self.flagged))}" if self.flagged else ""
        return (
            f"Monitored release {report.release} from {report.first_day} to {report.last_day}. "
            f"Flags: {len(report.flags)}{sent_back}"
        )
