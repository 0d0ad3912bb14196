"""The model that a point score imitates. It reads every measure by degrees, and is thrown away afterwards.

On a few hundred positive days, the best cut of a measure is partly luck. A ridge model averages that luck out, but
cannot bend. So it is flattened a little, and boosted steps put back what the labels bear out.
"""

import numpy as np
lazy from scipy.special import expit

from diaries.days import Integers, Mask, Numbers
from rules.learning import logistic
from rules.learning.tuning import Tuning


def straight_log_odds(levels: Integers, positive: Mask, counts: Numbers, repeats: Numbers) -> Numbers:
    """`levels` has a row for each family: how many of its cuts hold."""
    centred = levels - (levels @ counts / counts.sum())[:, None]
    # What hardly changes within a patient has fewer witnesses, so it is shrunk more.
    spread = np.sqrt(centred**2 @ counts / counts.sum() * repeats).clip(1e-6)
    table = np.vstack([np.ones(len(counts)), centred / spread[:, None]])
    return logistic.fit_with_own_ridge(table, positive.astype(float), counts).weights @ table


def risk_with_steps(
    straight: Numbers, held: Mask, positive: Mask, counts: Numbers, repeats: Numbers, tuning: Tuning
) -> Numbers:
    """Each step is taken at the one sign whose two sides are furthest from their labels."""
    signs, ridge = held.astype(np.float32), tuning.step_ridge * repeats
    middle = np.average(straight, weights=counts)
    log_odds = middle + tuning.straight * (straight - middle)
    for _ in range(tuning.steps):
        risk = expit(log_odds)
        by_row = np.vstack([positive - risk, risk * (1 - risk)]) * counts
        slope, curvature = by_row.sum(axis=1)
        own_slope, own_curvature = (signs @ by_row.T.astype(np.float32)).T
        # What is left for a sign to explain, once the level of all rows is put right.
        own_slope -= own_curvature * slope / curvature
        inside, outside = own_slope / (own_curvature + ridge), -own_slope / (curvature - own_curvature + ridge)
        best = (own_slope * (inside - outside)).argmax()
        step = np.where(held[best], inside[best], outside[best])
        log_odds = log_odds + np.clip(slope / curvature, -1, 1) + tuning.step_size * step
    return expit(log_odds)
