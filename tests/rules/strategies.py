"""Generated rules and tables, with awkward names and words."""

import pandas as pd
from hypothesis import strategies as st

from diaries.measures import Catalogue, Measure
from rules.language import nodes as n

NUMBERS = ("wellbeing", 'tëmp "(°C)" `x`', "and")
NOTE, KIND, AGE = "nöte's", "kind.*", "select"
COLUMNS = [*(Measure(name, "number") for name in NUMBERS), Measure(NOTE, "text"), Measure(KIND, "category")]
CATALOGUE = Catalogue([*COLUMNS, Measure(AGE, "number", "patients")])
TERMS = ("pain", "übel", "can't stop", "short of breath", "a.b", "(38)+", "100%", "x_y", "\\d 1")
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
    None,
)
KINDS = ("Ä", "it's", 'a"b', "back\\slash", "%")

amounts = st.sampled_from([-1.5, 0, 0.1, 0.3, 1, 2, 37, 37.3, 40])
days = st.integers(1, 4)
names = st.sampled_from([*NUMBERS, AGE]).map(n.Name)


def tuples(of):
    return st.lists(of, min_size=2, max_size=3).map(tuple)


def values(depth):
    simple = st.one_of(names, names, names, st.sampled_from([n.DaysSinceEntry(), n.CalendarYear()]))
    if not depth:
        return simple
    inner = values(depth - 1)
    return st.one_of(
        simple,
        st.builds(n.Window, st.sampled_from(["change", "mean", "min", "max"]), inner, days),
        st.builds(n.Arithmetic, inner, st.sampled_from("+-*/"), inner | amounts.map(n.Number)),
        st.builds(n.DayCount, conditions(depth - 1), days),
        st.builds(n.Highest, tuples(inner)),
        st.builds(n.Within, inner, st.just(0), st.sampled_from([1, 37.3])),
    )


def conditions(depth):
    value = values(depth)
    compared = st.builds(
        n.Compare, value, st.sampled_from(["<", "<=", ">", ">=", "=", "!="]), amounts.map(n.Number) | names
    )
    simple = st.one_of(
        compared,
        st.builds(n.Has, st.just(n.Name(NOTE)), st.sampled_from(TERMS)),
        st.builds(n.OneOf, st.just(n.Name(KIND)), tuples(st.sampled_from(KINDS))),
        st.builds(n.OneOf, st.just(n.Name(KIND)), st.tuples(st.sampled_from(KINDS)), st.booleans()),
        st.builds(n.Reported, value | st.sampled_from([NOTE, KIND]).map(n.Name)),
        st.builds(n.Trend, st.sampled_from(["falling", "rising"]), value, days),
    )
    if not depth:
        return simple
    parts = tuples(conditions(depth - 1))
    joined = st.builds(n.And, parts) | st.builds(n.Or, parts) | st.builds(n.AtLeast, st.integers(1, 2), parts)
    return st.one_of(compared, simple, joined, st.builds(n.Not, conditions(depth - 1)))


rules = conditions(2)


def tables(random, rows=120):
    """A diary with gaps, empty cells and repeated days, and a patients file that lacks one patient."""
    cells = [None, None, 0, 0.1, 0.2, 1, 2, 37, 37.3, 40]
    diary = pd.DataFrame(
        {
            "patient_id": [random.choice(["a", "b'", "c"]) for _ in range(rows)],
            "date": [
                (pd.Timestamp("2025-12-10") + pd.Timedelta(days=random.randrange(45))).date() for _ in range(rows)
            ],
            **{name: pd.Series([random.choice(cells) for _ in range(rows)], dtype=float) for name in NUMBERS},
            NOTE: [random.choice(TEXTS) for _ in range(rows)],
        }
    )
    # One category a day: which of several stands depends on an engine's alphabet.
    kinds = {day: random.choice([*KINDS, "ä", None]) for day in diary["date"]}
    return diary.assign(**{KIND: diary["date"].map(kinds)}), pd.DataFrame({"patient_id": ["a", "b'"], AGE: [37.0, 1.0]})
