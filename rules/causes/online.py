"""The specificity weight, learned from confirmed visits, and how well the causes were predicted."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np
lazy from scipy.special import bdtr

from diaries.days import Integers, Mask, Numbers
from rules.causes.inference import BANDS, FIRST_WEIGHT, Engine, band
from rules.language.matcher import Matcher

STEP = 0.1
HEAVIEST = 5.0


class Accuracy(TypedDict):
    top1: float  # the share of visits whose cause was ranked first
    bands: dict[str, int]  # visits, by the band that their cause was given
    misdiagnosis: float
    weight: float


class PairedTest(TypedDict):
    name: str
    only_two_layer: int  # visits whose cause only that one ranked first
    only_three_layer: int
    p_value: float


class Layers(TypedDict):
    visits: int
    two_layer: Accuracy
    three_layer: Accuracy
    test: PairedTest


@dataclass(frozen=True, eq=False)
class Replay:
    weight: float  # after the last visit
    first: Mask  # for each visit, whether its cause was ranked first before it was learned from
    probability: Numbers  # that its cause was given

    def as_dict(self) -> Accuracy:
        bands = [band(probability) for probability in self.probability]
        return {
            "top1": float(self.first.mean()),
            "bands": {name: bands.count(name) for name in BANDS},
            "misdiagnosis": bands.count("recall") / len(bands),
            "weight": self.weight,
        }


def replay(engine: Engine, matcher: Matcher, rows: Integers, causes: list[int]) -> Replay:
    """A wrong first guess rewards the weight if specificity favoured the true cause, and else punishes it."""
    weight, first, probability = FIRST_WEIGHT, [], []
    for states, priors, cause in zip(*engine.observe(matcher, rows), causes, strict=True):
        probabilities = engine.probabilities(states, priors, weight)
        guess, support = int(probabilities.argmax()), engine.support(states)
        first.append(guess == cause)
        probability.append(probabilities[cause])
        weight = float(np.clip(weight + STEP * (support[cause] - support[guess]), 0, HEAVIEST))
    return Replay(weight, np.array(first, bool), np.array(probability))


def layers_compared(two: Replay, three: Replay) -> Layers:
    """Both saw the same visits, so the test is McNemar's, in its exact form."""
    only_two, only_three = int((two.first & ~three.first).sum()), int((three.first & ~two.first).sum())
    p_value = min(1.0, 2 * bdtr(min(only_two, only_three), only_two + only_three, 0.5))
    test = PairedTest(
        name="exact McNemar", only_two_layer=only_two, only_three_layer=only_three, p_value=float(p_value)
    )
    return Layers(visits=len(two.first), two_layer=two.as_dict(), three_layer=three.as_dict(), test=test)
