"""As much of pyarrow's and Polars's filters as the engine can take.

A result lets through at least the rows that the filter does, and its owner applies the whole filter
again. So whatever is not understood is left out, as are negations, which differ on null and NaN.
"""

import io
import json
import logging
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, TypeVar

from weir import _native
from weir._filters import condition
from weir._imports import need

_Found = TypeVar("_Found")

_MOST_BYTES = 512 << 10
_MOST_DEPTH = 40
_MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
# By the start of the engine's name for a type. Libraries round a value to compare it with a float.
_VALUES: dict[str, tuple[type, ...]] = {
    "bool": (bool,),
    "int": (int,),
    "double": (float,),
    "decimal": (Decimal, int),
    "string": (str,),
    "binary": (bytes,),
    "date": (date,),
    "timestamp": (datetime,),
}


class _Conditions:
    """None is a condition that is not known."""

    def __init__(self, types: dict[str, str]) -> None:
        self._types = types

    def _fits(self, column: str, value: object) -> bool:
        kinds = (k for start, k in _VALUES.items() if self._types.get(column, "").startswith(start))
        return type(value) in next(kinds, ()) and value == value

    def compare(self, column: str, operator: str, value: object) -> str | None:
        return condition(column, operator, value) if self._fits(column, value) else None

    def is_in(self, column: str, values: list[object]) -> str | None:
        fit = all(self._fits(column, value) for value in values)
        return condition(column, "in", values) if fit else None

    def is_null(self, column: str, wanted: bool) -> str | None:
        return condition(column, "=" if wanted else "!=", None) if column in self._types else None

    @staticmethod
    def join(word: str, parts: list[str | None]) -> str | None:
        known = [part for part in parts if part is not None]
        if not known or (word == "OR" and len(known) < len(parts)):
            return None
        return known[0] if len(known) == 1 else "(" + f" {word} ".join(known) + ")"


_ARROW_COMPARISONS = {
    "equal": "=",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_Node = tuple[str, Any]  # A function and its arguments; or "field" or "value", and that.


def _arrow_tree(expression: Any) -> _Node:
    """Its pickle is an Arrow file that has it in prefix order, with the values as columns."""
    file = need("pyarrow").ipc.open_file(expression.__reduce__()[1][0])
    values = file.read_all()
    # A key occurs many times, which pyarrow's dict would hide.
    words = iter(_native.metadata_of(file.schema.__arrow_c_schema__()))

    def node(key: str, text: str) -> _Node:
        if key == "field_ref":
            return "field", text
        if key in ("literal", "options"):
            return "value", values.column(int(text))[0].as_py()
        if key != "call":
            raise ValueError(key)
        arguments = []
        while (word := next(words))[0] != "end":
            arguments.append(node(*word))
        return text, arguments

    return node(*next(words))


def _of_arrow(node: _Node, known: _Conditions, depth: int = 0) -> str | None:
    match node:
        case ("and" | "and_kleene" | "or" | "or_kleene" as name, parts) if depth < _MOST_DEPTH:
            word = name.partition("_")[0].upper()
            return known.join(word, [_of_arrow(part, known, depth + 1) for part in parts])
        case ("if_else", [test, then, ("value", None | False)]):
            return _of_arrow(("and", [test, then]), known, depth)
        case (name, [("field", column), ("value", value)]) if name in _ARROW_COMPARISONS:
            return known.compare(column, _ARROW_COMPARISONS[name], value)
        case (name, [("value", value), ("field", column)]) if name in _ARROW_COMPARISONS:
            return known.compare(column, _MIRRORED[_ARROW_COMPARISONS[name]], value)
        case ("is_in", [("field", column), ("value", {"value_set": values})]):
            return known.is_in(column, values)
        case ("is_null", [("field", column), ("value", {"nan_is_null": False})]):
            return known.is_null(column, True)
        case ("is_valid", [("field", column)]):
            return known.is_null(column, False)
        case ("field", column):
            return known.compare(column, "=", True)
    return None


_POLARS_COMPARISONS = {"Eq": "=", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}


def _polars_value(node: Any) -> Any:
    epoch = datetime(1970, 1, 1)
    match node.get("Literal", {}).get("Scalar"):
        case {"Date": days}:
            return epoch.date() + timedelta(days)
        case {"Datetime": [count, "Microseconds", _]}:
            return epoch + timedelta(microseconds=count)
        case {"Decimal": [digits, _, scale]}:
            return Decimal(f"{digits}e-{scale}")
        case {"List": stream}:
            return need("polars").read_ipc_stream(io.BytesIO(bytes(stream))).to_series().to_list()
        case (
            {"Int32": value}
            | {"Int64": value}
            | {"Float64": value}
            | {"String": value}
            | {"Boolean": value}
        ):
            return value
    return None


def _of_polars(node: Any, known: _Conditions, depth: int = 0) -> str | None:
    match node:
        case {"BinaryExpr": {"op": "And" | "Or" as word, **sides}} if depth < _MOST_DEPTH:
            parts = [_of_polars(sides[side], known, depth + 1) for side in ("left", "right")]
            return known.join(word.upper(), parts)
        case {"BinaryExpr": {"left": left, "op": name, "right": right}}:
            operator = _POLARS_COMPARISONS.get(name)
            if operator and "Column" in left:
                return known.compare(left["Column"], operator, _polars_value(right))
            if operator and "Column" in right:
                return known.compare(right["Column"], _MIRRORED[operator], _polars_value(left))
        case {"Function": {"input": [{"Column": column}, *rest], "function": {"Boolean": test}}}:
            values = [_polars_value(each) for each in rest]
            if test in ("IsNull", "IsNotNull"):
                return known.is_null(column, test == "IsNull")
            if isinstance(test, dict) and "IsIn" in test and isinstance(values[0], list):
                return known.is_in(column, values[0])
            if isinstance(test, dict) and "IsBetween" in test:
                ends = zip((">=", "<="), values, strict=True)
                return known.join("AND", [known.compare(column, *end) for end in ends])
        case {"Column": column}:
            return known.compare(column, "=", True)
    return None


def _if_understood(translate: Callable[[], _Found | None]) -> _Found | None:
    """Neither library promises the form that is read here."""
    try:
        found = translate()
    except Exception as error:
        logging.getLogger("weir").info("a filter is not pushed down: %r", error)
        return None
    return None if isinstance(found, str) and len(found.encode()) > _MOST_BYTES else found


def where_of_arrow(expression: Any, types: dict[str, str]) -> str | None:
    return _if_understood(lambda: _of_arrow(_arrow_tree(expression), _Conditions(types)))


def fields_of_arrow(expression: Any) -> list[str] | None:
    """The columns that it reads, if that can be told."""

    def within(node: _Node) -> list[str]:
        kind, content = node
        if kind in ("field", "value"):
            return [content] if kind == "field" else []
        return [name for argument in content for name in within(argument)]

    return _if_understood(lambda: within(_arrow_tree(expression)))


def where_of_polars(expression: Any, types: dict[str, str]) -> str | None:
    return _if_understood(
        lambda: _of_polars(json.loads(expression.meta.serialize(format="json")), _Conditions(types))
    )
