"""Hundreds of small commits with each engine's upkeep on, and then a scan: on disk and on MinIO."""

import contextlib
import os
import shutil
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from bench import workload
from bench.engines import Place, Setup
from bench.race import ENGINES, Timings, in_own_process
from bench.tables import print_table, print_verdict
from tools import local_s3

UPDATES, INSERTS = 90, 10
COMMITS_BETWEEN_UPKEEP = 50
DELAY = 0.020
STORES = ["disk", "minio"]
OURS, CLOSE_PEERS = ["weir", "weir in process"], ["ducklake", "lance", "lance with an index"]
TARGET = 2
MOST_SPIKE = 10  # The slowest commit over the median one.


@dataclass(frozen=True)
class Outcome:
    commits: list[float]  # Seconds, each with the upkeep that follows it.
    scan: float
    table_bytes: int  # Written by the load.
    written_bytes: int  # By the commits and their upkeep, to every file.

    @property
    def seconds(self) -> float:
        return sum(self.commits) + self.scan

    @property
    def spike(self) -> float:
        return max(self.commits) / statistics.median(self.commits)


def _bytes_written(counter: Path | None) -> int:
    """As the proxy has counted them, or else the kernel, for this process and its children."""
    if counter:
        return counter.stat().st_size
    return int(Path("/proc/self/io").read_text().split()[3])


def _run(
    name: str,
    setup: Setup,
    table: Place,
    sources: list[Path],
    expected: tuple[int, int],
    counter: Path | None,
) -> Outcome:
    engine, timings = ENGINES[name](setup), Timings()

    def commit(number: int) -> None:
        engine.upsert(table, sources[number])
        if number % COMMITS_BETWEEN_UPKEEP == 0:
            engine.keep_up(table)

    marks = [_bytes_written(counter)]
    engine.load(table, sources[0])
    marks.append(_bytes_written(counter))
    for number in range(1, len(sources)):
        timings.time("commit", commit, number)
    marks.append(_bytes_written(counter))
    found = workload.fingerprint(timings.time("scan", engine.scan, table))
    if found != expected:
        raise AssertionError(f"{name} ended with {found}, but DuckDB gives {expected}")
    scan = timings.samples["scan"][0]
    return Outcome(timings.samples["commit"], scan, marks[1] - marks[0], marks[2] - marks[1])


def _run_on_minio(
    name: str, setup: Setup, sources: list[Path], expected: tuple[int, int]
) -> Outcome:
    folder, own = setup.scratch / "minio", dict(os.environ)
    folder.mkdir()
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, folder)
        proxy = stack.enter_context(
            local_s3.run_proxy(stack.enter_context(local_s3.run_minio(folder)), DELAY)
        )
        # A file without content, whose size tells the engine's process of the uploads so far.
        counter = folder / "uploaded"
        counter.touch()

        def count(request: local_s3.Request) -> None:
            os.truncate(counter, counter.stat().st_size + len(request.body))
            proxy.requests.clear()

        proxy.fault = count
        environment = local_s3.client_environment(proxy.server_port) | {"AWS_ALLOW_HTTP": "true"}
        stack.callback(os.environ.update, own)
        stack.callback(os.environ.clear)
        os.environ.clear()
        os.environ.update(environment)
        table = f"s3://{local_s3.BUCKET}/steady"
        return in_own_process(_run, name, setup, table, sources, expected, counter)


def race_steady(
    work: workload.Workload, commits: int, store: str, names: list[str], threads: int
) -> dict[str, Outcome]:
    workload.generate_load(work)
    sources = [work.load, *workload.generate_commits(work, commits, UPDATES, INSERTS)]
    expected = in_own_process(workload.fingerprint_after, sources)
    setup, table = Setup("mor", threads, work.folder, has_upkeep=True), work.folder / "table"
    results = {}
    for name in names:
        print(f"running {name} on {store}", file=sys.stderr, flush=True)
        if store == "minio":
            results[name] = _run_on_minio(name, setup, sources, expected)
        else:
            results[name] = in_own_process(_run, name, setup, table, sources, expected, None)
            shutil.rmtree(table)
    shutil.rmtree(work.folder)
    return results


def report_steady(title: str, results: dict[str, Outcome]) -> None:
    print_table(
        [title, "all, s", "median, ms", "slowest, ms", "scan, s", "written, MB", "of the table"],
        [
            [
                name,
                f"{one.seconds:.1f}",
                f"{statistics.median(one.commits) * 1000:.0f}",
                f"{max(one.commits) * 1000:.0f}",
                f"{one.scan:.2f}",
                f"{one.written_bytes / 1e6:.0f}",
                f"{one.written_bytes / one.table_bytes:.2f}",
            ]
            for name, one in results.items()
        ],
    )
    peers = [name for name in results if name in CLOSE_PEERS]
    for name in OURS:
        if name not in results:
            continue
        if peers:
            best = min(peers, key=lambda peer: results[peer].seconds)
            achieved = results[best].seconds / results[name].seconds
            print_verdict(f"{name}, {title}", achieved, best, TARGET)
        spike = results[name].spike
        verdict = "met" if spike <= MOST_SPIKE else "MISSED"
        print(f"Target {verdict}: {name}, {title}, the slowest commit takes {spike:.1f} medians")
