"""Reads, writes and compacts a table on the machines of a Ray cluster, which must all reach it.

All calls take a Table or its URI; `memory` and `spill_dir`, which are weir.configure's for each
task; and `ray_remote_args`, such as num_cpus.
"""

import json
from collections.abc import Mapping
from typing import Any, Literal, Unpack

import ray.data

from weir import _native
from weir._arguments import Names, ReadArguments, TableArguments, Uri, names, table_part
from weir._errors import InvalidInputError
from weir._input import pieces
from weir._ray_crew import Crew, Worker
from weir._ray_source import Source
from weir._results import ServiceResult, WriteResult, result_of
from weir._scans import read_request
from weir._table import Table, overwrite_of

__all__ = ["compact", "read", "write"]

_TASK_MEMORY = "1G"


def _opened(table: Uri | Table, **arguments: Any) -> Table:
    if not isinstance(table, Table):
        return Table(table, **arguments)
    if given := [name for name, value in arguments.items() if value is not None]:
        raise TypeError(f"give {given[0]}= to the Table")
    return table


def read(
    table: Uri | Table,
    *,
    storage_options: Mapping[str, object] | None = None,
    override_num_blocks: int | None = None,
    memory: int | str = _TASK_MEMORY,
    spill_dir: Uri | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
    **arguments: Unpack[ReadArguments],
) -> ray.data.Dataset:
    """The table's current snapshot, whose file slices are shared out among tasks.

    The other arguments are those of Table.read.
    """
    opened = _opened(table, storage_options=storage_options)
    source = Source(Worker(opened, memory, spill_dir, ray_remote_args), read_request(arguments))
    return ray.data.read_datasource(
        source, override_num_blocks=override_num_blocks, ray_remote_args=dict(ray_remote_args or {})
    )


class _WriteArguments(TableArguments, total=False):
    missing_columns: Literal["keep", "null"] | None
    idempotency_key: str | None
    services: bool


def write(
    table: Uri | Table,
    dataset: ray.data.Dataset,
    *,
    operation: Literal["upsert", "append", "overwrite", "delete"] = "upsert",
    scope: Literal["table", "partitions"] | None = None,
    update_columns: Names | None = None,
    parts: int | None = None,
    memory: int | str = _TASK_MEMORY,
    spill_dir: Uri | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
    **arguments: Unpack[_WriteArguments],
) -> WriteResult:
    """Has workers write the dataset's rows into file groups, and makes one commit of them all.

    The rows are shuffled into `parts`, by default four for each of the cluster's CPUs. A bucket or,
    without buckets, a partition is in one part. The other arguments are as for weir.upsert, and
    `scope` as for weir.overwrite.
    """
    if operation not in ("upsert", "append", "overwrite", "delete"):
        raise InvalidInputError(f"operation cannot be {operation!r}; see help(weir.ray.write)")
    if (scope is not None) != (operation == "overwrite"):
        raise InvalidInputError('operation="overwrite" needs a scope, and no other takes one')
    if not isinstance(dataset, ray.data.Dataset):
        raise TypeError(f"the rows must be a ray.data.Dataset, not a {type(dataset).__name__}")
    own, others = table_part(arguments)
    opened = _opened(table, **own)
    if refused := [n for n in others.keys() - _WriteArguments.__annotations__.keys() if others[n]]:
        raise InvalidInputError(f"a write on Ray takes no {min(refused)}; leave that out")
    name = operation if scope is None else overwrite_of(scope)
    request = {
        "operation": name,
        "update_columns": names(update_columns),
        "missing_columns": others.get("missing_columns"),
        "repeated_key_remedy": opened._spark.repeated_key_remedy,
    }
    crew = Crew(Worker(opened, memory, spill_dir, ray_remote_args), parts, request, dataset)
    given = {"update_columns": request["update_columns"], "pieces": pieces(crew.sample())}
    try:
        return opened._write(name, others, crew=crew, **given)
    except InvalidInputError as error:
        error.args = (crew.in_blocks(str(error)),)
        raise


def compact(
    table: Uri | Table,
    *,
    storage_options: Mapping[str, object] | None = None,
    parts: int | None = None,
    memory: int | str = _TASK_MEMORY,
    spill_dir: Uri | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
) -> ServiceResult:
    """As Table.compact, with the file groups shared out among up to `parts` tasks."""
    opened = _opened(table, storage_options=storage_options)
    crew = Crew(Worker(opened, memory, spill_dir, ray_remote_args), parts)
    return result_of(ServiceResult, json.loads(_native.compact_with(opened._place, crew)))
