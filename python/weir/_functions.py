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
    """Sets the one budget that all threads share, in the place of all earlier arguments.

    Args:
        memory: The most that Weir adds to the process: bytes, a size from "128M" up, or
            "unlimited". The default is half of the cgroup's limit or of RAM.
        spill_dir: A folder on a disk, for what does not fit. The default is the temporary one.
        spill_limit: The most that may be in there at once.
    """
    _native.configure(plain({"memory": memory, "spill_dir": spill_dir, "spill_limit": spill_limit}))


def _open_table(uri: Uri, arguments: AllArguments) -> tuple[Table, Any]:
    """Also returns the arguments of the write."""
    own, others = table_part(arguments)
    return Table(uri, **own), others


def create(uri: Uri, schema: Any, **arguments: Unpack[TableFields]) -> Table:
    """Creates a table without rows, and fails if there is one. The arguments are those of Table.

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
    """As upsert, but refuses a key that is stored, and different rows with one key."""
    table, others = _open_table(uri, arguments)
    return table.append(data, **others)


def overwrite(
    uri: Uri, data: Any, *, scope: Literal["table", "partitions"], **arguments: Unpack[AllArguments]
) -> WriteResult:
    """Puts `data` in the place of the whole table, or of the partitions that it has rows for."""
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
    """Streams the answer to a SELECT. `tables` is by the names that the SQL uses."""
    opened = {name: t if isinstance(t, Table) else Table(t) for name, t in (tables or {}).items()}
    places = {name: table._place for name, table in opened.items()}
    return Rows(partial(_native.open_query, sql, places))
