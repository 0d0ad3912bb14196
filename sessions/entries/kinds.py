"""Every kind of entry, by the name that it is stored under."""

from typing import get_args

from sessions.entries.base import Body
from sessions.entries.cases import CauseConfirmed, Correction
from sessions.entries.data import Erasure, Import, ReasonErasure
from sessions.entries.decisions import Decision, Look
from sessions.entries.live import Monitoring, NurseFeedback
from sessions.entries.releases import SignOff
from sessions.entries.rounds import Round
from sessions.entries.settings import Bar, CausesApprovals, CausesApproved, SettingsChange

_BODIES: tuple[type[Body], ...] = (
    Bar,
    CauseConfirmed,
    CausesApprovals,
    CausesApproved,
    Correction,
    Decision,
    Erasure,
    Import,
    Look,
    Monitoring,
    NurseFeedback,
    ReasonErasure,
    Round,
    SettingsChange,
    SignOff,
)
KINDS = {kind: body for body in _BODIES for kind in get_args(body.model_fields["kind"].annotation)}
