"""Who may view, review and release, and how a page learns who is looking at it."""

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

import streamlit as st

from diaries.model import Model
from workbench.study.core import EVERY_ROLE, Role

STUDY_VARIABLE, ACCESS_VARIABLE = "WORKBENCH_STUDY", "WORKBENCH_ACCESS"  # how the server tells its pages
VISITOR_HEADER = "x-workbench-visitor"  # set by the door alone; Streamlit hands it to the pages


class Visitor(Model):
    identity: str = ""  # empty without sign-in, where people type their name
    roles: frozenset[Role] = frozenset()


def visitor() -> Visitor:
    """Who is looking at this page. Without sign-in, whoever passed the door has every role."""
    if not os.environ.get(ACCESS_VARIABLE):
        return Visitor(roles=frozenset(EVERY_ROLE))
    return Visitor.model_validate_json(unquote(str(st.user.get("visitor") or "{}")))


class Access(Model):
    """People are listed by e-mail address, or by the provider's subject id. Each role includes those before it."""

    view: list[str] = []
    review: list[str] = []
    release: list[str] = []
    hosts: list[str] = []  # names of this server, besides that in the redirect address
    provider_verifies_email: bool = False  # for a provider that vouches for addresses without saying so

    def visitor(self, claims: Mapping[str, Any]) -> Visitor:
        address, subject = self._address(claims), str(claims["sub"])
        roles: tuple[Role, ...] = ()
        for step, role in enumerate(EVERY_ROLE):
            listed = getattr(self, role)
            if subject in listed or (address and _folded(address) in map(_folded, listed)):
                roles = EVERY_ROLE[: step + 1]
        return Visitor(identity=address or subject, roles=frozenset(roles))

    def why_not(self, claims: Mapping[str, Any]) -> str:
        """What the person who runs the app needs to know to let this account in."""
        by_subject = f"list the subject id {claims['sub']} under [access]"
        if self._address(claims):
            return "Ask whoever runs this study to list the address under [access]."
        if not claims.get("email"):
            return f"The provider gave no e-mail address. Have it release the email claim, or {by_subject}."
        if "email_verified" in claims:
            return f"The provider says that {claims['email']} is not verified. Verify it there, or {by_subject}."
        return (
            f"The provider does not say that {claims['email']} is verified. If people cannot choose their own "
            f"address there, set provider_verifies_email = true; or {by_subject}."
        )

    def _address(self, claims: Mapping[str, Any]) -> str:
        """An address that nobody has verified could be anyone's."""
        verified = str(claims.get("email_verified", self.provider_verifies_email)).lower() == "true"
        return str(claims.get("email") or "") if verified else ""


def _folded(address: str) -> bytes:
    """Only A to Z lose their case. Unicode's folding would let a Kelvin sign pass for a k."""
    return address.encode().lower()
