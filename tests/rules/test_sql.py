import os
import random
import shutil
from importlib.util import find_spec

import duckdb
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diaries.reading.layout import Reading
from rules import RuleSet, parse
from rules.alerting.release import Release, ReleasedRule
from rules.export.sql import as_sql
from sessions import Settings
from tests.rules import strategies
from tests.rules.strategies import AGE, KIND, KINDS, NOTE, NUMBERS, TERMS
from tests.studies import small_files
from workbench import Study


def ruleset_of(rules, actions=("visit", "call", "monitor"), **policy):
    chosen = Settings().changed({"policy": policy})
    released = [
        ReleasedRule.model_construct(id=id_, rule=str(rule), action=actions[id_ % len(actions)], problem="")
        for id_, rule in enumerate(rules)
    ]
    columns = list(strategies.CATALOGUE)
    return RuleSet(
        Release.model_construct(
            release=1,
            content_hash="",
            shape="wide",
            rules=released,
            actions=chosen.actions,
            policy=chosen.policy,
            columns=columns,
            reading=Reading(),
            causes=None,
        )
    )


def expected(ruleset, diary, patients):
    alerts = ruleset.score(diary, patients, cooldown=False).alerts
    return sorted(alerts[["patient_id", "date", "action"]].itertuples(index=False, name=None))


def as_rows(rows):
    return sorted((str(patient), str(day), action) for patient, day, action in rows)


def in_duckdb(query, diary, patients):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("diary", diary)
        connection.register("patients", patients)
        return as_rows(connection.execute(query).fetchall())


@settings(max_examples=100)
@given(
    st.lists(strategies.rules, min_size=1, max_size=3),
    st.integers(0, 1000),
    st.sampled_from(["", "visit", "emergency"]),
)
def test_duckdb_and_the_matcher_agree(rules, seed, escalate_to):
    ruleset, tables = ruleset_of(rules, escalate_to=escalate_to), strategies.tables(random.Random(seed))
    assert in_duckdb(as_sql(ruleset, "duckdb"), *tables) == expected(ruleset, *tables)


def test_a_long_diary_with_its_own_names_is_read_as_it_is(tmp_path):
    diary, visits, patients = small_files()
    long = (
        diary.melt(["patient_id", "date"], var_name="Q", value_name="A")
        .astype("str")
        .rename(columns={"patient_id": "Who"})
    )
    long = long.replace({"Q": {"symptom_fever": "Q1"}}).assign(form=lambda rows: ["Day_1", "Day-1"] * (len(rows) // 2))
    layout = {
        "patient": "Who",
        "item": "Q",
        "value": "A",
        "rename": {"Q1": "symptom_fever"},
        "where": {"form": "day_*"},
    }
    study = Study(tmp_path / "long.db")
    study.import_diary(long, visits, patients, {"reading": {"diary": layout}})
    study.add('max(symptom_fever, 3) >= 60 and sex = "male" and not (note has "slept")')
    ruleset = study.release()
    assert in_duckdb(study.export(format="sql"), long, patients) == expected(ruleset, long, patients) != []


def every_form():
    """Rule sets that use each part of the language, and raise some alerts but not all."""
    a, b, c, note, kind = (f"`{name.replace('`', '``')}`" for name in (*NUMBERS, NOTE, KIND))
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
        f"{kind} != {quoted[4]} and {a} > 2",
        *(f'{note} has "{term}"' for term in TERMS),
    ]
    rules = [parse(text, strategies.CATALOGUE) for text in texts]
    actions = list(Settings().actions)
    return [ruleset_of(rules[start::4], actions[1:], escalate_to="emergency" * (start == 0)) for start in range(4)]


@pytest.fixture
def postgres(needs):
    address = needs(os.environ.get("WORKBENCH_TEST_POSTGRES"), "PostgreSQL (see .ci/run)")
    from psycopg import connect, sql

    def run(query, diary, patients):
        with connect(address) as connection:
            for name, table in (("diary", diary), ("patients", patients)):
                kinds = ("date" if c == "date" else "float8" if table[c].dtype == float else "text" for c in table)
                columns = sql.SQL(", ").join(
                    sql.SQL("{} {}").format(sql.Identifier(c), sql.SQL(k)) for c, k in zip(table, kinds, strict=True)
                )
                connection.execute(sql.SQL("CREATE TEMP TABLE {} ({})").format(sql.Identifier(name), columns))
                with connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
                    for row in plain_rows(table):
                        copy.write_row(row)
            return as_rows(connection.execute(query).fetchall())

    return run


@pytest.fixture
def spark(needs, tmp_path, monkeypatch):
    needs(find_spec("pyspark") and shutil.which("java"), "PySpark with Java")
    from pyspark.sql import SparkSession

    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    options = {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "1", "spark.driver.host": "127.0.0.1"}
    session = (
        SparkSession.builder.master("local[1]")
        .config(map=options | {"spark.sql.warehouse.dir": str(tmp_path)})
        .getOrCreate()
    )

    def run(query, diary, patients):
        for name, table in (("diary", diary), ("patients", patients)):
            table.to_parquet(tmp_path / name)
            session.read.parquet(str(tmp_path / name)).createOrReplaceTempView(name)
        return as_rows(session.sql(query).collect())

    yield run
    session.stop()


def plain_rows(table):
    return [[None if pd.isna(cell) else cell for cell in row] for row in table.itertuples(index=False)]


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "spark"])
def test_each_real_engine_gives_the_matchers_alerts(dialect, request):
    run = in_duckdb if dialect == "duckdb" else request.getfixturevalue(dialect)
    tables = strategies.tables(random.Random(0), rows=150)
    for ruleset in every_form():
        wanted = expected(ruleset, *tables)
        assert len({action for _, _, action in wanted}) >= 3
        assert run(as_sql(ruleset, dialect), *tables) == wanted
