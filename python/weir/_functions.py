"""The calls that need no Table."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal, Unpack

from weir import _native
from weir._arguments import AllArguments, Filters, plain, table_part, taking
from weir._fields import FileFields, TableFields, Uri, WriteFields
from weir._reports import WriteResult
from weir._rows import Rows
from weir._table import Table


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
    uri: Uri, data: Any, *, scope: Literal["table", "partitions"], **arguments: Unpack[AllArguments]
) -> WriteResult:
    """Replaces the whole table with `data`, or only the partitions that `data` has rows for."""
    table, others = _open_table(uri, arguments)
    return table.overwrite(data, scope=scope, **others)


def delete(
    uri: Uri,
    data: Any = None,
    *,
    where: str | None = None,
    filters: Filters | None = None,
    **arguments: Unpack[AllArguments],
) -> WriteResult:
    """Deletes the keys that are in `data`, or the rows that meet `where` and `filters`."""
    table, others = _open_table(uri, arguments)
    return table.delete(data, where=where, filters=filters, **others)


def query(sql: str, tables: Mapping[str, Uri | Table] | None = None) -> Rows:
    """Streams the answer to a SELECT. `tables` maps the names that the SQL uses to tables."""
    opened = {name: t if isinstance(t, Table) else Table(t) for name, t in (tables or {}).items()}
    places = {name: table._place for name, table in opened.items()}
    return Rows(partial(_native.open_query, sql, places))
