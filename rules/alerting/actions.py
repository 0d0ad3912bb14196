"""What an alert asks for, and the settings that turn firing rules into alerts."""

from pydantic import Field

from diaries.model import Model

LEARNED_ACTION = "visit"
EMERGENCY = "emergency"
NO_RISK = "no-risk"  # marks days as safe in comparisons; never an alert, never released


class Action(Model):
    name: str = Field(pattern=r"^\w[\w -]*$", max_length=40)
    tier: int = Field(ge=1, le=100)  # on one day the highest wins
    recipient: str = Field(min_length=1, max_length=100)
    message: str = Field(min_length=1, max_length=500)
    clinician: bool  # brings a clinician in, and so counts as catching a visit


class Policy(Model):
    cooldown_days: int = Field(default=0, ge=0, le=365)
    escalate_to: str | None = None  # the action for two lower-tier alerts on different problems
    silent_days: int | None = Field(default=None, ge=1, le=365)
    silent_action: str = "call"


def default_actions() -> tuple[Action, ...]:
    listed = (
        (EMERGENCY, "on-call oncologist", "Contact the patient now and arrange emergency care.", True),
        (LEARNED_ACTION, "oncologist", "Arrange a visit within a day.", True),
        ("call", "oncology nurse", "Call the patient today.", True),
        ("medication", "patient", "Take your as-needed medication as your care plan says.", False),
        ("home-care", "home care service", "Step up care at home.", False),
        ("monitor", "patient", "Watch these symptoms, and contact your care team if they get worse.", False),
    )
    return tuple(
        Action(name=name, tier=10 * (len(listed) - place), recipient=to, message=message, clinician=clinician)
        for place, (name, to, message, clinician) in enumerate(listed)
    )
