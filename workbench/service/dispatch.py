"""One run, from diaries to alerts in a receiver's hands. The `alert` command and the HTTP service both use it.

The live alerts come first. Neither a ledger that fails nor a release in shadow can hold them back.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from diaries.errors import Refusal
from rules.alerting.identity import alert_id
from rules.alerting.ruleset import Input, RuleSet, Scored
lazy from sessions.ledger.news import Run
lazy from sessions.ledger.store import Ledger

_LEDGER_COLUMNS = ["alert_id", "release_hash", "status", "sequence"]


@dataclass(frozen=True, eq=False)
class Outgoing:
    columns: list[str]
    rows: list[list[Any]]
    findings: list[str]
    failures: list[str] = field(default_factory=list)  # the alerts are right, but the run has not done all its job

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=self.columns, dtype=object)


Deliver = Callable[[Outgoing], None]  # returns only once the alerts are written out


@dataclass(frozen=True, eq=False)
class Dispatch:
    ruleset: RuleSet
    read: Callable[[RuleSet], Input]
    cooldown: bool = True
    of_everyone: bool = True  # the receiver also gets what failed runs left unsent of other patients

    def stateless(self, deliver: Deliver) -> Outgoing:
        outgoing = _outgoing(self.ruleset.judge(self.read(self.ruleset), self.cooldown))
        deliver(outgoing)
        return outgoing

    def once(self, deliver: Deliver, ledger: Callable[[], Ledger], shadow: Callable[[], RuleSet] | None) -> Outgoing:
        """Only what the ledger has not sent. Gives what was delivered, with whatever went wrong afterwards.

        The ledger and the release in shadow are opened here, where a failure to do so loses no alert.
        """
        given = self.read(self.ruleset)
        offered = delivered = None
        try:
            opened = ledger()
            recorded = opened.record(Run(self.ruleset, given, self.cooldown))
            with opened.sending(recorded, self.of_everyone) as unsent:
                columns = [*recorded.scored.alerts.columns, *_LEDGER_COLUMNS]
                rows = [[getattr(message, column) for column in columns] for message in unsent]
                offered = Outgoing(columns, rows, recorded.scored.findings + recorded.findings, _gaps(recorded.scored))
                deliver(offered)
                delivered = offered
        except Refusal as refusal:
            if delivered:
                return _failed(delivered, f"{refusal} The alerts are written, and the next run will repeat them.")
            if offered:
                raise
            return self._without_ledger(given, deliver, refusal)
        try:
            if shadow:
                candidate = shadow()
                opened.record(Run(candidate, self.read(candidate), self.cooldown), shadow=True)
        except Refusal as refusal:
            return _failed(delivered, f"The live alerts are sent, but the release in shadow did not run. {refusal}")
        return delivered

    def _without_ledger(self, given: Input, deliver: Deliver, refusal: Refusal) -> Outgoing:
        """A repeat can be told by its id. An emergency that waits for a disk to be cleared cannot be made good."""
        outgoing = _outgoing(self.ruleset.judge(given, self.cooldown))
        rows = [[*row, alert_id(*row[:4]), self.ruleset.release.content_hash, "new", None] for row in outgoing.rows]
        failure = f"The ledger could not be used. {refusal} Every alert is written, whether it was sent before or not."
        outgoing = _failed(replace(outgoing, columns=outgoing.columns + _LEDGER_COLUMNS, rows=rows), failure)
        deliver(outgoing)
        return outgoing


def _outgoing(scored: Scored) -> Outgoing:
    return Outgoing(list(scored.alerts.columns), scored.alerts.to_numpy().tolist(), scored.findings, _gaps(scored))


def _gaps(scored: Scored) -> list[str]:
    return [scored.incomplete] if scored.incomplete else []


def _failed(outgoing: Outgoing, failure: str) -> Outgoing:
    return replace(outgoing, failures=[*outgoing.failures, failure])
