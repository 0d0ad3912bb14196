"""Protocols to start from. Model-written, in our own words, from thresholds that programmes have published.

A starter names what it needs, such as a temperature. A user binds each need to measures of their own, and the
rules are then written on those measures' scales.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from diaries.errors import Refusal, did_you_mean
from diaries.measures import Measure, column_key
from rules.alerting.actions import EMERGENCY, LEARNED_ACTION
from rules.language import nodes as n
from rules.language.groups import for_each_member, groups_in
from rules.language.matcher import Matcher
from rules.planning.protocol import Protocol, ProtocolRule
from rules.scoring.severity import Scale, graded, symptoms

Bound = Mapping[str, Sequence[Measure]]
Written = list[tuple[n.Condition, str]]  # each rule with its action

_LAST_TIME, _ON_TREATMENT, _BLOOD_COUNT, _VITAL_SIGN = 14, 42, 7, 3  # the days that each looks back


@dataclass(frozen=True)
class Need:
    key: str
    label: str
    usual_names: tuple[str, ...] = ()
    usual_median: tuple[float, float] | None = None  # one outside it means another unit
    many: bool = False
    optional: bool = False

    def choices(self, matcher: Matcher) -> list[Measure]:
        ordered = [measure for measure in matcher.days.catalogue if measure.ordered and measure.source != "patients"]
        return [measure for measure in ordered if self.many or measure.kind == "number"]

    def guess(self, matcher: Matcher) -> list[Measure]:
        if self is SYMPTOMS:
            return symptoms(matcher)
        named = [m for m in self.choices(matcher) if column_key(m.name).removeprefix("drug_") in self.usual_names]
        return [measure for measure in named if self.suits(measure, matcher)][:1]

    def suits(self, measure: Measure, matcher: Matcher) -> bool:
        values = graded(measure, matcher)
        if not self.usual_median or np.isnan(values).all():
            return True
        return bool(self.usual_median[0] <= np.nanmedian(values) <= self.usual_median[1])


@dataclass(frozen=True)
class Starter:
    name: str
    source: str
    needs: tuple[Need, ...]
    write: Callable[[Bound, Matcher], Written]

    def protocol(self, measures: Mapping[str, Sequence[str]], matcher: Matcher, actions: Sequence[str]) -> Protocol:
        """A need that `measures` does not name is guessed."""
        keys = [need.key for need in self.needs]
        if unknown := [key for key in measures if key not in keys]:
            raise Refusal(f"{self.name} has no place for {unknown[0]}. It takes: {', '.join(keys)}.")
        written = self.write({need.key: _bound(need, measures.get(need.key), matcher) for need in self.needs}, matcher)
        rules = [ProtocolRule(rule=str(rule), action=a if a in actions else LEARNED_ACTION) for rule, a in written]
        return Protocol(source=self.source, rules=rules, model_written=True)


def starter(name: str) -> Starter:
    for each in STARTERS:
        if column_key(each.name) == column_key(name):
            return each
    names = [each.name for each in STARTERS]
    raise Refusal(f"There is no starter {name}.{did_you_mean(name, names)} The starters are: {', '.join(names)}.")


def _bound(need: Need, names: Sequence[str] | None, matcher: Matcher) -> list[Measure]:
    measures = need.guess(matcher) if names is None else [matcher.days.catalogue[name] for name in names]
    if not measures and not need.optional:
        raise Refusal(f"Say which measure stands for {need.key}: {need.label}.")
    if len(measures) > 1 and not need.many:
        raise Refusal(f"Give one measure for {need.key}.")
    for measure in measures:
        if measure not in need.choices(matcher):
            raise Refusal(f"{measure.name} cannot stand for {need.key}, which needs daily values that have an order.")
        if not need.suits(measure, matcher):
            raise Refusal(f"{measure.name} does not look like this: {need.label}. A formula can convert its unit.")
    return list(dict.fromkeys(measures))


def _of_any(conditions: Sequence[n.Condition], matcher: Matcher, count: int = 1) -> n.Condition:
    """As one short condition on a group, where that means the same."""
    plain = n.any_of(conditions) if count == 1 else n.AtLeast(count, tuple(conditions))
    catalogue, of_each = matcher.days.catalogue, n.replaced(conditions[0], n.Name(conditions[0].columns[0]), n.Each())
    for group, members in groups_in(catalogue).items():
        if len(members) > 1 and tuple(member.name for member in members) == plain.columns:
            short = n.AnyOf(group, of_each, count)
            if for_each_member(short, catalogue) == plain:
                return short
    return plain


def _worsened(scale: Scale) -> n.Condition:
    """By half the scale, which is two grades of 0 to 4."""
    now = n.Name(scale.measure.name)
    change, half = n.Arithmetic(now, "-", n.Window("previous", now, _LAST_TIME)), np.ceil((scale.high - scale.low) / 2)
    return (
        n.Compare(change, "<=", n.Number(-float(half)))
        if scale.falls
        else n.Compare(change, ">=", n.Number(float(half)))
    )


def _severe_or_worsening(bound: Bound, matcher: Matcher) -> Written:
    scales = [Scale.of(measure, matcher) for measure in bound["symptoms"]]
    severe = _of_any([scale.condition("severe") for scale in scales], matcher)
    return [(severe, "call"), (_of_any(list(map(_worsened, scales)), matcher), "call")]


def _red_and_amber(bound: Bound, matcher: Matcher) -> Written:
    scales = [Scale.of(measure, matcher) for measure in bound["symptoms"]]
    rules = [_of_any([scale.condition("severe") for scale in scales], matcher)]
    if len(scales) > 1:
        rules.append(_of_any([scale.condition("moderate") for scale in scales], matcher, count=2))
    return [(rule, LEARNED_ACTION) for rule in rules]


def _fever_on_treatment(bound: Bound, matcher: Matcher) -> Written:
    temperature = n.Name(bound["temperature"][0].name)
    rule: n.Condition = n.Or((n.Compare(temperature, ">=", n.Number(37.5)), n.Compare(temperature, "<", n.Number(36))))
    if given := [n.Compare(n.Name(measure.name), ">", n.Number(0)) for measure in bound["treatment"]]:
        rule = n.And((rule, n.Compare(n.DaysSince(n.any_of(given), _ON_TREATMENT), "<=", n.Number(_ON_TREATMENT))))
    written: Written = [(rule, LEARNED_ACTION)]
    for measure in bound["neutrophils"]:
        few = n.Compare(n.Window("latest", n.Name(measure.name), _BLOOD_COUNT), "<=", n.Number(0.5))
        written.append((n.And((n.Compare(temperature, ">", n.Number(38)), few)), EMERGENCY))
    return written


# For each sign: the points at or below a value, and the points at or above one.
_NEWS: dict[str, tuple[dict[float, int], dict[float, int]]] = {
    "breathing": ({8: 3, 11: 1}, {21: 2, 25: 3}),
    "saturation": ({91: 3, 93: 2, 95: 1}, {}),
    "temperature": ({35: 3, 36: 1}, {38.1: 1, 39.1: 2}),
    "systolic": ({90: 3, 100: 2, 110: 1}, {220: 3}),
    "pulse": ({40: 3, 50: 1}, {91: 1, 111: 2, 131: 3}),
    "oxygen": ({}, {0.22: 2}),
    "not_alert": ({}, {1: 3}),
}


def _news(bound: Bound, matcher: Matcher) -> Written:
    parts: list[n.Value] = []
    for key, (low, high) in _NEWS.items():
        for measure in bound[key]:
            latest = n.Window("latest", n.Name(measure.name), _VITAL_SIGN)
            items = [n.Item(points, n.Compare(latest, "<=", n.Number(edge))) for edge, points in low.items()]
            items += [n.Item(points, n.Compare(latest, ">=", n.Number(edge))) for edge, points in high.items()]
            parts.append(n.Highest(tuple(items)) if len(items) > 1 else items[0])
    if len(parts) < 2:
        raise Refusal("NEWS needs at least two of its signs. Say which measures stand for them.")
    return [(n.Score(n.Total(tuple(parts)), 5), LEARNED_ACTION)]


def _sign(key: str, label: str, names: str, low: float, high: float) -> Need:
    return Need(key, label, tuple(names.split()), (low, high), optional=True)


SYMPTOMS = Need("symptoms", "Graded symptoms", many=True)
_TEMPERATURE = ("temperature", "temp", "temp_c", "body_temperature")
STARTERS = (
    Starter(
        "Severe or worsening",
        "After STAR (PMC4872028) and PRO-TECT (PMC9168923): a severe symptom, or one that is two grades of five worse.",
        (SYMPTOMS,),
        _severe_or_worsening,
    ),
    Starter(
        "Fever on treatment",
        "After the UKONS triage thresholds (ukacuteoncology.co.uk) and NICE CG151. The look-backs are our own.",
        (
            Need("temperature", "Temperature, in °C", _TEMPERATURE, (34, 42)),
            Need("treatment", "Treatment given, above 0", ("chemotherapy", "chemo"), many=True, optional=True),
            _sign("neutrophils", "Neutrophils, in 10⁹/l", "neutrophils anc", 0, 50),
        ),
        _fever_on_treatment,
    ),
    Starter(
        "Red and amber",
        "After UKONS triage (ukacuteoncology.co.uk): any red, or two ambers. Here red is severe and amber moderate, "
        "which is not the UKONS table.",
        (SYMPTOMS,),
        _red_and_amber,
    ),
    Starter(
        "NEWS",
        "After the National Early Warning Score (Royal College of Physicians, 2012), from 5 points, on each sign's "
        "latest value of three days.",
        (
            _sign("breathing", "Breaths a minute", "breathing_rate respiratory_rate resp_rate resp rr", 5, 50),
            _sign("saturation", "Oxygen saturation, in %", "spo2 oxygen_saturation o2sat", 70, 100),
            Need("temperature", "Temperature, in °C", _TEMPERATURE, (34, 42), optional=True),
            _sign("systolic", "Systolic pressure, in mmHg", "systolic sbp systolic_bp", 60, 220),
            _sign("pulse", "Pulse, a minute", "heart_rate pulse hr", 30, 180),
            _sign("oxygen", "On oxygen: yes or no, or FiO2 as a fraction", "fio2 oxygen on_oxygen", 0, 1),
            _sign("not_alert", "Not alert: yes or no", "not_alert confused confusion", 0, 1),
        ),
        _news,
    ),
)
