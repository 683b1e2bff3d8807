"""The answer to a read or a query."""

import json
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from weir import _native
from weir._imports import need
from weir._reports import Stage
from weir._results import result_of

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


class Rows:
    """A stream of Arrow batches, of which only a few are in memory at a time.

    Give it to anything that takes an Arrow stream, such as DuckDB or weir.upsert, or iterate over
    its pyarrow.RecordBatches. Each use starts from the first row. The rows of a read stay those
    of the moment when `read` was called. A query is run again for each use, on the current tables.
    """

    def __init__(self, open_stream: Callable[[], _native.Stream]) -> None:
        self._open = open_stream
        first = open_stream()
        self._unused = [(os.getpid(), first)]
        self._schema = first.schema()
        self._profile = first.profile()

    def _stream(self) -> _native.Stream:
        try:
            process, stream = self._unused.pop()
        except IndexError:
            process = None
        if process != os.getpid():
            stream = self._open()
        self._profile = stream.profile()
        return stream

    @property
    def schema(self) -> "pyarrow.Schema":
        """The names and types of the columns."""
        return need("pyarrow").schema(self._schema)

    @property
    def next_since(self) -> str | None:
        """The value to pass as `since` to get what was committed after these rows.

        It is None for a query, and for a read that has a limit or leaves logs out.
        """
        return self._schema.next_since()

    @property
    def profile(self) -> list[Stage]:
        """The time, requests and bytes of each stage of the latest pass over these rows, so far."""
        return [result_of(Stage, stage) for stage in json.loads(self._profile.report())]

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._stream().capsule()

    def __iter__(self) -> Iterator["pyarrow.RecordBatch"]:
        return map(need("pyarrow").record_batch, self._stream())

    def to_arrow(self) -> "pyarrow.Table":
        """Collects all rows in a pyarrow table, without a copy."""
        pa, stream = need("pyarrow"), self._stream()
        batches = map(pa.record_batch, stream)
        return pa.Table.from_batches(batches, pa.schema(stream.schema()))

    def to_pandas(self, **options: Any) -> "pandas.DataFrame":
        """Collects all rows in a pandas frame. The options are those of pyarrow.Table.to_pandas.

        Integers and booleans that have nulls get pandas's nullable types, so no value is rounded.
        """
        pa, pd, rows = need("pyarrow"), need("pandas"), self.to_arrow()
        frame = rows.to_pandas(**({"integer_object_nulls": True} | options))
        nullable = {pa.bool_(): "boolean", pa.int32(): "Int32", pa.int64(): "Int64"}
        for place, column in enumerate(rows.columns):
            if column.type in nullable and frame.dtypes.iloc[place] == "object":
                frame.isetitem(place, pd.array(frame.iloc[:, place], nullable[column.type]))
        return frame

    def to_polars(self) -> "polars.DataFrame":
        """Collects all rows in a Polars frame."""
        pl = need("polars")
        frames = [pl.DataFrame(batch) for batch in self._stream()]
        return pl.concat(frames) if frames else pl.DataFrame(schema=pl.Schema(self._schema))

    def __repr__(self) -> str:
        columns = ", ".join(f"{name}: {kind}" for name, kind in self._schema.columns())
        return f"<weir.Rows ({columns})>"
