"""A read that another library narrows before it runs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from weir import _native
from weir._arguments import ReadArguments, check_names, not_empty, plain
from weir._filters import where_of
from weir._imports import need
from weir._pushdown import where_of_polars
from weir._rows import Rows


def read_request(given: ReadArguments) -> dict[str, Any]:
    check_names(given, ReadArguments)
    request = plain(dict(given) | {"filters": None})
    request["where"] = where_of(not_empty("where", given.get("where")), given.get("filters"))
    return request


@dataclass(frozen=True)
class Scan:
    """A read that is pinned to a snapshot. It is plain values, so it can go to other processes."""

    table: dict[str, Any]
    request: dict[str, Any]

    @classmethod
    def pinned(cls, table: dict[str, Any], request: dict[str, Any]) -> "Scan":
        return cls(table, request | json.loads(_native.call_table(table, "pin", request)))

    def rows(self) -> Rows:
        return Rows(partial(_native.open_read, self.table, self.request))

    def narrowed(self, columns: list[str] | None, where: str | None) -> "Scan":
        """For a read that has no limit. It may give more columns than `columns`."""
        request = dict(self.request)
        if columns:
            request |= {"columns": columns, "meta": False}
        if where is not None:
            own = request["where"]
            request["where"] = where if own is None else f"({where}) AND ({own}\n)"
        return Scan(self.table, request)

    def shape(self) -> _native.Schema:
        """It lists no partition."""
        return _native.open_read(self.table, self.request | {"where": "FALSE"}).schema()


def lazy_frame(scan: Scan) -> Any:
    pl, shape = need("polars"), scan.shape()
    types = dict(shape.columns())

    def frames(columns: list[str] | None, test: Any, most: int | None, _: Any) -> Iterator[Any]:
        wanted, where = columns or list(types), None
        if test is not None:
            wanted = list(dict.fromkeys([*wanted, *test.meta.root_names()]))
            where = where_of_polars(test, types) if most is None else None
        narrowed = scan.narrowed(wanted, where)
        # As in Polars's own scans, the limit comes before the filter.
        for batch in Scan(scan.table, narrowed.request | {"limit": most}).rows()._stream():
            frame = pl.DataFrame(batch)
            yield (frame if test is None else frame.filter(test)).select(columns or list(types))

    return need("polars.io.plugins").register_io_source(frames, schema=pl.Schema(shape))
