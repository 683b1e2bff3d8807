"""Whatever users call rows, as files or as Arrow's capsules."""

import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from weir._errors import InvalidInputError
from weir._fields import FileFields
from weir._objects import of_columns, of_pandas, of_records
from weir._rows import Rows

_RECORDS_IN_BATCH = 16_384
_PLAIN = {type(None), bool, int, float, str, bytes}
_WANTED = (
    "a pandas, Polars, DuckDB or pyarrow table, another Arrow stream, a dict of columns, "
    "an iterable of those or of dicts that are rows, or paths"
)


def _is_a(data: object, module: str, name: str) -> bool:
    """It imports nothing."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def _is_record(item: object) -> bool:
    """A dict within an iterable is a row, unless all its values are arrays."""
    if not isinstance(item, Mapping):
        return False
    arrays = ("__array__", "__arrow_c_array__", "__arrow_c_stream__")
    return not item or not all(
        hasattr(value, "__len__") and any(hasattr(value, name) for name in arrays)
        for value in item.values()
    )


def _is_stream(data: Any) -> bool:
    """A pyarrow reader is iterated instead, which keeps the exceptions of a generator behind it."""
    return hasattr(data, "__arrow_c_stream__") and not _is_a(data, "pyarrow", "RecordBatchReader")


def _check_polars(frame: Any) -> None:
    """Polars would export the objects' addresses."""
    for name, kind in frame.collect_schema().items():
        if kind == sys.modules["polars"].Object:
            raise InvalidInputError(f"column {name}: Hudi has no type for objects; convert it")


def _detached(item: Any) -> Any:
    """A generator may fill its dict, arrays or frame again while the engine still has them."""
    if _is_a(item, "pandas", "DataFrame"):
        return item.copy()
    if not isinstance(item, Mapping):
        return item
    return {name: _copied(value) for name, value in item.items()}


def _copied(value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    if isinstance(value, dict):
        return _detached(value)
    if isinstance(value, list):
        return list(map(_copied, value))
    return value.copy() if hasattr(value, "copy") else value


def pieces(data: Any) -> Iterator[object]:
    """Capsules of streams, and pairs of capsules of batches."""
    if _is_a(data, "polars", "DataFrame") or _is_a(data, "polars", "LazyFrame"):
        _check_polars(data)
    if _is_a(data, "pandas", "DataFrame"):
        data = of_pandas(data)
    elif _is_a(data, "polars", "LazyFrame"):
        data = iter(data.collect_batches())
    elif _is_a(data, "pyarrow._dataset", "Dataset") or _is_a(data, "pyarrow._dataset", "Scanner"):
        data = data.to_batches()
    elif _is_a(data, "ray.data", "Dataset"):
        data = data.iter_batches(batch_format="pyarrow", batch_size=None)
    elif isinstance(data, Rows):
        data = data._stream()
    elif isinstance(data, Mapping):
        data = of_columns(data.items())

    if hasattr(data, "__arrow_c_array__"):
        yield data.__arrow_c_array__()
    elif _is_stream(data):
        yield data.__arrow_c_stream__()
    elif _is_a(data, "pyarrow", "Table") or _is_a(data, "pyarrow", "RecordBatch"):
        raise InvalidInputError("this pyarrow has no PyCapsule interface; install 14 or later")
    elif isinstance(data, Iterable) and not isinstance(data, str | bytes):
        yield from _pieces_of_items(data)
    else:
        raise TypeError(f"rows cannot be {type(data).__name__}; give {_WANTED}")


def _pieces_of_items(items: Iterable[Any]) -> Iterator[object]:
    is_whole = isinstance(items, list | tuple)
    most = None if is_whole else _RECORDS_IN_BATCH
    for are_records, run in itertools.groupby(
        items if is_whole else map(_detached, items), _is_record
    ):
        if are_records:
            while records := list(itertools.islice(run, most)):
                yield from pieces(of_records(records))
        else:
            for item in run:
                yield from pieces(item)


def input_of(data: Any) -> dict[str, Any]:
    paths = data if isinstance(data, list | tuple) and data else [data]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        return {"files": [os.fsencode(path) for path in paths]}
    return {"pieces": pieces(data)}


def is_read_once(data: object) -> bool:
    return isinstance(data, Iterator) or hasattr(data, "read_next_batch")


def check_no_file_arguments(given: Mapping[str, object]) -> None:
    """For rows that are no files."""
    for name in FileFields.__annotations__:
        if name != "schema" and given.get(name) is not None and given[name] is not False:
            raise InvalidInputError(f"{name} is for the paths of files; leave it out")
