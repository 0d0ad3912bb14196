"""Who may view, review and release, where the app asks people to sign in."""

from typing import Any, Literal

from diaries.model import Model

Role = Literal["view", "review", "release"]
STUDY_VARIABLE, ACCESS_VARIABLE = "WORKBENCH_STUDY", "WORKBENCH_ACCESS"  # how the server tells its pages


class Access(Model):
    """E-mail addresses, or the provider's subject ids. Each role includes those before it."""

    view: list[str] = []
    review: list[str] = []
    release: list[str] = []
    hosts: list[str] = []  # names of this server, besides that in the redirect address

    def roles(self, claims: dict[str, Any]) -> set[Role]:
        names = {identity(claims).casefold(), str(claims.get("sub", "")).casefold()} - {""}
        ladder: list[Role] = ["view", "review", "release"]
        held = [step for step, role in enumerate(ladder) if names & {name.casefold() for name in getattr(self, role)}]
        return set(ladder[: max(held, default=-1) + 1])


def identity(claims: dict[str, Any]) -> str:
    """An address that the provider calls unverified could be anyone's."""
    verified = str(claims.get("email_verified", True)).lower() == "true"
    return str((verified and claims.get("email")) or claims.get("sub", ""))
