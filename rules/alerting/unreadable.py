"""When in doubt, ask a person: a value that a rule needs and that cannot be trusted raises an alert of its own."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from diaries import trust
from diaries.days import iso_date
from diaries.measures import Measure
from diaries.readings import side_of_limit
from diaries.record import Doubt, Record
from rules.alerting.policy import Alerter
from rules.language import nodes as n

UNREADABLE = "unreadable"  # stands among the rules' ids
NOBODY = "(no id)"  # for a row whose patient cannot be read
_MOST_SHOWN = 5  # doubts in one alert


@dataclass
class Tested:
    """What the rules compare one measure with."""

    answers: list[str] = field(default_factory=list)
    limits: list[float] = field(default_factory=list)  # above 0

    def applied(self, measure: Measure) -> Measure:
        """An answer or a number that a rule names is not strange. An unknown answer matters only if some are tested."""
        answers = (*measure.answers, *self.answers) if self.answers and measure.answers else ()
        span = measure.span and (measure.span[0], max([measure.span[1], *self.limits]))
        return replace(measure, answers=answers, span=span)


def tested_by(spelt_out: Iterable[n.Condition]) -> defaultdict[str, Tested]:
    """By the measure's name."""
    tested: defaultdict[str, Tested] = defaultdict(Tested)
    for test in dict.fromkeys([*rule.conditions for rule in spelt_out]):
        for name in test.columns:
            if isinstance(test, n.OneOf):
                tested[name].answers += test.choices
            elif isinstance(test, n.Compare) and isinstance(test.right, n.Number) and test.right.value > 0:
                tested[name].limits.append(test.right.value)
    return tested


def needed_doubts(record: Record, needed: Iterable[Measure], spelt_out: Sequence[n.Condition]) -> list[Doubt]:
    """What could change what the rules say."""
    tested = tested_by(spelt_out)
    measures = [tested[measure.name].applied(measure) for measure in needed]
    undecided = (_undecided(record, measure, tested[measure.name].limits) for measure in measures)
    return [*trust.doubts(record, measures), *(*doubts for doubts in undecided)]


def with_doubts(alerts: pd.DataFrame, doubts: Sequence[Doubt], alerter: Alerter, today: int | None) -> pd.DataFrame:
    """A doubt joins its day's alert, or makes one. One without a day stands on `today`, which a plain table lacks."""
    if not doubts:
        return alerts
    said: dict[tuple[str, str], dict[str, None]] = {}
    for doubt in doubts:
        date = "" if today is None else iso_date(today if doubt.day is None else doubt.day)
        said.setdefault((doubt.patient_id or NOBODY, date), {})[_sentence(doubt)] = None
    name = alerter.policy.action_for_unreadable(alerter.actions)
    action = alerter.actions[name]
    asking = {"action": name, "recipient": action.recipient, "message": action.message}
    rows = alerts.to_dict("records")
    for row in rows:
        if sentences := said.pop((row["patient_id"], row["date"]), None):
            row["rules"] += f";{UNREADABLE}"
            row["values"] = "; ".join(filter(None, [row["values"], _listed(sentences)]))
            if alerter.actions[row["action"]].tier < action.tier:
                row |= asking
    for (patient_id, date), sentences in said.items():
        rows.append(
            {"patient_id": patient_id, "date": date, "rules": UNREADABLE, "values": _listed(sentences)} | asking
        )
    return pd.DataFrame(rows, columns=alerts.columns, dtype="str").fillna("")


def _undecided(record: Record, measure: Measure, limits: list[float]) -> list[Doubt]:
    """A result of <0.5 does not say whether it is below 0.2."""
    if measure.kind != "number" or not limits:
        return []
    readings = record.load(measure.name)
    side = side_of_limit(readings.value)
    open_ended = ((side < 0) & (readings.value > min(limits))) | ((side > 0) & (readings.value < max(limits)))
    why = "does not say on which side of a rule's threshold it lies"
    return trust.doubted(record, measure, readings.take(np.asarray(open_ended)), why)


def _sentence(doubt: Doubt) -> str:
    text = f'"{doubt.text}"' if doubt.measure and doubt.text else doubt.text
    return " ".join(f"{doubt.measure} {text} {doubt.why}".split())


def _listed(sentences: dict[str, None]) -> str:
    more = f"; and {len(sentences) - _MOST_SHOWN} more" if len(sentences) > _MOST_SHOWN else ""
    return "please check: " + "; ".join(list(sentences)[:_MOST_SHOWN]) + more
