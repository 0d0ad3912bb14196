"""The few things that DuckDB, PostgreSQL and Spark SQL spell differently. The rest of the query is common SQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from diaries.errors import Refusal

_EPOCH = "DATE '1970-01-01'"


class Dialect(ABC):
    """Arguments are SQL, except for names, patterns and zones."""

    string, double = "TEXT", "DOUBLE"
    session_zone = ""  # set where a time without a zone is loaded as an instant in the session's zone
    fence = ""  # ends a step whose columns must be worked out once, and not again wherever they are used

    def name(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def text(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def number(self, value: float) -> str:
        return f"CAST({float(value)!r} AS {self.double})"

    def among(self, sql: str, values: Iterable[str]) -> str:
        listed = ", ".join(map(self.text, dict.fromkeys(values)))
        return f"{sql} IN ({listed})" if listed else "FALSE"

    def replace(self, sql: str, pattern: str, replacement: str) -> str:
        return f"REGEXP_REPLACE({sql}, {self.text(pattern)}, {self.text(replacement)}, 'g')"

    def group(self, sql: str, pattern: str, number: int) -> str:
        """NULL if it does not match, or is empty."""
        return f"NULLIF(REGEXP_EXTRACT({sql}, {self.text(pattern)}, {number}), '')"

    def day_number(self, date: str) -> str:
        return f"CAST({date} - {_EPOCH} AS INT)"

    def date(self, day_number: str) -> str:
        return f"{_EPOCH} + {day_number}"

    def date_in_zone(self, minutes: str, zone: str) -> str:
        """From minutes since 1970 in UTC."""
        return f"CAST(TIMEZONE({self.text(zone)}, TO_TIMESTAMP(CAST({minutes} AS BIGINT) * 60)) AS DATE)"

    def pair(self, first: str, second: str) -> str:
        return f"ARRAY[{first}, {second}]"

    def second(self, pair: str) -> str:
        return f"({pair})[2]"

    @abstractmethod
    def matches(self, sql: str, pattern: str) -> str: ...

    @abstractmethod
    def composed(self, sql: str) -> str:
        """In Unicode's composed form, if the engine can do that."""

    @abstractmethod
    def fail(self, message: str) -> str:
        """A whole number's expression that stops the query with this message."""

    @abstractmethod
    def cells(self, table: str) -> str:
        """A query for every cell of a table: `row_id`, `header`, and `cell` as text, with dates in ISO order."""

    @abstractmethod
    def columns(self, table: str) -> str:
        """A query for a table's `header`s, and whether each holds an `instant`: a time whose own zone is lost."""


class DuckDB(Dialect):
    def matches(self, sql: str, pattern: str) -> str:
        return f"REGEXP_MATCHES({sql}, {self.text(pattern)})"

    def composed(self, sql: str) -> str:
        return f"NFC_NORMALIZE({sql})"

    def fail(self, message: str) -> str:
        return f"ERROR({message})"

    def cells(self, table: str) -> str:
        texts = f"SELECT ROW_NUMBER() OVER () AS wb_row, CAST(COLUMNS(*) AS TEXT) FROM {self.name(table)}"
        unpivoted = f"UNPIVOT ({texts}) ON COLUMNS(* EXCLUDE wb_row) INTO NAME header VALUE cell"
        return f"SELECT wb_row AS row_id, header, cell FROM ({unpivoted})"

    def columns(self, table: str) -> str:
        instant = "column_type = 'TIMESTAMP WITH TIME ZONE'"
        return f"SELECT column_name AS header, {instant} AS instant FROM (DESCRIBE SELECT * FROM {self.name(table)})"


class Postgres(Dialect):
    double, fence = "DOUBLE PRECISION", "OFFSET 0"

    def text(self, value: str) -> str:
        # With E, a backslash means the same under every setting.
        return "E" + super().text(value.replace("\\", "\\\\")) if "\\" in value else super().text(value)

    def matches(self, sql: str, pattern: str) -> str:
        return f"({sql} ~ {self.text(pattern)})"

    def group(self, sql: str, pattern: str, number: int) -> str:
        return f"NULLIF((REGEXP_MATCH({sql}, {self.text(pattern)}))[{number}], '')"

    def composed(self, sql: str) -> str:
        return f"NORMALIZE({sql}, NFC)"

    def fail(self, message: str) -> str:
        return f"CAST({message} AS INT)"  # plain SQL cannot raise an error, but this one quotes the message

    def cells(self, table: str) -> str:
        rows = f"SELECT ROW_NUMBER() OVER () AS row_id, TO_JSON(wb_row.*) AS cells FROM {self.name(table)} AS wb_row"
        return f"SELECT row_id, key AS header, value AS cell FROM ({rows}) AS numbered, JSON_EACH_TEXT(cells)"

    def columns(self, table: str) -> str:
        return (
            "SELECT CAST(attname AS TEXT) AS header, atttypid = CAST('timestamptz' AS REGTYPE) AS instant "
            f"FROM pg_attribute WHERE attrelid = CAST({self.text(self.name(table))} AS REGCLASS) "
            "AND attnum > 0 AND NOT attisdropped"
        )


class Spark(Dialect):
    string, session_zone = "STRING", "CURRENT_TIMEZONE()"
    _ROW = "FROM_JSON(TO_JSON(STRUCT(*), MAP('ignoreNullFields', 'false')), 'MAP<STRING, STRING>')"

    def name(self, name: str) -> str:
        if "${" in name:
            raise Refusal(f"The table's name {name} holds ${{, which Spark would replace as a variable.")
        return "`" + name.replace("`", "``") + "`"

    def text(self, value: str) -> str:
        escaped = value.replace("\\", "\\\\").replace("'", "\\'")
        return "'" + escaped.replace("${", "\\u0024{") + "'"  # Spark replaces variables even in quotes

    def matches(self, sql: str, pattern: str) -> str:
        return f"({sql} RLIKE {self.text(pattern)})"

    def replace(self, sql: str, pattern: str, replacement: str) -> str:
        with_groups = replacement.replace("\\", "$")
        return f"REGEXP_REPLACE({sql}, {self.text(pattern)}, {self.text(with_groups)})"

    def composed(self, sql: str) -> str:
        return sql

    def day_number(self, date: str) -> str:
        return f"DATEDIFF({date}, {_EPOCH})"

    def date_in_zone(self, minutes: str, zone: str) -> str:
        in_utc = f"TIMESTAMP_NTZ '1970-01-01 00:00:00' + MAKE_DT_INTERVAL(0, 0, {minutes})"
        return f"CAST(CONVERT_TIMEZONE('UTC', {self.text(zone)}, {in_utc}) AS DATE)"

    def pair(self, first: str, second: str) -> str:
        return f"ARRAY({first}, {second})"

    def second(self, pair: str) -> str:
        return f"ELEMENT_AT({pair}, 2)"

    def fail(self, message: str) -> str:
        return f"CAST(RAISE_ERROR({message}) AS INT)"

    def cells(self, table: str) -> str:
        rows = f"SELECT MONOTONICALLY_INCREASING_ID() AS row_id, {self._ROW} AS cells FROM {self.name(table)}"
        return f"SELECT row_id, header, cell FROM ({rows}) LATERAL VIEW EXPLODE(cells) AS header, cell"

    def columns(self, table: str) -> str:
        first = f"SELECT {self._ROW} AS cells, TYPEOF(STRUCT(*)) AS types FROM {self.name(table)} LIMIT 1"
        instant = "CONTAINS(TRANSLATE(types, '<>', ',,'), ',' || header || ':timestamp,')"
        return f"SELECT header, {instant} AS instant FROM ({first}) LATERAL VIEW EXPLODE(cells) AS header, cell"


DIALECTS: dict[str, Dialect] = {"duckdb": DuckDB(), "postgres": Postgres(), "spark": Spark()}
