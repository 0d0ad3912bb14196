"""Generated rules and days, with awkward names and words."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from diaries.days import Days
from diaries.measures import Catalogue, Measure
from diaries.readings import Readings
from rules.language import nodes as n

NUMBERS = ("wellbeing", 'tëmp "(°C)" `x`', "and")
NOTE, KIND, AGE, LAB, RASH, ITCH, SKIN = "nöte's", "kind.*", "select", "each", "symptom_rash", "symptom_itch", "skin"
LEVELS = ("None", "A bit", "Very bad")
CATALOGUE = Catalogue(
    [
        *(Measure.named(name, "number") for name in NUMBERS),
        Measure(NOTE, "text"),
        Measure(KIND, "category"),
        *(Measure.named(name, "category", levels=LEVELS) for name in (RASH, ITCH)),
        Measure(AGE, "number", "patients"),
        Measure(LAB, "number", "events", table="labs"),
        Measure(SKIN, "number", formula=f"highest({RASH}, {ITCH})"),
    ]
)
TERMS = ("pain", "übel", "can't stop", "short of breath", "a.b", "(38)+", "100%", "x_y", "\\d 1", "pain*", "*killer")
TEXTS = (
    *TERMS,
    "Painkiller",
    "ÜBEL, pain!",
    "Can\u2019t  stop",
    "short. Of breath",
    "Short-of-breath",
    "'pain'",
    "a\nb",
    "38 100",
    'say "pain"',
    "Say pain say pain. Übel: pain",
)
KINDS = ("Ä", "it's", 'a"b', "back\\slash", "%")
CELLS = (0, 0.1, 0.2, 1, 2, 37, 37.3, 40)

amounts = st.sampled_from([-1.5, 0, 0.1, 0.3, 1, 2, 37, 37.3, 40])
days = st.integers(1, 4)
names = st.sampled_from([*NUMBERS, AGE, LAB, RASH, SKIN]).map(n.Name)
orders = st.sampled_from(["<", "<=", ">", ">="])
carried = st.sampled_from(["latest", "previous"])


def tuples(of):
    return st.lists(of, min_size=2, max_size=3).map(tuple)


def now_or_carried(*columns):
    now = st.sampled_from(columns).map(n.Name)
    return now | st.builds(n.Window, carried, now, days)


def values(depth):
    simple = st.one_of(names, names, names, st.sampled_from([n.DaysSinceEntry(), n.CalendarYear()]))
    if not depth:
        return simple
    inner = values(depth - 1)
    return st.one_of(
        simple,
        st.builds(n.Window, st.sampled_from(["change", "mean", "min", "max"]) | carried, inner, days),
        st.builds(n.Arithmetic, inner, st.sampled_from("+-*/"), inner | amounts.map(n.Number)),
        st.builds(n.DayCount, conditions(depth - 1), days),
        st.builds(n.DaysSince, conditions(depth - 1), days),
        st.builds(n.Highest, tuples(inner)),
        st.builds(n.Within, inner, st.just(0), st.sampled_from([1, 37.3])),
    )


def groups():
    since_last = st.builds(lambda within: n.Arithmetic(n.Each(), "-", n.Window("previous", n.Each(), within)), days)
    test = st.builds(n.Compare, st.just(n.Each()), orders, st.sampled_from(LEVELS).map(n.Level))
    test |= st.builds(n.Compare, since_last, orders, st.just(n.Number(1)))
    return st.builds(n.AnyOf, st.sampled_from(["symptoms", SKIN]), test, st.integers(1, 2))


def scores(of):
    item = st.builds(n.Item, st.sampled_from([-1, 1, 2, 3]), of)
    return st.builds(n.Score, st.builds(n.Total, tuples(item | st.builds(n.Highest, tuples(item)))), st.integers(1, 4))


def excepted(text, term, exception):
    return n.And((n.Has(text, "pain", (term,)), n.Not(n.Has(text, exception))))


def conditions(depth):
    value, terms = values(depth), st.sampled_from(TERMS)
    compared = st.builds(n.Compare, value, orders | st.sampled_from(["=", "!="]), amounts.map(n.Number) | names)
    simple = st.one_of(
        compared,
        st.builds(n.Compare, now_or_carried(RASH, SKIN), orders, st.sampled_from(LEVELS).map(n.Level)),
        st.builds(n.OneOf, now_or_carried(RASH, SKIN), st.tuples(st.sampled_from(LEVELS)), st.booleans()),
        st.builds(n.Has, now_or_carried(NOTE), terms, st.lists(terms, max_size=2).map(tuple)),
        st.builds(n.OneOf, now_or_carried(KIND), tuples(st.sampled_from(KINDS))),
        st.builds(n.OneOf, now_or_carried(KIND), st.tuples(st.sampled_from(KINDS)), st.booleans()),
        st.builds(n.Reported, value | now_or_carried(NOTE, KIND)),
        st.builds(n.Trend, st.sampled_from(["falling", "rising"]), value, days),
        groups(),
        st.builds(excepted, now_or_carried(NOTE), terms, st.sampled_from(["say pain", "übel", "a.b", "*el pain*"])),
    )
    if not depth:
        return simple
    inner = conditions(depth - 1)
    parts = tuples(inner)
    joined = st.builds(n.And, parts) | st.builds(n.Or, parts) | st.builds(n.AtLeast, st.integers(1, 2), parts)
    return st.one_of(compared, simple, joined, st.builds(n.Not, inner), scores(inner))


rules = conditions(2)


def some_days(seed, rows=60):
    """Three patients with gaps, empty cells, several readings a day, days with only a blood test, and a stay."""
    random = np.random.default_rng(seed)
    patient, day = np.divmod(np.sort(random.choice(3 * 30, rows, replace=False)), 30)
    side_only = random.random(rows) < 0.15
    pools = {NOTE: TEXTS, KIND: (*KINDS, "ä"), RASH: LEVELS, ITCH: LEVELS} | dict.fromkeys((*NUMBERS, LAB), CELLS)
    loaded = {AGE: np.array([37, 1, np.nan])[patient]}
    for name, pool in pools.items():
        row = np.repeat(np.arange(rows), random.choice([0, 1, 1, 2, 3], rows) * (~side_only | (name == LAB)))
        cells = random.choice(np.array(pool), len(row))
        loaded[name] = Readings(row, cells if pool is CELLS else pd.Categorical(cells))
    ids, stay = np.array(["a", "b'", "c"], object), (patient == 0) & (day > 20) & (day < 25)
    return Days(ids, patient, day + 20440, CATALOGUE, loaded.__getitem__, side_only=side_only, in_hospital=stay)
