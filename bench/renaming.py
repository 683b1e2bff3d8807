"""Renames a column of the trips, against a copy of the table's files."""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from bench import workload
from bench.costs import SHAPE
from bench.engines import run_weir
from bench.tables import print_table

MOST_COPIES = 3
SMALL_BUDGET = 256 << 20


def _seconds(action: Callable[[], object]) -> float:
    os.sync()
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _copy(table: Path, target: Path, flushes: bool) -> None:
    """With `flushes`, the copy is as durable as a commit."""
    subprocess.run(["cp", "-r", "--reflink=never", table, target], check=True)
    if flushes:
        subprocess.run(["sync", *target.rglob("*.parquet")], check=True)


def report_renaming(scratch: Path, rows: int, runs: int, threads: int) -> None:
    work, table = workload.Workload(scratch / "renaming", rows), scratch / "renaming/trips"
    copy = table.with_name("copy")
    workload.generate_load(work)
    run_weir("append", table, work.load, *SHAPE)
    expected = workload.fingerprint_after([work.load])
    times: dict[str, list[float]] = {}
    peaks: dict[str, int] = {}

    def rename(name: str, *flags: str) -> None:
        change = ["--rename=fare=price", "--yes", "--json", f"--threads={threads}"]
        report = json.loads(run_weir("alter", copy, *change, *flags))
        peaks[name] = max(peaks.get(name, 0), report["peak_memory_bytes"])

    def measure(name: str, action: Callable[[], object]) -> None:
        times.setdefault(name, []).append(_seconds(action))

    small = "rename at --memory 256M"
    for run in range(runs):
        measure("copy, not flushed", lambda: _copy(table, copy, flushes=False))
        measure("rename", lambda: rename("rename"))
        shutil.rmtree(copy)
        measure("copy", lambda: _copy(table, copy, flushes=True))
        measure(small, lambda: rename(small, f"--memory={SMALL_BUDGET}"))
        if run == 0:
            found = pa.ipc.open_stream(run_weir("read", copy, "--format=arrow")).read_all()
            if workload.fingerprint(found.rename_columns({"price": "fare"})) != expected:
                raise AssertionError("the renamed table has other rows than DuckDB gives")
        shutil.rmtree(copy)

    medians = {name: statistics.median(each) for name, each in times.items()}
    size = sum(path.stat().st_size for path in table.rglob("*.parquet"))
    print(f"Renaming a column of {rows:,} trips, in {size / 2**20:.0f} MiB of files\n")
    lines = []
    for name, seconds in medians.items():
        peak = f"{peaks[name] / 2**20:.0f}" if name in peaks else ""
        lines.append([name, f"{seconds:.2f}", f"{seconds / medians['copy']:.2f}", peak])
    print_table(["step", "seconds", "copies", "peak MiB"], lines)
    for goal, is_met in [
        (f"at most {MOST_COPIES}x a copy", medians["rename"] <= MOST_COPIES * medians["copy"]),
        ("within --memory 256M", peaks[small] <= SMALL_BUDGET),
    ]:
        print(f"Target {'met' if is_met else 'MISSED'}: renaming a column, {goal}")
