"""CSV files loaded into each SQL engine as a site would load them: as text, or with the types that it guesses."""

import csv
import os
import shutil
from contextlib import contextmanager
from importlib.util import find_spec

import duckdb


class Stopped(Exception):
    """The query failed on purpose."""


@contextmanager
def on_purpose():
    try:
        yield
    except Exception as error:
        if "No alerts were computed" in str(error) and "WITH" not in str(error)[:2000]:
            raise Stopped(str(error)[:500]) from None
        raise


def as_rows(rows):
    return sorted((str(patient), str(day), action) for patient, day, action in rows)


class DuckDB:
    name, available = "duckdb", True

    def run(self, query, files, types=None, zone="UTC"):
        """`types` is None for text throughout, "guessed", or some columns' SQL types."""
        with duckdb.connect(config={"threads": 1}) as connection, on_purpose():
            connection.execute(f"SET TimeZone = '{zone}'")
            how = "" if types == "guessed" else ", all_varchar = true"
            for name, path in files.items():
                given = (
                    {key: kind for key, kind in types.items() if key in header(path)} if isinstance(types, dict) else {}
                )
                options = f"header = true, delim = ',', quote = '\"', escape = '\"'{how}" + (
                    f", types = {given}" if given else ""
                )
                connection.execute(f"CREATE TABLE \"{name}\" AS FROM read_csv('{path}', {options})")
            return as_rows(connection.execute(query).fetchall())

    def close(self):
        pass


class Postgres:
    name, available = "postgres", os.environ.get("WORKBENCH_TEST_POSTGRES")

    def run(self, query, files, types=None, zone="UTC"):
        from psycopg import connect, sql

        types = types if isinstance(types, dict) else {}
        with connect(self.available) as connection, on_purpose():
            connection.execute(f"SET TIME ZONE '{zone}'")
            for name, path in files.items():
                columns = (
                    sql.SQL("{} {}").format(sql.Identifier(c), sql.SQL(types.get(c, "text"))) for c in header(path)
                )
                table = sql.Identifier(name)
                connection.execute(sql.SQL("CREATE TEMP TABLE {} ({})").format(table, sql.SQL(", ").join(columns)))
                with connection.cursor().copy(sql.SQL("COPY {} FROM STDIN (FORMAT csv, HEADER)").format(table)) as copy:
                    copy.write(path.read_bytes())
            connection.execute("SET DateStyle = 'SQL, MDY'")
            rows = connection.execute(f"SELECT patient_id, TO_CHAR(date, 'YYYY-MM-DD'), action FROM ({query}) AS q")
            return as_rows(rows.fetchall())

    def close(self):
        pass


class Spark:
    name, available = "spark", find_spec("pyspark") and shutil.which("java")

    def __init__(self, folder):
        from pyspark.sql import SparkSession

        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        options = {
            "spark.ui.enabled": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.warehouse.dir": str(folder),
            "spark.sql.ansi.enabled": "false",  # so that a cast that fails is a quiet NULL
        }
        self.session = SparkSession.builder.master("local[1]").config(map=options).getOrCreate()

    def run(self, query, files, types=None, zone="UTC"):
        self.session.conf.set("spark.sql.session.timeZone", zone)
        for name, path in files.items():
            options = {"header": True, "multiLine": True, "escape": '"', "inferSchema": types is not None}
            self.session.read.csv(str(path), **options).createOrReplaceTempView(f"`{name}`")
        with on_purpose():
            return as_rows(self.session.sql(query).collect())

    def close(self):
        self.session.stop()


def header(path):
    with path.open(encoding="utf-8", newline="") as file:
        return next(csv.reader(file))
