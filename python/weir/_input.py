"""Whatever users call rows, as files or as Arrow's capsules."""

import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from weir._errors import InvalidInputError, need
from weir._rows import Rows

_RECORDS_IN_BATCH = 16_384
_WANTED = (
    "a pandas, Polars, DuckDB or pyarrow table, another Arrow stream, a dict of columns, "
    "an iterable of those or of dicts that are rows, or paths"
)


def _is_a(data: object, module: str, name: str) -> bool:
    """It imports nothing."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def _converted(convert: Any, data: Any) -> Any:
    try:
        return convert(data)
    except (need("pyarrow").ArrowException, OverflowError) as error:
        causes = "; ".join(map(str, error.args))
        raise InvalidInputError(f"{causes}; give each column values of one type") from error


def _of_pandas(frame: Any) -> Any:
    """An index is data only where it has a name."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    whole = frame.reset_index(level=named) if named else frame
    return need("pyarrow").Table.from_pandas(whole, preserve_index=False)


def _of_records(records: list[Mapping[str, Any]]) -> Any:
    """pyarrow's from_pylist would drop the members that the first row lacks."""
    columns = dict.fromkeys(name for record in records for name in record)
    return need("pyarrow").table({name: [each.get(name) for each in records] for name in columns})


def _is_record(item: object) -> bool:
    """A dict within an iterable is a row, unless all its values are arrays."""
    if not isinstance(item, Mapping):
        return False
    arrays = ("__array__", "__arrow_c_array__", "__arrow_c_stream__")
    return not all(
        hasattr(value, "__len__") and any(hasattr(value, name) for name in arrays)
        for value in item.values()
    )


def _is_stream(data: Any) -> bool:
    """A pyarrow reader is iterated instead, which keeps the exceptions of a generator behind it."""
    return hasattr(data, "__arrow_c_stream__") and not _is_a(data, "pyarrow", "RecordBatchReader")


def pieces(data: Any) -> Iterator[object]:
    """Capsules of streams, and pairs of capsules of batches."""
    if _is_a(data, "pandas", "DataFrame"):
        data = _converted(_of_pandas, data)
    elif _is_a(data, "polars", "LazyFrame"):
        data = iter(data.collect_batches())
    elif _is_a(data, "pyarrow._dataset", "Dataset") or _is_a(data, "pyarrow._dataset", "Scanner"):
        data = data.to_batches()
    elif _is_a(data, "ray.data", "Dataset"):
        data = data.iter_batches(batch_format="pyarrow", batch_size=None)
    elif isinstance(data, Rows):
        data = data._batches()
    elif isinstance(data, Mapping):
        data = _converted(need("pyarrow").table, dict(data))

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
    for are_records, run in itertools.groupby(items, _is_record):
        if are_records:
            while records := list(itertools.islice(run, _RECORDS_IN_BATCH)):
                yield from pieces(_converted(_of_records, records))
        else:
            for item in run:
                yield from pieces(item)


def input_of(data: Any) -> dict[str, Any]:
    paths = data if isinstance(data, list | tuple) and data else [data]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        return {"files": [os.fsencode(path) for path in paths]}
    return {"pieces": pieces(data)}
