"""Filters as tuples, in the engine's SQL."""

import math
import numbers
from collections.abc import Iterable
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from weir._arguments import Filter, Filters
from weir._errors import InvalidInputError

_FORM = 'filters must be a list such as [("city", "=", "Oslo")], or a list of such lists'
_COMPARISONS = {"=": "=", "==": "=", "!=": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literal(value: Any) -> str:
    if type(value).__module__ == "numpy":
        if value.dtype.kind == "M":
            if value.astype("M8[us]") != value:
                raise InvalidInputError(f"a filter cannot have {value!r}; give whole microseconds")
            value = value.astype("M8[us]")
        value = value.item()
    if value is None or isinstance(value, bool):
        return "NULL" if value is None else str(value).upper()
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, float):
        words = {math.inf: "'Infinity'", -math.inf: "'-Infinity'"}
        return "'NaN'" if math.isnan(value) else words.get(value, repr(value))
    if isinstance(value, Decimal):
        return f"DECIMAL '{value:f}'"
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, bytes):
        return f"X'{value.hex()}'"
    if isinstance(value, datetime):
        return f"TIMESTAMP '{(value.astimezone(UTC) if value.tzinfo else value).isoformat()}'"
    if isinstance(value, date):
        return f"DATE '{value.isoformat()}'"
    raise InvalidInputError(
        f"SQL has no constant for {value!r}; give a number, text, bytes, a date or a time"
    )


def _membership(name: str, wanted: bool, values: Iterable[Any]) -> str:
    literals = list(map(literal, values))
    listed = ", ".join(each for each in literals if each != "NULL")
    tests = [f"{name} {'IN' if wanted else 'NOT IN'} ({listed})"] if listed else []
    if "NULL" in literals:
        tests.append(f"{name} IS NULL" if wanted else f"{name} IS NOT NULL")
    return f"({(' OR ' if wanted else ' AND ').join(tests) or literal(not wanted)})"


def condition(column: str, operator: str, value: Any) -> str:
    if not isinstance(column, str) or not all(column.split(".")):
        raise InvalidInputError(f"a filter must start with a column's name, not {column!r}")
    name = ".".join("`" + part.replace("`", "``") + "`" for part in column.split("."))
    word = str(operator).lower()
    if word in ("in", "not in"):
        if isinstance(value, str | bytes) or not isinstance(value, Iterable):
            raise InvalidInputError(f"{word!r} takes a list of values, not {value!r}")
        return _membership(name, word == "in", getattr(value, "to_pylist", lambda: value)())
    if word not in _COMPARISONS:
        raise InvalidInputError(
            f"a filter cannot have {operator!r}; there are {', '.join(_COMPARISONS)}, in, not in"
        )
    if value is None and word in ("=", "==", "!="):
        return f"{name} IS NOT NULL" if word == "!=" else f"{name} IS NULL"
    return f"{name} {_COMPARISONS[word]} {literal(value)}"


def _is_filter(item: object) -> bool:
    return isinstance(item, tuple | list) and len(item) == 3 and isinstance(item[0], str)


def _all_of(filters: Iterable[Filter]) -> str:
    if not isinstance(filters, list | tuple) or not filters or not all(map(_is_filter, filters)):
        raise InvalidInputError(_FORM)
    return " AND ".join(condition(*each) for each in filters)


def where_of(where: str | None, filters: Filters | None) -> str | None:
    """Both must hold."""
    given: Any = filters
    if not isinstance(given, list | tuple | None):
        raise InvalidInputError(_FORM)
    if not given:
        return where
    text = " OR ".join(map(_all_of, [given] if _is_filter(given[0]) else given))
    return text if where is None else f"({text}) AND ({where}\n)"
