"""Multi-symptom naive Bayes with specificity weighting. docs/causes.md states the formulas."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from diaries.days import Integers, Numbers
from diaries.errors import Refusal, did_you_mean
from diaries.measures import Catalogue
from rules.causes.absence import refuted
from rules.causes.base import KnowledgeBase, Property
from rules.language import nodes as n
from rules.language.english import phrase_of
from rules.language.matcher import Matcher
from rules.language.parser import parse
from rules.language.printer import identity

FIRST_WEIGHT = 0.6
# The frequency of a finding under a cause that does not list it.
UNLISTED_SYMPTOM, UNLISTED_PROPERTY = 0.05, 0.25
BANDS = {"deterministic": 0.8, "recommended": 0.6, "suggested": 0.4, "possible": 0.1, "recall": 0.0}
PRESENT, UNKNOWN, ABSENT = 1, 0, -1


def band(probability: float) -> str:
    return next(name for name, lowest in BANDS.items() if probability >= lowest)


@dataclass(frozen=True)
class Finding:
    name: str
    condition: n.Condition
    symptom: int  # for a property, the place of its symptom among the findings; else -1


class RankedCause(TypedDict):
    cause: str
    probability: float
    band: str


class Driver(TypedDict):
    finding: str
    present: bool
    likelihood_ratio: float  # under the first cause, over the mean of the others


class Question(TypedDict):
    finding: str
    words: str
    bits: float  # the information that its answer shares with the cause


class Explanation(TypedDict):
    causes: list[RankedCause]  # the likeliest first
    findings: list[Driver]  # the strongest first
    question: Question | None
    weight: float


class Engine:
    """A day is a row of states, one for each finding, and a row of priors, one for each cause."""

    def __init__(self, base: KnowledgeBase, catalogue: Catalogue, weight: float = FIRST_WEIGHT) -> None:
        self.base, self.weight, self._catalogue = base, weight, catalogue
        self.findings: list[Finding] = []
        self._places: dict[tuple[int, str], int] = {}
        listed: list[tuple[int, int, Property]] = []
        for number, cause in enumerate(base.causes):
            for symptom in cause.symptoms:
                place = self._place(symptom, -1, symptom.name)
                listed.append((place, number, symptom))
                for each in symptom.properties:
                    listed.append((self._place(each, place, f"{self.findings[place].name}: {each.name}"), number, each))
        unlisted = [UNLISTED_SYMPTOM if finding.symptom < 0 else UNLISTED_PROPERTY for finding in self.findings]
        self.frequency = np.outer(unlisted, np.ones(len(base.causes)))
        self.specificity = np.zeros_like(self.frequency)
        for place, number, finding in listed:
            self.frequency[place, number] = finding.frequency
            self.specificity[place, number] = finding.specificity / 5
        self._susceptibilities = [
            (number, parse(each.condition, catalogue), each.factor)
            for number, cause in enumerate(base.causes)
            for each in cause.susceptibilities
        ]

    def _place(self, finding: Property, symptom: int, name: str) -> int:
        condition = parse(finding.condition, self._catalogue)
        place = self._places.setdefault((symptom, identity(condition)), len(self.findings))
        if place == len(self.findings):
            self.findings.append(Finding(name, condition, symptom))
        return place

    @property
    def conditions(self) -> list[n.Condition]:
        return [finding.condition for finding in self.findings] + [each[1] for each in self._susceptibilities]

    def observe(self, matcher: Matcher, rows: Integers) -> tuple[Integers, Numbers]:
        states = np.zeros((len(rows), len(self.findings)), np.int8)
        for place, finding in enumerate(self.findings):
            states[matcher.holds(refuted(finding.condition, self._catalogue))[rows], place] = ABSENT
            states[matcher.holds(finding.condition)[rows], place] = PRESENT
        priors = np.tile([cause.prior for cause in self.base.causes], (len(rows), 1))
        for number, condition, factor in self._susceptibilities:
            priors[matcher.holds(condition)[rows], number] *= factor
        return states, priors

    def probabilities(self, states: Integers, priors: Numbers, weight: float) -> Numbers:
        states = self._counted(states)
        log = (states == PRESENT) @ np.log(self.frequency) + (states == ABSENT) @ np.log1p(-self.frequency)
        scores = priors * np.exp(log - log.max(axis=-1, keepdims=True)) * (1 + weight * self.support(states))
        return scores / scores.sum(axis=-1, keepdims=True)

    def support(self, states: Integers) -> Numbers:
        """For each cause, the summed specificity of the findings that are present."""
        return (self._counted(states) == PRESENT) @ self.specificity

    def likeliest(self, matcher: Matcher, rows: Integers) -> list[str]:
        """Empty where no finding is present, since priors alone say nothing about this day."""
        if not len(rows):
            return []
        states, priors = self.observe(matcher, rows)
        first = self.probabilities(states, priors, self.weight).argmax(axis=1)
        names = np.array([*self.base.names, ""], object)
        return names[np.where((self._counted(states) == PRESENT).any(axis=1), first, -1)].tolist()

    def explain(self, matcher: Matcher, row: int, answers: dict[str, bool]) -> Explanation:
        """`answers` say, by a finding's name, what the patient has told since."""
        (states,), (priors,) = self.observe(matcher, np.array([row]))
        names = [finding.name for finding in self.findings]
        for name, present in answers.items():
            if name not in names:
                raise Refusal(f"The knowledge base has no finding {name}.{did_you_mean(name, names)}")
            states[names.index(name)] = PRESENT if present else ABSENT
        probability = self.probabilities(states, priors, self.weight)
        ranked = np.argsort(-probability, kind="stable")
        counted = self._counted(states)
        drivers = [self._driver(place, counted[place], ranked[0]) for place in np.flatnonzero(counted).tolist()]
        causes = [(self.base.names[number], float(probability[number])) for number in ranked]
        return {
            "causes": [{"cause": name, "probability": p, "band": band(p)} for name, p in causes],
            "findings": sorted(drivers, key=lambda driver: -abs(np.log(driver["likelihood_ratio"]))),
            "question": self._question(states, probability),
            "weight": self.weight,
        }

    def _driver(self, place: int, state: int, first: int) -> Driver:
        likelihood = self.frequency[place] if state == PRESENT else 1 - self.frequency[place]
        others = np.delete(likelihood, first)
        return {
            "finding": self.findings[place].name,
            "present": bool(state == PRESENT),
            "likelihood_ratio": float(likelihood[first] / others.mean()) if len(others) else 1.0,
        }

    def _question(self, states: Integers, probability: Numbers) -> Question | None:
        """The unknown finding whose answer shares most information with the cause."""

        def entropy(p: Numbers) -> Numbers:
            return -p * np.log2(p) - (1 - p) * np.log2(1 - p)

        askable = (states == UNKNOWN) & self._symptom_present(states)
        bits = (entropy(self.frequency @ probability) - entropy(self.frequency) @ probability) * askable
        if bits.max(initial=0) < 1e-9:
            return None
        finding = self.findings[bits.argmax()]
        words = phrase_of(finding.condition, self._catalogue)
        return {"finding": finding.name, "words": words, "bits": float(bits.max())}

    def _symptom_present(self, states: Integers) -> Any:
        symptom = np.array([finding.symptom for finding in self.findings], int)
        return (symptom < 0) | (states[..., symptom] == PRESENT)

    def _counted(self, states: Integers) -> Integers:
        """A property says nothing unless its symptom is present."""
        return states * self._symptom_present(states)
