"""Results that a notebook shows as tables and charts. To a program they are the plain lists and dicts that they were.

Charts are drawn here as SVG, so a notebook needs no extension and fetches nothing.
"""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, cast

from workbench.wording import interval
lazy from workbench.charts.notebook import charts_of, columns_of

MOST_ROWS = 60
_FOLDED_FROM = 9  # rows, in a list that is only one of a result's fields
_LEFT = 'style="text-align: left"'


class _Shown:
    name = ""  # of the call that gave it

    def _repr_html_(self) -> str:
        return "".join(charts_of(self.name, self)) + _html(self, columns_of(self.name))


class Rows(_Shown, list[Any]):
    pass


class Fields(_Shown, dict[str, Any]):
    pass


def shown[Result](result: Result, call: str) -> Result:
    if not isinstance(result, list | dict):
        return result
    dressed = Rows(result) if isinstance(result, list) else Fields(result)
    dressed.name = call
    return cast(Result, dressed)


def _html(value: Any, columns: Sequence[str] = ()) -> str:
    if isinstance(value, Mapping) and value.keys() == {"value", "low", "high"}:
        return interval(value)
    if isinstance(value, Mapping):
        lines = (f"<tr>{_heading(key)}<td {_LEFT}>{_folded(each)}</td></tr>" for key, each in value.items())
        return f"<table>{''.join(lines)}</table>"
    if isinstance(value, list | tuple):
        more = f" … and {len(value) - MOST_ROWS:,} more" if len(value) > MOST_ROWS else ""
        if value and all(isinstance(row, Mapping) for row in value):
            return _table(value[:MOST_ROWS], columns) + more
        return ", ".join(map(_html, value[:MOST_ROWS])) + more
    if isinstance(value, float):
        return f"{value:z,.0f}" if abs(value) >= 100 else f"{value:z.3g}"
    return "" if value is None else escape(str(value))


def _table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> str:
    names = columns or dict.fromkeys([*row for row in rows])
    names = [name for name in names if any(row.get(name) not in (None, "", []) for row in rows)]
    head = "".join(map(_heading, names))
    body = "".join(f"<tr>{''.join(_cell(row.get(name)) for name in names)}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _heading(name: object) -> str:
    return f"<th {_LEFT}>{escape(str(name))}</th>"


def _folded(value: Any) -> str:
    if isinstance(value, list | Mapping) and len(value) >= _FOLDED_FROM:
        return f"<details><summary>{len(value):,} items</summary>{_html(value)}</details>"
    return _html(value)


def _cell(value: Any) -> str:
    side = "right" if isinstance(value, int | float) else "left"
    return f'<td style="text-align: {side}">{_html(value)}</td>'
