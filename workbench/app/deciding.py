"""Recording a decision on a rule: the notice, its Undo, and what to show if a colleague came first."""

from collections.abc import Mapping
from typing import Any

from workbench.app.form import Form
from workbench.app.session import act, go, study, tell


def select(rule_id: int | None) -> None:
    """The rule that Review shows; with None, the best of its list."""
    Form("review").set("current", rule_id)


def open_rule(rule_id: int) -> None:
    select(rule_id)
    go("review")


def announce(decided: Mapping[str, Any], saved: bool = False) -> None:
    """Says what became of the rule, and moves on to the next."""
    outcomes = {
        "accepted": f"approved as {decided['action'].replace('-', ' ')}",
        "proposed": "waiting for another approval",
    }
    outcome = outcomes.get(decided["status"], decided["status"])
    version = f"saved as version {decided['version']}, and is " if saved else ""
    words = " ".join([f"Rule {decided['id']} is {version}{outcome}.", *decided["warnings"]])
    tell("done", words, lambda: take_back(decided["position"]))
    Form("last decision").set("on", (decided["id"], decided["position"]))
    select(None)


def take_back(position: int) -> None:
    Form("last decision").clear()
    if undone := act(study().undo, position, done="The decision is undone."):
        open_rule(undone["id"])
