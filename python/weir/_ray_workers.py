"""Ray's tasks as the workers of one commit; see src/distributed/worker_pool.h."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import ray

from weir import _native
from weir._errors import InvalidInputError, UnsupportedError, WeirError
from weir._fields import Uri
from weir._functions import configure
from weir._input import pieces
from weir._table import Table

_PARTS_PER_CPU = 4
_MOST_PARTS = 1024
_PENDING_PER_CPU = 2
_SECONDS_TO_END = 10


class Worker:
    """What every task needs."""

    def __init__(
        self,
        table: Table,
        memory: int | str,
        spill_dir: Uri | None,
        remote_args: Mapping[str, Any] | None,
    ) -> None:
        self.place, self.remote_args = table._place, dict(remote_args or {})
        self._memory, self._spill_dir, self._version = memory, spill_dir, _native.version

    def enter(self) -> dict[str, Any]:
        """On the worker. Returns the table."""
        if self._version != _native.version:
            raise UnsupportedError(
                f"the driver has Weir {self._version}, but a worker {_native.version}; "
                "install the same on all"
            )
        configure(memory=self._memory, spill_dir=self._spill_dir)
        threads = self.place.get("threads") or max(int(self.remote_args.get("num_cpus", 1)), 1)
        return self.place | {"threads": threads}


def _place(
    worker: Worker,
    request: dict[str, Any],
    order: str,
    types: dict[str, Any],
    number: int,
    block: pa.Table,
) -> Iterator[Any]:
    """Yields the report and each part's count of rows, and then each part's rows."""
    count, block = json.loads(order)["parts"], _typed(block, types)
    try:
        given = request | {"pieces": pieces(block)}
        report, numbers = _native.place_rows(worker.enter(), given, order)
    except InvalidInputError as error:  # If it were raised, Ray would print it for each part.
        yield from [InvalidInputError(f"block {number} of the {error}"), *[None] * count]
        return
    parts = np.frombuffer(numbers, np.int32)
    counts = np.bincount(parts, minlength=count)
    yield report, counts
    for rows in np.split(np.argsort(parts, kind="stable"), np.cumsum(counts)[:-1]):
        yield block.take(rows) if len(rows) else None


def _write(worker: Worker, request: dict[str, Any], order: str, part: int, rows: list[Any]) -> str:
    given = request | {"pieces": pieces(map(ray.get, rows))}
    return _native.write_part(worker.enter(), given, order, part)


def _compact(worker: Worker, order: str, part: int) -> str:
    return _native.compact_part(worker.enter(), order, part)


def _first_row(block: pa.Table) -> pa.Table:
    return block.take([0]) if block.num_rows else block


def _typed(block: pa.Table, types: dict[str, Any]) -> pa.Table:
    """A column of only None has no type of its own, and takes that of another block."""
    for place, field in enumerate(block.schema):
        if field.type == pa.null() and field.name in types:
            block = block.set_column(place, field.name, pa.nulls(len(block), types[field.name]))
    return block


def _results(starts: list[Callable[[], Any]]) -> list[Any]:
    """Runs the tasks, only a few more at a time than there are CPUs.

    So after a failure few are left to wait for. ray.cancel would be quicker, but it aborts the
    driver if it meets a task that is just ending.
    """
    tasks: list[Any] = []
    pending: list[Any] = []
    try:
        while pending or len(tasks) < len(starts):
            room = _PENDING_PER_CPU * _cpus() - len(pending)  # The cluster may grow meanwhile.
            begun = [start() for start in starts[len(tasks) : len(tasks) + max(room, 0)]]
            tasks += begun
            pending += begun
            (done,), pending = ray.wait(pending)
            if isinstance(result := ray.get(done), WeirError):
                raise result
        return list(ray.get(tasks))
    except BaseException as error:
        if pending:
            for ended in ray.wait(pending, num_returns=len(pending), timeout=_SECONDS_TO_END)[0]:
                with contextlib.suppress(Exception):  # Ray prints any that nobody has looked at.
                    ray.get(ended)
        cause = getattr(error, "cause", None)
        if not isinstance(cause, WeirError):
            raise
        raise type(cause)(str(cause)) from error


def _cpus() -> int:
    return max(int(ray.cluster_resources().get("CPU", 1)), 1)


class WorkerPool:
    def __init__(
        self,
        worker: Worker,
        parts: int | None,
        request: dict[str, Any] | None = None,
        dataset: Any = None,
    ) -> None:
        if parts is not None and not 1 <= parts <= _MOST_PARTS:
            raise InvalidInputError(f"parts must be from 1 to {_MOST_PARTS}")
        if not ray.is_initialized():
            ray.init()
        self.parts = parts or min(_PARTS_PER_CPU * _cpus(), _MOST_PARTS)
        self._worker, self._request, self._dataset = worker, request, dataset
        self._blocks: dict[int, Any] = {}  # Those with rows, by their numbers from 1.
        self._types: dict[str, Any] = {}
        self._placed_by = ""
        self._reports: list[str] = []
        self._rows: list[list[Any]] = []  # Of each part, in the input's order.

    def _task(self, function: Any, **options: object) -> Any:
        return ray.remote(function).options(**self._worker.remote_args, **options).remote

    def sample(self) -> Iterator[pa.Table]:
        """Each block's first row. This runs the dataset, unless the write is a repetition."""
        dataset = self._dataset.map_batches(
            lambda rows: rows, batch_size=None, batch_format="pyarrow", zero_copy_batch=True
        )
        dataset.context.execution_options.preserve_order = True
        blocks, first_row = dataset.to_arrow_refs(), self._task(_first_row)
        rows = _results([partial(first_row, block) for block in blocks])
        self._blocks = {n + 1: blocks[n] for n, row in enumerate(rows) if row.num_rows}
        fields = (field for row in rows[::-1] if row.num_rows for field in row.schema)
        self._types = {field.name: field.type for field in fields if field.type != pa.null()}
        yield from (_typed(row, self._types) for row in rows if row.num_rows)

    def in_blocks(self, message: str) -> str:
        """A message about the sample, in terms of the dataset."""
        numbers = list(self._blocks)
        return re.sub(
            r"(?:^|(?<=the input: ))input, row (\d+)",
            lambda row: f"block {numbers[int(row[1]) - 1]} of the input, row 1",
            message,
            count=1,
        )

    def run(self, order: str) -> list[str]:
        fields = json.loads(order)
        if fields["step"] == "place":
            return self._place(order)
        if fields["step"] == "compact":
            compact = self._task(_compact)
            return _results(
                [partial(compact, self._worker, order, n) for n in range(fields["parts"])]
            )
        write, parts = self._task(_write), enumerate(self._rows)
        return _results(
            [
                partial(write, self._worker, self._request, order, n, rows)
                for n, rows in parts
                if rows
            ]
        )

    def _place(self, order: str) -> list[str]:
        """A write that starts again after a conflict mostly gives the same order."""
        if order != self._placed_by:
            place = self._task(_place, num_returns=1 + self.parts)
            placed = []

            def start(number: int) -> Any:
                given = (self._worker, self._request, order, self._types)
                placed.append(place(*given, number, self._blocks[number]))
                return placed[-1][0]

            heads = _results([partial(start, number) for number in self._blocks])
            self._reports = [report for report, _ in heads]
            self._rows = [
                [each[1 + n] for each, (_, counts) in zip(placed, heads, strict=True) if counts[n]]
                for n in range(self.parts)
            ]
            self._placed_by = order
        return self._reports
