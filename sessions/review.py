"""A rule under review, and what each decision makes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from diaries.errors import Refusal
from rules.alerting.actions import LEARNED_ACTION

ACCEPTED, REJECTED, DISPUTED, WITHDRAWN = "accepted", "rejected", "disputed", "withdrawn"
PROPOSED, RUNNER_UP, SUPERSEDED = "proposed", "runner-up", "superseded"
CONTENT = ("text", "action", "mandatory", "problem")


class Stale(Refusal):
    """A decision on a rule that has changed since the reviewer saw it."""


@dataclass(frozen=True)
class Standing:
    """One version of a rule, with the votes on that version."""

    id: int
    text: str
    origin: str  # "learner" or "expert"
    version: int = 1
    action: str = LEARNED_ACTION
    mandatory: bool = False
    problem: str = ""
    accepts: tuple[str, ...] = ()
    rejects: tuple[str, ...] = ()
    withdrawn: bool = False
    reopened: str = ""  # why it needs a fresh look, until somebody has taken one

    @property
    def content(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in CONTENT}

    def has(self, content: Mapping[str, Any]) -> bool:
        """Whether saving this content would change nothing."""
        return all(getattr(self, name) == value for name, value in content.items())

    def verdict(self, approvals: int) -> str | None:
        """None while nobody has voted."""
        if self.withdrawn:
            return WITHDRAWN
        if self.rejects:
            return DISPUTED if self.accepts else REJECTED
        if len(self.accepts) >= approvals:
            return ACCEPTED
        return PROPOSED if self.accepts or self.reopened else None

    def voted(self, who: str, accept: bool, approvals: int) -> Self:
        """Where one approval is enough, the latest decision stands. Otherwise each expert has one vote."""
        accepts, rejects = (_others(votes, who) for votes in (self.accepts, self.rejects))
        if accept:
            return replace(
                self, accepts=(*accepts, who), rejects=rejects if approvals > 1 else (), withdrawn=False, reopened=""
            )
        return replace(
            self, accepts=accepts if approvals > 1 else (), rejects=(*rejects, who), withdrawn=False, reopened=""
        )

    def settled(self, who: str, accept: bool, approvals: int) -> Self:
        """Overrule the other side. The approvals that the study asks for are still needed."""
        if self.verdict(approvals) != DISPUTED:
            raise Refusal(f"The experts do not disagree on rule {self.id}, so there is nothing to settle.")
        return self.voted(who, accept, 1)

    def changed(self, who: str, **content: Any) -> Self:
        """A new version, which only its author has approved so far."""
        return replace(
            self, **content, version=self.version + 1, accepts=(who,), rejects=(), withdrawn=False, reopened=""
        )

    def reopen(self, why: str) -> Self:
        """The same text has come to mean something else, so no vote on it counts any more."""
        return replace(self, version=self.version + 1, accepts=(), rejects=(), reopened=why)

    def restored(self, earlier: Standing) -> Standing:
        """As it was then, votes included. Other content is a new version."""
        return replace(earlier, version=self.version if earlier.content == self.content else self.version + 1)


def _others(votes: tuple[str, ...], who: str) -> tuple[str, ...]:
    return tuple(voter for voter in votes if voter.casefold() != who.casefold())
