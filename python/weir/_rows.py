"""The answer to a read or a query."""

import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from weir import _native
from weir._imports import need

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


class Rows:
    """A stream of Arrow batches, of which only a few are in memory at a time.

    Give it to anything that takes an Arrow stream, such as DuckDB or weir.upsert, or iterate over
    its pyarrow.RecordBatches. Each use starts from the beginning. Those of a table's read all see
    the snapshot of the call that made this; those of a query, the snapshots that are current.
    """

    def __init__(self, open_stream: Callable[[], _native.Stream]) -> None:
        self._open = open_stream
        self._unused = [(os.getpid(), open_stream())]
        self._schema = self._unused[0][1].schema()

    def _stream(self) -> _native.Stream:
        try:
            process, stream = self._unused.pop()
        except IndexError:
            return self._open()
        return stream if process == os.getpid() else self._open()

    @property
    def schema(self) -> "pyarrow.Schema":
        return need("pyarrow").schema(self._schema)

    @property
    def next_since(self) -> str | None:
        """The `since` that goes on from where these rows end.

        It is None for a query, and for a read that has a limit or leaves logs out.
        """
        return self._schema.next_since()

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._stream().capsule()

    def __iter__(self) -> Iterator["pyarrow.RecordBatch"]:
        return map(need("pyarrow").record_batch, self._stream())

    def to_arrow(self) -> "pyarrow.Table":
        """All rows, without a copy."""
        pa, stream = need("pyarrow"), self._stream()
        batches = map(pa.record_batch, stream)
        return pa.Table.from_batches(batches, pa.schema(stream.schema()))

    def to_pandas(self, **options: Any) -> "pandas.DataFrame":
        """All rows. The options are those of pyarrow.Table.to_pandas.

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
        """All rows."""
        pl = need("polars")
        frames = [pl.DataFrame(batch) for batch in self._stream()]
        return pl.concat(frames) if frames else pl.DataFrame(schema=pl.Schema(self._schema))

    def __repr__(self) -> str:
        columns = ", ".join(f"{name}: {kind}" for name, kind in self._schema.columns())
        return f"<weir.Rows ({columns})>"
