"""The entry for a release."""

from typing import Literal

from sessions.entries.base import Body


class SignOff(Body):
    kind: Literal["release"] = "release"
    release: int
    hash: str
    rules: list[int]
    consulted: str | None = None  # the look at the test patients that its figures took

    def summary(self) -> str:
        return f"Release {self.release}, with rules {', '.join(map(str, self.rules))}"
