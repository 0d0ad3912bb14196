"""What an alert asks for, and the settings that turn firing rules into alerts."""

from typing import Annotated

from pydantic import AfterValidator, Field

from diaries.errors import Refusal, did_you_mean
from diaries.measures import column_key
from diaries.model import Model

LEARNED_ACTION = "visit"
EMERGENCY = "emergency"
NO_RISK = "no-risk"  # marks days as safe in comparisons; never an alert, never released


class Action(Model):
    tier: int = Field(ge=1, le=100)  # on one day the highest wins
    recipient: str = Field(min_length=1, max_length=100)
    message: str = Field(min_length=1, max_length=500)
    clinician: bool  # brings a clinician in, and so counts as catching a visit


def _ordered(actions: dict[str, Action]) -> dict[str, Action]:
    ordered = dict(sorted(actions.items(), key=lambda item: -item[1].tier))
    if NO_RISK in actions:
        raise ValueError(f"{NO_RISK} is reserved")
    if len({action.tier for action in actions.values()}) < len(actions):
        raise ValueError("each action needs a tier of its own")
    clinical = [action.clinician for action in ordered.values()]
    if clinical != sorted(clinical, reverse=True):
        raise ValueError("an action that brings a clinician in needs a higher tier than all that do not")
    return ordered


ActionName = Annotated[str, Field(pattern=r"^\w[\w -]*$", max_length=40)]
Actions = Annotated[dict[ActionName, Action], AfterValidator(_ordered)]  # the highest tier first


class Policy(Model):
    cooldown_days: int = Field(default=0, ge=0, le=365)
    escalate_to: str = ""  # the action for two lower-tier alerts on different problems
    silent_days: int = Field(default=0, ge=0, le=365)  # 0: silence raises no alert
    silent_action: str = "call"
    unreadable_action: str = ""  # for a value that cannot be trusted; if empty, see `action_for_unreadable`

    @property
    def actions(self) -> list[str]:
        """Those that it names."""
        named = (self.escalate_to, self.silent_action if self.silent_days else "", self.unreadable_action)
        return [name for name in named if name]

    def action_for_unreadable(self, actions: dict[str, Action]) -> str:
        """Unless one is set: the mildest action that brings a clinician in or, if none does, the highest."""
        by_tier = sorted(actions, key=lambda name: actions[name].tier)
        return self.unreadable_action or next((name for name in by_tier if actions[name].clinician), by_tier[-1])


def known_action(name: str, known: list[str]) -> str:
    """The action's own spelling."""
    for action in known:
        if column_key(action) == column_key(name):
            return action
    raise Refusal(f"There is no action {name}.{did_you_mean(name, known)} The actions are: {', '.join(known)}.")


def default_actions() -> dict[str, dict[str, object]]:
    listed = (
        (EMERGENCY, "on-call oncologist", "Contact the patient now and arrange emergency care.", True),
        (LEARNED_ACTION, "oncologist", "Arrange a visit within a day.", True),
        ("call", "oncology nurse", "Call the patient today.", True),
        ("medication", "patient", "Take your as-needed medication as your care plan says.", False),
        ("home-care", "home care service", "Step up care at home.", False),
        ("monitor", "patient", "Watch these symptoms, and contact your care team if they get worse.", False),
    )
    return {
        name: {"tier": 10 * (len(listed) - place), "recipient": to, "message": message, "clinician": clinician}
        for place, (name, to, message, clinician) in enumerate(listed)
    }
