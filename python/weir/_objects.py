"""Python's and pandas's values as Arrow columns. Left to itself, pyarrow would change some."""

import numbers
import sys
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from weir._errors import InvalidInputError
from weir._imports import need

_MOST_DEPTH = 32
_MISSING_MEMBERS = "_weir_missing"  # See src/input/expectation.h.
# The first that fits is a value's kind.
_KINDS = (bool, numbers.Integral, numbers.Real, Decimal, datetime, date, str, bytes, Mapping)
_MAY_MIX = ({numbers.Integral, numbers.Real}, {numbers.Integral, Decimal})
# Tells the engine that a decimal type only fits these values, so that a new column needs more room.
_INFERRED = {"weir.inferred_type": ""}


def _kind(of: type) -> type:
    if of.__module__ == "numpy" and of.__name__ in ("bool", "bool_"):
        return bool
    if issubclass(of, list | tuple | set) or of.__name__ == "ndarray":
        return list
    return next((kind for kind in _KINDS if issubclass(of, kind)), of)


def _without_pandas_nulls(values: list[Any]) -> list[Any]:
    pandas = sys.modules.get("pandas")
    if pandas is None or {type(pandas.NA), type(pandas.NaT)}.isdisjoint(map(type, values)):
        return values
    return [None if value is pandas.NA or value is pandas.NaT else value for value in values]


def _check(name: str, values: list[Any], depth: int = 0) -> None:
    types = set(map(type, values)) - {type(None)}
    kinds = set(map(_kind, types))
    if len(kinds) > 1 and kinds not in _MAY_MIX:
        found = " and ".join(sorted(each.__name__ for each in types))
        raise InvalidInputError(f"column {name} has {found}; give it values of one type")
    if depth > _MOST_DEPTH:
        raise InvalidInputError(f"column {name} nests more than {_MOST_DEPTH} levels; flatten it")
    present = (value for value in values if value is not None)
    if kinds == {list}:
        plain = (each for each in present if getattr(each, "dtype", "object") == "object")
        _check(name, [item for each in plain for item in each], depth + 1)
    elif kinds == {Mapping}:
        for member, inner in _columns_of(list(present)).items():
            _check(f"{name}.{member}", inner, depth + 1)
    elif any(hasattr(each, "nanosecond") for each in types):
        if finer := next((each for each in present if getattr(each, "nanosecond", 0)), None):
            raise InvalidInputError(
                f'column {name}: {finer} is finer than microseconds; round it, as by .floor("us")'
            )


def _is_map(values: list[Any]) -> bool:
    """In the form that pyarrow gives one: lists of pairs."""
    if not all(value is None or isinstance(value, list) for value in values):
        return False
    shapes = {
        type(item) is tuple and len(item) == 2 and isinstance(item[0], str)
        for value in values
        for item in value or ()
    }
    return shapes == {True}


def _of_objects(name: str, given: Iterable[Any]) -> Any:
    pa, values = need("pyarrow"), _without_pandas_nulls(list(given))
    if _is_map(values):
        items = _of_objects(name, (item for value in values for _, item in value or ()))
        return pa.array(values, pa.map_(pa.string(), items.type))
    _check(name, values)
    return pa.array(values)


def _array(name: str, values: Any) -> Any:
    pa, kind = need("pyarrow"), str(getattr(values, "dtype", ""))
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InvalidInputError(
            f"column {name} is one {type(values).__name__}, not a list; give one row as [{{...}}]"
        )
    if kind.startswith("period") or kind == "Object":
        raise InvalidInputError(f"column {name}: Hudi has no type for {kind}; convert it")
    if kind == "object" and hasattr(values, "notna"):
        return _of_objects(name, values.where(values.notna(), None))
    if kind == "float64" and hasattr(values, "notna") and len(values) and not values.notna().any():
        return pa.nulls(len(values))  # pandas gives this type to any column that it reads empty.
    if hasattr(values, "to_arrow"):
        return values.to_arrow()
    return _of_objects(name, values) if kind in ("", "object") else pa.array(values)


def _typed_columns(columns: Iterable[tuple[Any, Any]]) -> Any:
    pa, names, arrays, fields = need("pyarrow"), [], [], []
    for name, values in columns:
        names.append(str(name))
        try:
            arrays.append(_array(names[-1], values))
        except (pa.ArrowException, OverflowError) as error:
            raise InvalidInputError(
                f"column {name}: {error}; give it values of one type"
            ) from error
        if len(arrays[-1]) != len(arrays[0]):
            raise InvalidInputError(f"columns {names[0]} and {name} differ in length")
        metadata = _INFERRED if _holds_objects(values) else None
        fields.append(pa.field(names[-1], arrays[-1].type, metadata=metadata))
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _holds_objects(values: Any) -> bool:
    pa = need("pyarrow")
    is_arrow = isinstance(values, pa.Array | pa.ChunkedArray)
    return not is_arrow and str(getattr(values, "dtype", "object")) == "object"


def _with_missing_members(rows: Any, missing: dict[str, Any]) -> Any:
    if not missing:
        return rows
    flags = need("pyarrow").StructArray.from_arrays(list(missing.values()), list(missing))
    return rows.append_column(_MISSING_MEMBERS, flags)


def of_columns(columns: Iterable[tuple[Any, Any]]) -> Any:
    """A pyarrow table. It may share memory with arrays among the columns."""
    given = [(n, list(values) if isinstance(values, Iterator) else values) for n, values in columns]
    rows, missing = _typed_columns(given), dict[str, Any]()
    for field, (_, values) in zip(rows.schema, given, strict=True):
        if need("pyarrow").types.is_struct(field.type) and _holds_objects(values):
            prefix = field.name.replace(".", " ") + "."
            missing.update(_missing_members(list(values), prefix, field.type))
    return _with_missing_members(rows, missing)


def of_pandas(frame: Any) -> Any:
    """An index is data only where it has a name."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return of_columns((frame.reset_index(level=named) if named else frame).items())


def _columns_of(records: list[Mapping[str, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [each.get(name) for each in records] for name in names}


def _missing_members(objects: list[Any], prefix: str, fields: Any) -> Iterator[tuple[str, Any]]:
    """Each dotted path that some object lacks, and whether each does. None lacks nothing."""
    pa, present = need("pyarrow"), [each for each in objects if isinstance(each, Mapping)]
    structs = {field.name: field.type for field in fields if pa.types.is_struct(field.type)}
    are_whole = set(map(len, present)) <= {len(fields)}
    for name in structs if are_whole else dict.fromkeys(n for each in present for n in each):
        path = prefix + str(name).replace(".", " ")
        if not are_whole and not all(name in each for each in present):
            yield path, pa.array([isinstance(o, Mapping) and name not in o for o in objects])
        if name in structs:
            inner = [each.get(name) if isinstance(each, Mapping) else None for each in objects]
            yield from _missing_members(inner, path + ".", structs[name])


def of_records(records: list[Mapping[str, Any]]) -> Any:
    """pyarrow's from_pylist would drop the members that the first row lacks."""
    if not all(records):
        raise InvalidInputError("a row is an empty dict; every row needs a key")
    rows = _typed_columns(_columns_of(records).items())
    return _with_missing_members(rows, dict(_missing_members(records, "", rows.schema)))
