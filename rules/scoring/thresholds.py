"""Round numbers at which to cut a measure."""

import numpy as np

from diaries.days import Numbers

_ACROSS_ALL = np.array([0, 0.01, 0.03, 0.06, *np.linspace(0.1, 0.9, 9), 0.94, 0.97, 0.99, 1])
_FEW_VALUES = 12
_EACH_VALUE = 36
_ROUND = np.array([1, 2, 5])


def cut_points(ordered: Numbers, of_positives: Numbers) -> Numbers:
    """Cuts for `x >= cut`, from a measure's reported values and those of the positive days, both sorted."""
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    whole = bool((distinct == np.rint(distinct)).all())
    if len(distinct) <= _FEW_VALUES:
        cuts = _tidy(distinct, np.diff(distinct, prepend=-np.inf)) if len(distinct) > 1 else distinct
    elif len(usual := _usual(distinct, ordered, of_positives)) <= _EACH_VALUE and _is_short(usual):
        cuts = usual  # such as SpO2 or a temperature, where each step matters
    elif distinct[0] >= 0 and 40 <= distinct[-1] <= 100 and whole:
        cuts = np.arange(100.0, 0, -5)  # a scale from 0 to 100
    else:
        cuts = _round_quantiles(distinct, ordered, of_positives, whole)
    # Of cuts that split the values alike, one is enough.
    place, first = np.unique(np.searchsorted(distinct, cuts), return_index=True)
    return cuts[first[(place > 0) & (place < len(distinct))]]


def _usual(distinct: Numbers, ordered: Numbers, of_positives: Numbers) -> Numbers:
    """Less the outliers, though the extremes of positive days are what a rule is after."""
    lowest, highest = ordered[len(ordered) // 100], ordered[-1 - len(ordered) // 100]
    if len(of_positives):
        fifth = len(of_positives) // 5
        lowest, highest = min(lowest, of_positives[fifth]), max(highest, of_positives[-1 - fifth])
    return distinct[np.searchsorted(distinct, lowest) : np.searchsorted(distinct, highest) + 2]


def _is_short(values: Numbers) -> bool:
    return bool((values.round(1) == values).all())


def _round_quantiles(distinct: Numbers, ordered: Numbers, of_positives: Numbers, whole: bool) -> Numbers:
    """Quantiles follow the data; the steps between them say how many digits are worth stating."""
    wanted = ordered[(_ACROSS_ALL * (len(ordered) - 1)).astype(int)]
    if len(of_positives):
        count = min(max(len(of_positives) // 10, 13), 31)  # more positive days can tell finer cuts apart
        wanted = np.append(wanted, of_positives[np.arange(count) * (len(of_positives) - 1) // (count - 1)])
    wanted = np.unique(wanted)
    if len(wanted) < 3:
        wanted = distinct[[0, len(distinct) // 2, -1]]
    spacing = np.convolve(np.diff(wanted).take(np.arange(-2, len(wanted) + 1), mode="clip"), [0.25] * 4, "valid")
    step = _round_below(np.minimum(1.5 * spacing, (wanted[-1] - wanted[0]) / 12))
    # A temperature of 37.65 is finer than a clinician would read it.
    third_digit = 10 ** np.floor(np.log10(np.abs(wanted).clip(1e-300)) - 2)
    step = step.clip(1 if whole else np.minimum(third_digit, _round_below(np.ptp(wanted, keepdims=True) / 5)))
    steps = np.round(wanted / step)
    if len(of_positives):
        # A cut at either end of the positive days is rounded away from them, so that it keeps them all.
        steps = np.where(wanted == of_positives[0], np.floor(wanted / step + 1e-9), steps)
        steps = np.where(wanted == of_positives[-1], np.floor(wanted / step + 1e-9) + 1, steps)
    return _clean(steps * step)


def _tidy(values: Numbers, gap_below: Numbers) -> Numbers:
    """Each value itself if it is short, or else a round number from the middle of the gap below it."""
    gap = np.where(np.isfinite(gap_below), gap_below, 1)
    step = _round_below(gap / 2)
    short = _clean(values.round(2)) == values
    return np.where(short, values, _clean(np.round((values - gap / 2) / step) * step))


def _round_below(sizes: Numbers) -> Numbers:
    """The largest of ..., 0.5, 1, 2, 5, 10, ... that is no more than each size."""
    power = 10.0 ** np.floor(np.log10(sizes.clip(1e-300)))
    return power * _ROUND[np.searchsorted(_ROUND, sizes / power * 1.000001, "right").clip(1) - 1]


def _clean(numbers: Numbers) -> Numbers:
    return np.array([float(f"{number:.12g}") for number in numbers.tolist()])
