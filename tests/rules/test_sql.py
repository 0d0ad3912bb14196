"""On every engine, SQL gives the alerts that `alert` gives for the same raw files, or stops and says why."""

import random
from dataclasses import replace
from datetime import date, timedelta

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diaries.measures import Catalogue, Measure
from diaries.reading.layout import Reading
from rules import RuleSet, parse
from rules.alerting.release import Release, ReleasedRule
from rules.export.sql import as_sql
from sessions import Settings
from tests.rules import engines, strategies
from tests.rules.engines import Stopped, as_rows
from tests.rules.strategies import AGE, CELLS, ITCH, KIND, KINDS, LAB, LEVELS, NOTE, NUMBERS, RASH, SKIN, TERMS, TEXTS
from tests.studies import small_files
from workbench import Study

DUCKDB = engines.DuckDB()


@pytest.fixture(scope="module", params=[engines.DuckDB, engines.Postgres, engines.Spark], ids=lambda kind: kind.name)
def engine(request, needs, tmp_path_factory):
    kind = request.param
    needs(kind.available, f"{kind.name} (see .ci/run)")
    running = kind(tmp_path_factory.mktemp("spark")) if kind is engines.Spark else kind()
    yield running
    running.close()


def ruleset_of(rules, measures=strategies.CATALOGUE, reading=None, actions=("visit", "monitor", "home-care"), **policy):
    chosen = Settings().changed({"policy": policy})
    released = [
        ReleasedRule.model_construct(id=id_, rule=str(rule), action=actions[id_ % len(actions)], problem="")
        for id_, rule in enumerate(rules)
    ]
    fields = {"rules": released, "actions": chosen.actions, "policy": chosen.policy, "columns": list(measures)}
    fields |= {"format_version": 2}
    reading = Reading.model_validate(reading or {})
    return RuleSet(
        Release.model_construct(release=1, content_hash="", shape="wide", reading=reading, causes=None, **fields)
    )


def written(folder, **tables):
    for name, table in tables.items():
        text = table if isinstance(table, str) else table.to_csv(index=False)
        (folder / f"{name}.csv").write_text(text, encoding="utf-8", newline="")
    return {name: folder / f"{name}.csv" for name in tables}


def expected(ruleset, files):
    patients = files.get("patients") if ruleset.needs_patients else None
    events = [files[name] for name in {measure.table for measure in ruleset.needed if measure.table}]
    alerts = ruleset.score(files["diary"], patients, cooldown=False, events=events).alerts
    return as_rows(alerts[["patient_id", "date", "action"]].itertuples(index=False, name=None))


def untidy_tables(seed, rows=100):
    """A diary (wide or long), patients and blood tests, as they might be typed and exported."""
    draw = random.Random(seed)
    date_form = draw.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y %H:%M", "%d.%m.%Y", "%Y-%m-%dT23:30:00+02:00", "%Y%m%d"])
    comma = draw.random() < 0.3

    def keys(ids, size):
        days = (date(2025, 12, 10) + timedelta(draw.randrange(40)) for _ in range(size))
        return {"Patient ID": draw.choices(ids, k=size), "DATE": [day.strftime(date_form) for day in days]}

    def numbers(size):
        plain = [str(cell).replace(".", "," if comma else ".") for cell in CELLS]
        odd = ["NA", " 2 ", "yes", "<0.1", ">40", "37%", "UNK", "#DIV/0!", "1e1", "-", "'39.5", "37-38"]
        return [draw.choice(odd if draw.random() < 0.03 else [*plain, "", "", "", ""]) for _ in range(size)]

    def words(pool, size):
        spelt = (draw.choice([str, str, str.upper, " {} ".format])(word) for word in draw.choices(pool, k=size))
        return [draw.choice([word, word, ""]) if draw.random() > 0.02 else "what?" for word in spelt]

    diary = pd.DataFrame(keys(["007", "007 ", "b'", "c-01"], rows) | {name: numbers(rows) for name in NUMBERS})
    for name, pool in {NOTE: TEXTS, KIND: (*KINDS, "ä"), "Symptom Rash": LEVELS, ITCH: LEVELS, "mood": ["ok"]}.items():
        diary[name] = words(pool, rows)
    diary.iloc[draw.sample(range(rows), 8), 2 : draw.choice([-1, 99])] = ""
    if draw.random() < 0.4:
        diary = diary.melt(["Patient ID", "DATE"], var_name="item", value_name="value")
        diary = diary[(diary["value"] != "") | (draw.random() < 0.5)]
    labs = pd.DataFrame(keys(["7.0", "B", "C1"], 25) | {"item": draw.choices([LAB.upper(), "crp"], k=25)})
    patients = pd.DataFrame({"patient_id": ["7", "b'", "c_001"], AGE: ["37", "1", ""]})[: draw.choice([2, 3])]
    return {"diary": diary.assign(site="North"), "patients": patients, "labs": labs.assign(value=numbers(25))}


@settings(max_examples=40)
@given(
    st.lists(strategies.rules, min_size=1, max_size=3),
    st.integers(0, 1000),
    st.sampled_from(["", "visit", "emergency"]),
)
def test_duckdb_and_alert_agree_on_untidy_files(tmp_path_factory, rules, seed, escalate_to):
    ruleset = ruleset_of(rules, escalate_to=escalate_to)
    files = written(tmp_path_factory.mktemp("untidy"), **untidy_tables(seed))
    assert DUCKDB.run(as_sql(ruleset, "duckdb"), files) == expected(ruleset, files)


def every_form():
    """Rule sets that use each part of the language, and raise some alerts but not all."""
    a, b, c, note, kind, lab = (f"`{name.replace('`', '``')}`" for name in (*NUMBERS, NOTE, KIND, LAB))
    quoted = ['"' + text.replace('"', '""') + '"' for text in KINDS]
    texts = [
        f"change({a}, 3) >= 0.3",
        f"mean({b}, 3) < 1 and {c} != 1",
        f"falling({a}, 3) or rising({b}, 2)",
        f"days(min({a}, 2) >= 1, 4) >= 3",
        f"not ({a} / {b} < 2) and days_since_entry >= 2",
        f"highest({a}, {b}) = 37.3",
        f"within({c}, 0, 1) + `{AGE}` > 37",
        f"at_least(2, reported({note}), calendar_year > 2025, max({c}, 2) <= 0.1)",
        f"{kind} in ({', '.join(quoted[:4])})",
        f"latest({kind}, 3) != {quoted[4]} and {a} = 2",
        f'{RASH} >= "A bit" and previous({SKIN}, 3) = "None"',
        "any(symptoms, each - previous(each, 4) >= 2)",
        f"latest({lab}, 3) < 1 and days_since({a} > 2, 3) >= 1",
        f'score(2: {a} > 2, highest(1: {b} < 1, 3: {b} > 37), -1: {c} > 2) >= 4 ("monitor" from 3)',
        f'{note} has ("{TERMS[1]}", "{TERMS[2]}")',
        *(f'{note} has "{term}" and {a} > 0' for term in TERMS[3:]),
    ]
    rules = [parse(text, strategies.CATALOGUE) for text in texts]
    actions = ["medication", "home-care", "visit", "monitor"]
    return [ruleset_of(rules[at::5], actions=actions, escalate_to="emergency" * (at == 0)) for at in range(5)]


@pytest.mark.parametrize("place", range(5))
def test_each_engine_knows_every_form(engine, place, tmp_path):
    ruleset, files = every_form()[place], written(tmp_path, **untidy_tables(place, rows=150))
    wanted = expected(ruleset, files)
    assert len({action for _, _, action in wanted}) >= 3
    assert engine.run(as_sql(ruleset, engine.name), files) == wanted


CLINICAL = Catalogue(
    [
        Measure.named("symptom_fever", "number", plausible=(0, 100), missing=(99.9, "UNK")),
        Measure("temp", "number", span=(35, 41)),
        Measure("dose", "number", combine="sum"),
        Measure("bleeding", "category", answers=("no", "unsure", "yes")),
        Measure("note", "text"),
        Measure("age", "number", "patients"),
    ]
)
ZONED = "patient_id,date,temp\nA,2026-04-01T23:30:00-04:00,39\nB,2026-04-02T04:30:00Z,39\n"
NEW_YORK = {"time_zone": "America/New_York"}
CASES = {
    "a long diary with its own spellings and a note column": (
        'symptom_fever >= 50 or note has "übel"',
        "patient_id,date,item,value,note\nA,2026-04-01,Symptom Fever,80,\nB,2026-04-01,mood,1,ÜBEL\n",
        {},
        "A 04-01, B 04-01",
    ),
    "ids that another table spells otherwise": (
        "temp >= 38 and age > 60",
        "patient_id,date,temp\n007,2026-04-01,39\np-01 ,2026-04-01,39\nBOB,2026-04-01,39\n"
        "1-12,2026-04-02,36\nTotal,,153\n",
        {"patients": "patient_id,age\n7,70\nP1,70\nBOB,50\n11-2,70\n"},
        "007 04-01, 1-12 04-02 call, p-01 04-01",
    ),
    "a yes-or-no column that a loader makes a boolean": (
        'bleeding = "yes" and temp > 0',
        "patient_id,date,bleeding,temp\nA,2026-04-01,yes,37\nB,2026-04-01,no,37\n",
        {"types": {"bleeding": "boolean", "temp": "real", "date": "date"}},
        "A 04-01",
    ),
    "exceptions in notes": (
        'note has "fever*" and not note has ("no fever", "gone")',
        "patient_id,date,note\nA,2026-04-01,No fever\nA,2026-04-01,Fever now 39\nB,2026-04-01,No fever. Feverish.\n"
        "C,2026-04-01,no fever no fever\nD,2026-04-01,Ok. Fever gone. Gone: fever\nE,2026-04-01,Rash gone. Fever\n"
        'F,2026-04-01,"No, fever is back"\nG,2026-04-01,Appetite: no - fever 39\nH,2026-04-01,(no fever) - fine\n',
        {},
        "A 04-01, B 04-01, E 04-01, F 04-01, G 04-01",
    ),
    "a harmless reading beside one that fails": (
        'not (temp < 38 and bleeding in ("no", "unsure"))',
        "patient_id,date,temp,bleeding\nA,2026-04-01,39,no\nA,2026-04-01,37,no\nB,2026-04-01,37,no\n"
        "B,2026-04-01,37,yes\nC,2026-04-01,37,no\nC,2026-04-01,36,unsure\nD,2026-04-01,,no\n",
        {},
        "A 04-01, B 04-01, D 04-01",
    ),
    "the study's date order": (
        "temp >= 38",
        "patient_id,date,temp\nA,03/04/2026,39\n",
        {"reading": {"usual_date_order": "day-first"}},
        "A 04-03",
    ),
    "times with zones, as written": ("temp >= 38", ZONED, {"zone": "Asia/Tokyo"}, "A 04-01, B 04-02"),
    "times with zones, at the site": ("temp >= 38", ZONED, {"reading": NEW_YORK}, "A 04-01, B 04-02"),
    "instants near midnight": (
        "temp >= 38",
        ZONED,
        {"reading": NEW_YORK, "types": {"date": "timestamptz"}, "zone": "America/New_York"},
        "A 04-01, B 04-02",
    ),
    "cells that cannot be trusted": (
        'symptom_fever >= 50 or temp < 35 or bleeding = "yes"',
        "patient_id,date,symptom_fever,temp,bleeding\nA,2026-04-01,high,,\nB,2026-04-01,UNK,,\nC,2026-04-01,99.90,,\n"
        "D,2026-04-01,120,,\nE,2026-04-01,,999,\nF,2026-04-01,,<36,\nG,2026-04-01,,,lots\nH,2026-02-30,1,,\n"
        ",2026-04-01,1,,\nI,2026-04-01,,-1,\nH,pending,1,,\nA,2026-04-01,'39.5,,\npatient_id,date,symptom_fever,temp,bleeding\n",
        {},
        "(no id) 04-01 call, A 04-01 call, D 04-01 call, E 04-01 call, F 04-01 call, G 04-01 call, "
        "H 04-01 call, I 04-01",
    ),
    "a filter, new names, a sum and a blank form": (
        "dose >= 4 or not reported(dose)",
        "Who,date,Q1,Q2,form,mood\nA,2026-04-01,2,2,day_1,\nB,2026-04-01,3,,Day_2,\nC,2026-04-01,,,day_1,\n"
        "D,2026-04-01,,,day_1,ok\nE,2026-04-01,1,,other,\nF,2026-04-01,,,other,ok\n",
        {"reading": {"diary": {"patient": "who", "rename": {"Q1": "dose", "Q2": "dose"}, "where": {"form": "day_*"}}}},
        "A 04-01, D 04-01, E 04-01 call",
    ),
}


def case_of(rule, diary, options, folder):
    files = written(folder, diary=diary, patients=options.get("patients", "patient_id,age\nA,1\n"))
    return ruleset_of([rule], CLINICAL, options.get("reading")), files, options.get("types"), options.get("zone", "UTC")


@pytest.mark.parametrize("name", CASES)
def test_each_engine_reads_a_sites_tables_as_alert_does(engine, name, tmp_path):
    *case, alerts = CASES[name]
    ruleset, files, types, zone = case_of(*case, tmp_path)
    wanted = expected(ruleset, files)
    assert ", ".join(f"{who} {day[5:]} {action}".removesuffix(" visit") for who, day, action in wanted) == alerts
    assert engine.run(as_sql(ruleset, engine.name), files, types, zone) == wanted


@pytest.mark.parametrize(
    ("diary", "options", "message"),
    [
        (ZONED, {"types": {"date": "timestamptz"}}, "time_zone"),
        ("patient_id,date,tmp\nA,2026-04-01,39\n", {}, "lacks a column that a rule needs: temp"),
        ("patient_id,date,temp\nA,1st Apr 2026,39\n", {}, "cannot read this date"),
        ('patient_id,date,temp\nA,2026-04-01,"1,200"\n', {}, "temp = 1,200"),
        ("patient_id,date,temp\nA,04/05/2026,39\nB,14/05/2026,37\n", {}, "Only one date tells"),
    ],
    ids=["instant", "column", "date", "number", "order"],
)
def test_what_sql_cannot_read_stops_the_query(engine, diary, options, message, tmp_path):
    ruleset, files, types, zone = case_of("temp >= 38", diary, options, tmp_path)
    with pytest.raises(Stopped, match=message):
        engine.run(as_sql(ruleset, engine.name), files, types, zone)


def test_a_side_table_may_have_its_own_layout_and_any_name(tmp_path):
    measures = [replace(CLINICAL["temp"], source="events", table="events")]
    layout = {"patient": "MRN", "date": "taken", "item": "test", "value": "result", "rename": {"T": "temp"}}
    ruleset = ruleset_of(["temp >= 38"], measures, {"events": {"events": layout}})
    files = written(
        tmp_path, diary="patient_id,date,mood\nA,2026-04-01,ok\n", events="MRN,taken,test,result\na,2026-04-03,T,39\n"
    )
    assert DUCKDB.run(as_sql(ruleset, "duckdb"), files) == expected(ruleset, files) == [("A", "2026-04-03", "visit")]


def test_a_studys_export_reads_its_long_diary_with_guessed_types(tmp_path):
    diary, visits, patients = small_files()
    long = diary.melt(["patient_id", "date"], var_name="Q", value_name="A").rename(columns={"patient_id": "Who"})
    files = written(tmp_path, diary=long.replace({"Q": {"symptom_fever": "Q1"}}), patients=patients)
    layout = {"patient": "Who", "item": "Q", "value": "A", "rename": {"Q1": "symptom_fever"}}
    study = Study(tmp_path / "long.db")
    study.import_diary(files["diary"], visits, patients, {"reading": {"diary": layout}})
    study.add('max(symptom_fever, 3) >= 60 and sex = "male" and not (note has "slept")')
    ruleset = study.release()
    assert DUCKDB.run(study.export(format="sql"), files, "guessed") == expected(ruleset, files) != []
