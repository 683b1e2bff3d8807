"""A Ray Data source over a table's file slices."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from ray.data import Datasource, ReadTask
from ray.data.block import BlockMetadata

from weir import _native
from weir._ray_workers import Worker
from weir._scans import Scan

_EXPANSION = 3  # About how much larger rows are in memory than in files.


def _blocks(worker: Worker, request: dict[str, Any]) -> Iterator[pa.Table]:
    rows = Scan(worker.enter(), request).rows()
    schema, is_empty = rows.schema.remove_metadata(), True
    for batch in rows:
        is_empty = False
        yield pa.Table.from_batches([batch], schema)
    if is_empty:
        yield schema.empty_table()


class Source(Datasource):  # type: ignore[misc]
    def __init__(self, worker: Worker, request: dict[str, Any]) -> None:
        super().__init__()
        self._worker = worker
        self._scan = Scan.pinned(worker.place, request)
        slices = json.loads(_native.call_table(worker.place, "files", self._scan.request))
        files = (file for each in slices for file in (each["base"], *each["logs"]) if file)
        self._bytes: int = _EXPANSION * sum(file["bytes"] for file in files)

    def get_name(self) -> str:
        return "Weir"

    def estimate_inmemory_data_size(self) -> int:
        return self._bytes

    def get_read_tasks(self, parallelism: int, *_: Any, **__: Any) -> list[ReadTask]:
        request = self._scan.request
        asked = request | {"parts": max(parallelism, 1)}
        parts = json.loads(_native.call_table(self._scan.table, "split", asked))
        size = BlockMetadata(
            num_rows=None, size_bytes=self._bytes // len(parts), input_files=None, exec_stats=None
        )
        return [ReadTask(partial(_blocks, self._worker, request | part), size) for part in parts]
