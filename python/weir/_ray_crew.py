"""Ray's tasks as the crew of one commit; see src/write/crew.h."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import ray

from weir import _native
from weir._errors import InvalidInputError, UnsupportedError, WeirError
from weir._functions import configure
from weir._input import pieces
from weir._table import Table

_PARTS_PER_CPU = 4
_MOST_PARTS = 1024
_SECONDS_TO_CANCEL = 30


class Worker:
    """What every task needs."""

    def __init__(
        self, table: Table, memory: int | str, remote_args: Mapping[str, Any] | None
    ) -> None:
        self.place, self.remote_args = table._place, dict(remote_args or {})
        self._memory, self._version = memory, _native.version

    def enter(self) -> dict[str, Any]:
        """On the worker. Returns the table."""
        if self._version != _native.version:
            raise UnsupportedError(
                f"the driver has Weir {self._version}, but a worker {_native.version}; "
                "install the same on all"
            )
        configure(memory=self._memory)
        threads = self.place["threads"] or max(int(self.remote_args.get("num_cpus", 1)), 1)
        return self.place | {"threads": threads}


def _place(worker: Worker, request: dict[str, Any], order: str, block: pa.Table) -> Iterator[Any]:
    """Yields the report and each part's count of rows, and then each part's rows."""
    count = json.loads(order)["parts"]
    try:
        given = request | {"pieces": pieces(block)}
        report, numbers = _native.place_rows(worker.enter(), given, order)
    except InvalidInputError as error:  # If it were raised, Ray would print it for each part.
        yield from [error, *[None] * count]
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


def _results(tasks: list[Any], label: str = "") -> list[Any]:
    """After a failure it ends the other tasks, so that none writes behind the rollback."""
    try:
        pending = tasks
        while pending:
            (done,), pending = ray.wait(pending)
            if isinstance(result := ray.get(done), WeirError):
                raise result
        return list(ray.get(tasks))
    except BaseException as error:
        for task in tasks:
            with contextlib.suppress(Exception):
                ray.cancel(task)
        ray.wait(tasks, num_returns=len(tasks), timeout=_SECONDS_TO_CANCEL, fetch_local=False)
        cause = getattr(error, "cause", error)
        if not isinstance(cause, WeirError):
            raise
        raise type(cause)(f"{label.format(tasks.index(done) + 1)}{cause}") from error


class Crew:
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
        cpus = int(ray.cluster_resources().get("CPU", 1))
        self.parts = parts or min(_PARTS_PER_CPU * cpus, _MOST_PARTS)
        self._worker, self._request, self._dataset = worker, request, dataset
        self._blocks: list[Any] = []
        self._placed_by = ""
        self._reports: list[str] = []
        self._rows: list[list[Any]] = []  # Of each part, in the input's order.

    def _task(self, function: Any, **options: object) -> Any:
        return ray.remote(function).options(**self._worker.remote_args, **options).remote

    def sample(self) -> Iterator[pa.Table]:
        """The dataset's first row. This runs the dataset, unless the write is a repetition."""
        dataset = self._dataset.map_batches(
            lambda rows: rows, batch_size=None, batch_format="pyarrow", zero_copy_batch=True
        )
        dataset.context.execution_options.preserve_order = True
        self._blocks = dataset.to_arrow_refs()
        for block in self._blocks:
            if (row := ray.get(self._task(_first_row)(block))).num_rows:
                yield row
                return

    def run(self, order: str) -> list[str]:
        fields = json.loads(order)
        if fields["step"] == "place":
            return self._place(order)
        if fields["step"] == "compact":
            compact = self._task(_compact)
            return _results([compact(self._worker, order, n) for n in range(fields["parts"])])
        write, parts = self._task(_write), enumerate(self._rows)
        return _results(
            [write(self._worker, self._request, order, n, rows) for n, rows in parts if rows]
        )

    def _place(self, order: str) -> list[str]:
        """A write that starts again after a conflict mostly gives the same order."""
        if order != self._placed_by:
            place = self._task(_place, num_returns=1 + self.parts)
            placed = [place(self._worker, self._request, order, block) for block in self._blocks]
            heads = _results([returns[0] for returns in placed], "block {} of the ")
            self._reports = [report for report, _ in heads]
            self._rows = [
                [each[1 + n] for each, (_, counts) in zip(placed, heads, strict=True) if counts[n]]
                for n in range(self.parts)
            ]
            self._placed_by = order
        return self._reports
