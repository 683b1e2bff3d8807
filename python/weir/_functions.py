"""The calls that need no Table."""

import itertools
import os
from collections.abc import Mapping
from typing import Any, Literal, Unpack

from weir import _native
from weir._arguments import (
    AllArguments,
    Filters,
    WriteArguments,
    check_names,
    plain,
    table_part,
    taking,
)
from weir._errors import InvalidInputError
from weir._fields import FileFields, TableFields, Uri, WriteFields
from weir._input import is_read_once
from weir._reports import WriteResult
from weir._rows import Rows
from weir._table import Table, run_statement, sources_of


def configure(
    *,
    memory: int | str | None = None,
    spill_dir: Uri | None = None,
    spill_limit: int | str | None = None,
) -> None:
    """Sets the memory budget, which all threads share. An argument left out gets its default.

    Args:
        memory: The most memory that Weir adds to the process: bytes, a size from "128M" up, or
            "unlimited". The default is half of the container's limit, or of RAM.
        spill_dir: A folder on a disk, for data that does not fit in memory. The default is the
            system's temporary folder.
        spill_limit: The most scratch disk to use at once.
    """
    _native.configure(plain({"memory": memory, "spill_dir": spill_dir, "spill_limit": spill_limit}))


def _open_table(uri: Uri, arguments: AllArguments) -> tuple[Table, Any]:
    """Also returns the arguments of the write."""
    own, others = table_part(arguments)
    return Table(uri, **own), others


def create(uri: Uri, schema: Any, **arguments: Unpack[TableFields]) -> Table:
    """Creates a table without rows, and fails if the table exists.

    `schema` is a pyarrow or Polars schema, or anything else with __arrow_c_schema__.
    """
    if not hasattr(schema, "__arrow_c_schema__"):
        raise TypeError(f"schema must be such as a pyarrow.Schema, not a {type(schema).__name__}")
    table = Table(uri, **arguments)
    _native.create(table._place, schema.__arrow_c_schema__())
    return table


@taking(TableFields, WriteFields, FileFields)
def upsert(uri: Uri, data: Any, **arguments: Unpack[AllArguments]) -> WriteResult:
    """Inserts new keys and replaces stored ones, in one commit. It creates a missing table.

    >>> weir.upsert("trips", frame, key="id", ordering_by="ts", partition_by="city")

    Table.upsert says what `data` and `progress` may be.
    """
    table, others = _open_table(uri, arguments)
    return table.upsert(data, **others)


def append(uri: Uri, data: Any, **arguments: Unpack[AllArguments]) -> WriteResult:
    """Inserts new rows. It refuses a key that the table has, and different rows with one key."""
    table, others = _open_table(uri, arguments)
    return table.append(data, **others)


def overwrite(
    uri: Uri,
    data: Any,
    *,
    scope: Literal["table", "partitions"] | None = None,
    where: str | None = None,
    predicate: str | None = None,
    **arguments: Unpack[AllArguments],
) -> WriteResult:
    """Puts `data` in the place of the rows in `scope`, or of those that meet `where`."""
    table, others = _open_table(uri, arguments)
    return table.overwrite(data, scope=scope, where=where, predicate=predicate, **others)


def delete(
    uri: Uri,
    data: Any = None,
    *,
    where: str | None = None,
    filters: Filters | None = None,
    predicate: str | None = None,
    **arguments: Unpack[AllArguments],
) -> WriteResult:
    """Deletes the keys that are in `data`, or the rows that meet `where` and `filters`."""
    table, others = _open_table(uri, arguments)
    return table.delete(data, where=where, filters=filters, predicate=predicate, **others)


def query(
    sql: str, tables: Mapping[str, Any] | None = None, **arguments: Unpack[FileFields]
) -> Rows:
    """Streams the answer to a SELECT.

    Args:
        tables: What each name in the SQL stands for: a Table, the path of one, or anything that
            upsert takes. The other arguments are for files, as in upsert.
    """
    check_names(arguments, FileFields)
    named = {name: _absolute(source) for name, source in (tables or {}).items()}
    uses = itertools.count()

    def open_stream() -> _native.Stream:
        if next(uses) > 0 and any(map(is_read_once, named.values())):
            raise InvalidInputError("this query has read its iterator; keep its rows in a frame")
        return _native.open_query(sql, sources_of(named), plain(arguments))

    return Rows(open_stream)


def _absolute(source: Any) -> Any:
    return Table(source).uri if isinstance(source, str | os.PathLike) else source


def execute(
    sql: str, tables: Mapping[str, Any], **arguments: Unpack[WriteArguments]
) -> WriteResult:
    """Runs an UPDATE, DELETE, INSERT or MERGE, as one commit. `tables` is as for query.

    >>> weir.execute("DELETE FROM t WHERE id IN (SELECT id FROM s)", {"t": "trips", "s": frame})
    """
    return run_statement(sql, sources_of(tables), arguments)
