"""Runs the workload on one engine. Each race gets a process of its own."""

import multiprocessing
import os
import shutil
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from bench import close_peers, engines
from bench.workload import Workload, expected_fingerprint, fingerprint

T = TypeVar("T")
ENGINES: dict[str, Callable[[engines.Setup], engines.Engine]] = {
    "weir": engines.Weir,
    "weir in process": engines.WeirInProcess,
    "ducklake": close_peers.DuckLake,
    "lance": close_peers.Lance,
    "lance with an index": close_peers.IndexedLance,
    "spark": engines.SparkHudi,
    "delta": engines.DeltaRs,
}


@dataclass(frozen=True)
class Course:
    work: Workload
    warm_up: Workload
    expected: tuple[int, int]
    runs: int


@dataclass
class Timings:
    samples: dict[str, list[float]] = field(default_factory=dict)
    peak_bytes: int | None = None
    requests: dict[str, int] = field(default_factory=dict)

    def time(self, step: str, action: Callable[..., Any], *arguments: object) -> Any:
        os.sync()  # So that no engine pays for the writes of the step before.
        start = time.perf_counter()
        result = action(*arguments)
        self.samples.setdefault(step, []).append(time.perf_counter() - start)
        return result

    def seconds(self, step: str) -> float | None:
        return statistics.median(self.samples[step]) if step in self.samples else None


def _check(name: str, rows: Any, course: Course) -> None:
    found = fingerprint(rows)
    if found != course.expected:
        raise AssertionError(f"{name} ended with {found}, but DuckDB gives {course.expected}")


def write_all(engine: engines.Engine, table: Path, work: Workload, timings: Timings) -> None:
    """Makes the table afresh, and leaves it with nothing compacted."""
    shutil.rmtree(table, ignore_errors=True)
    timings.time("load", engine.load, table, work.load)
    for source in work.small:
        timings.time("small", engine.upsert, table, source)
    timings.time("large", engine.upsert, table, work.large)
    timings.time("delete", engine.delete, table, work.delete)


def _run_once(name: str, engine: engines.Engine, table: Path, course: Course) -> Timings:
    timings = Timings()
    write_all(engine, table, course.work, timings)
    scanned = timings.time("scan", engine.scan, table)
    timings.peak_bytes = engine.peak_bytes()
    _check(name, engine.rows(table, scanned), course)
    del scanned
    if engine.setup.has_logs:
        timings.time("compact", engine.compact, table)
        timings.peak_bytes = engine.peak_bytes()
        _check(f"{name}, once compacted,", engine.rows(table, engine.scan(table)), course)
    timings.samples["all"] = [sum(map(sum, timings.samples.values()))]
    return timings


def race_writer(name: str, setup: engines.Setup, table: Path, course: Course) -> Timings:
    engine = ENGINES[name](setup)
    if engine.warm:
        small = Course(course.warm_up, course.warm_up, expected_fingerprint(course.warm_up), 1)
        _run_once(name, engine, table.with_name("warm_up"), small)
    timings = Timings()
    for _ in range(course.runs):
        run = _run_once(name, engine, table, course)
        for step, samples in run.samples.items():
            timings.samples.setdefault(step, []).extend(samples)
        # A peer in this process would have the check of the run before in its later peaks.
        if not engine.warm or timings.peak_bytes is None:
            timings.peak_bytes = run.peak_bytes
    return timings


def race_hudi_rs(setup: engines.Setup, table: Path, course: Course) -> Timings:
    write_all(engines.Weir(setup), table, course.work, Timings())
    timings = Timings()
    for _ in range(course.runs):
        _check("hudi-rs", timings.time("scan", engines.scan_with_hudi_rs, table), course)
    return timings


def race_decoding(setup: engines.Setup, table: Path, course: Course) -> dict[str, Timings]:
    """Weir and Arrow take turns on the base files of a copy-on-write table."""
    weir = engines.Weir(setup)
    write_all(weir, table, course.work, Timings())
    files = weir.base_files(table)
    results = {"weir": Timings(), "arrow": Timings()}
    for _ in range(max(course.runs, 9)):
        counts = {
            results["weir"].time("decode", weir.decode, table),
            results["arrow"].time("decode", engines.decode_with_arrow, files, setup.threads),
        }
        if counts != {course.expected[0]}:
            raise AssertionError(f"decoded {counts} rows, but DuckDB has {course.expected[0]}")
    return results


def race_arrow(setup: engines.Setup, table: Path, course: Course) -> Timings:
    shutil.rmtree(table, ignore_errors=True)
    engines.Weir(setup).load(table, course.work.load)
    limit = engines.ArrowLimit(setup, table)
    timings = Timings()
    for _ in range(course.runs):
        timings.time("load", limit.load, course.work.load)
    return timings


def in_own_process(action: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(action, *arguments).result()
