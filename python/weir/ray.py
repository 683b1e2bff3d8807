"""Reads, writes and compacts a table on the machines of a Ray cluster, which must all reach it.

All calls take a Table or its URI; `memory` and `spill_dir`, which are weir.configure's for each
task; and `ray_remote_args`, such as num_cpus.
"""

import json
from collections.abc import Mapping
from typing import Any, Literal, Unpack

import ray.data

from weir import _native
from weir._arguments import ReadArguments, plain, table_part
from weir._errors import InvalidInputError
from weir._fields import TableFields, Uri, WriteFields
from weir._input import pieces
from weir._ray_source import Source
from weir._ray_workers import Worker, WorkerPool
from weir._reports import ServiceResult, WriteResult
from weir._results import result_of
from weir._scans import read_request
from weir._table import Table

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
    """Reads the table as a Ray dataset. Its files are shared out among Ray's tasks.

    The other arguments are those of Table.read.
    """
    opened = _opened(table, storage_options=storage_options)
    source = Source(Worker(opened, memory, spill_dir, ray_remote_args), read_request(arguments))
    return ray.data.read_datasource(
        source, override_num_blocks=override_num_blocks, ray_remote_args=dict(ray_remote_args or {})
    )


class _WriteArguments(TableFields, WriteFields, total=False):
    pass


def write(
    table: Uri | Table,
    dataset: ray.data.Dataset,
    *,
    operation: Literal["upsert", "append", "overwrite", "delete"] = "upsert",
    scope: Literal["table", "partitions"] | None = None,
    parts: int | None = None,
    memory: int | str = _TASK_MEMORY,
    spill_dir: Uri | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
    **arguments: Unpack[_WriteArguments],
) -> WriteResult:
    """Has workers write the dataset's rows into file groups, and makes one commit of them all.

    The rows are shuffled into `parts`, by default four for each of the cluster's CPUs. A bucket or,
    without buckets, a partition is in one part. The other arguments are as for weir.upsert, and
    `scope` as for weir.overwrite. `bad_rows` and `dry_run` are refused.
    """
    if operation not in ("upsert", "append", "overwrite", "delete"):
        raise InvalidInputError(f"operation cannot be {operation!r}; see help(weir.ray.write)")
    if (scope is not None) != (operation == "overwrite"):
        raise InvalidInputError('operation="overwrite" needs a scope, and no other takes one')
    if not isinstance(dataset, ray.data.Dataset):
        raise TypeError(f"the rows must be a ray.data.Dataset, not a {type(dataset).__name__}")
    own, others = table_part(arguments)
    opened = _opened(table, **own)
    if refused := [n for n in others.keys() - WriteFields.__annotations__.keys() if others[n]]:
        raise InvalidInputError(f"a write on Ray takes no {min(refused)}; leave that out")
    request = plain(others) | {"operation": operation, "scope": scope}
    workers = WorkerPool(
        Worker(opened, memory, spill_dir, ray_remote_args), parts, request, dataset
    )
    sample = pieces(workers.sample())
    try:
        return opened._write(operation, others, scope=scope, workers=workers, pieces=sample)
    except InvalidInputError as error:
        error.args = (workers.in_blocks(str(error)),)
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
    """Compacts the table, with its file groups shared out among up to `parts` tasks."""
    opened = _opened(table, storage_options=storage_options)
    workers = WorkerPool(Worker(opened, memory, spill_dir, ray_remote_args), parts)
    return result_of(ServiceResult, json.loads(_native.compact_with(opened._place, workers)))
