"""Logistic regression by Newton's method, on weighted rows whose labels may be risks.

scikit-learn's takes no risks for labels, gives no curvature, and takes longer to import than a round does.
"""

from dataclasses import dataclass

import numpy as np

from diaries.days import Numbers

_MOST_STEPS = 25
_SETTLED = 1e-3  # nats that another step would gain


@dataclass(frozen=True, eq=False)
class Fit:
    weights: Numbers  # of the columns, in log-odds
    risk: Numbers  # of each row
    curvature: Numbers  # of the loss: the inverse of the weights' covariance
    loss: float  # in nats, with the ridge's penalty


def fit(x: Numbers, labels: Numbers, counts: Numbers, ridge: Numbers | float, start: Numbers | None = None) -> Fit:
    """`x` has a row for each column of the table. Its first is all ones, and is not penalised."""
    penalty = np.append(1e-6, np.full(len(x) - 1, ridge))

    def judged(weights: Numbers) -> tuple[Numbers, float]:
        log_odds = (weights @ x).clip(-30, 30)
        odds = np.exp(log_odds)
        return odds / (1 + odds), float(counts @ (np.log1p(odds) - labels * log_odds) + penalty @ weights**2 / 2)

    if start is None:
        start = np.append(np.log(counts @ labels / (counts @ (1 - labels))), np.zeros(len(x) - 1))
    weights = start
    risk, loss = judged(weights)
    for _ in range(_MOST_STEPS):
        slope = x @ (counts * (labels - risk)) - penalty * weights
        scaled = x * np.sqrt(counts * risk * (1 - risk))
        curvature = scaled @ scaled.T + np.diag(penalty)
        step = np.linalg.solve(curvature, slope)
        if slope @ step / 2 < _SETTLED:
            break
        # A rare, strong sign makes a whole step overshoot.
        for share in (1, 1 / 2, 1 / 4, 1 / 16, 1 / 256):
            new_risk, new_loss = judged(weights + share * step)
            if new_loss < loss:
                break
        weights, risk, loss = weights + share * step, new_risk, new_loss
    return Fit(weights, risk, curvature, loss)


def fit_with_own_ridge(x: Numbers, labels: Numbers, counts: Numbers) -> Fit:
    """With the ridge under which these labels are likeliest, by MacKay's update. For standardised columns."""
    ridge = float(len(x))
    fitted = fit(x, labels, counts, ridge)
    for _ in range(3):
        determined = len(x) - 1 - ridge * np.trace(np.linalg.inv(fitted.curvature)[1:, 1:])
        ridge = float(np.clip(determined / (fitted.weights[1:] @ fitted.weights[1:] + 1e-9), 0.5, 1e4))
        fitted = fit(x, labels, counts, ridge, fitted.weights)
    return fitted
