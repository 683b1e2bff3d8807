"""What small jobs cost on default settings: in round trips, in bytes, and as a table grows.

The tests call these too, and assert on the counts.
"""

import json
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench import workload
from bench.engines import Place
from bench.tables import print_table
from tools import local_s3

SHAPE = ["--key", "id", "--ordering-by", "ts", "--partition-by", "city"]
# Long enough that requests which go side by side overlap, even on a busy machine.
DELAY = 0.15


def _weir(*arguments: object) -> bytes:
    return subprocess.check_output([os.environ["WEIR"], *map(str, arguments), "-q"])


def _bytes_written(action: Callable[[], object]) -> int:
    """By this process and its children, to every file, as the kernel has counted them."""

    def so_far() -> int:
        return int(Path("/proc/self/io").read_text().split()[3])

    before = so_far()
    action()
    return so_far() - before


def _upsert_rows(table: Path, columns: dict[str, object], *flags: str) -> int:
    """Returns the bytes that it wrote."""
    source = table.with_suffix(".parquet")
    pq.write_table(pa.table(columns), source)
    return _bytes_written(lambda: _weir("upsert", table, source, *flags))


def _load_trips(folder: Path, rows: int) -> tuple[workload.Workload, Path, int]:
    work, table = workload.Workload(folder / "input", rows), folder / "trips"
    workload.generate_load(work)
    return work, table, _bytes_written(lambda: _weir("append", table, work.load, *SHAPE))


def _assert_holds(table: Place, sources: list[Path]) -> None:
    rows = pa.ipc.open_stream(_weir("read", table, "--format", "arrow")).read_all()
    if workload.fingerprint(rows) != workload.fingerprint_after(sources):
        raise AssertionError(f"{table} has other rows than DuckDB gives")


@dataclass(frozen=True)
class Traffic:
    round_trips: int
    bytes_fetched: int


class TripsOnS3:
    """A table that takes upserts of 20 rows. The environment must name the proxy."""

    def __init__(
        self, folder: Path, rows: int, commits: int, minio: local_s3.Minio, proxy: local_s3.Proxy
    ) -> None:
        self.work, table, _ = _load_trips(folder, rows)
        self.uri, self.proxy = minio.upload(table, folder.name), proxy
        self.to_come = workload.generate_commits(self.work, commits, 18, 2)
        self.applied = [self.work.load]

    def upsert(self) -> None:
        self.applied.append(self.to_come.pop(0))
        _weir("upsert", self.uri, self.applied[-1])

    def upsert_in_process(self) -> None:
        import weir

        self.applied.append(self.to_come.pop(0))
        weir.upsert(self.uri, self.applied[-1])

    def read_a_key(self) -> None:
        key = pq.ParquetFile(self.work.load).read_row_group(0, ["id"])["id"][12_345].as_py()
        found = _weir("read", self.uri, "--where", f"id = '{key}'", "--format", "jsonl")
        if [json.loads(line)["id"] for line in found.splitlines()] != [key]:
            raise AssertionError(f"the read of {key} gave {found!r}")

    def measure(self, action: Callable[[], None]) -> Traffic:
        self.proxy.forget()
        self.proxy.delay = DELAY
        action()
        self.proxy.delay = 0
        return Traffic(self.proxy.round_trips(), self.proxy.bytes_fetched())

    def traffic(self, commits: int) -> dict[str, list[Traffic]]:
        """Of so many upserts of each kind. It takes twice as many commits, and one more."""
        found = {"upsert": [self.measure(self.upsert) for _ in range(commits)]}
        found["one key"] = [self.measure(self.read_a_key)]
        self.upsert_in_process()
        found["upsert in process"] = [self.measure(self.upsert_in_process) for _ in range(commits)]
        _assert_holds(self.uri, self.applied)
        return found


def share_written_by_small_commits(folder: Path, rows: int = 2_000_000) -> float:
    """The bytes of 50 commits of 100 rows, with their upkeep, over those of the load."""
    work, table, loaded = _load_trips(folder, rows)
    sources = workload.generate_commits(work, 50, 90, 10)
    written = _bytes_written(lambda: [_weir("upsert", table, source) for source in sources])
    _assert_holds(table, [work.load, *sources])
    return written / loaded


def share_written_by_a_full_update(folder: Path, rows: int = 1_000_000) -> float:
    """The bytes of updating every row of a narrow table, over those of its load."""
    table = folder / "narrow"
    loaded = _upsert_rows(table, {"id": range(rows), "v": range(rows)}, "--key", "id")
    written = _upsert_rows(table, {"id": range(rows), "v": range(1, rows + 1)})
    total = _weir("query", f"--table=t={table}", "SELECT sum(v - id) FROM t", "--format", "csv")
    if int(total.split()[-1]) != rows:
        raise AssertionError(f"the update has changed {total!r} rows of {rows}")
    return written / loaded


def table_of_files(folder: Path, files: int) -> Path:
    table, ids = folder / f"files{files}", range(10 * files)
    _upsert_rows(table, {"id": ids, "p": [n % files for n in ids]}, "--key=id", "--partition-by=p")
    return table


def table_of_commits(folder: Path, commits: int) -> Path:
    """All of its history is kept."""
    table, draw, rows = folder / f"commits{commits}", random.Random(1), 20_000
    kept = "--set=hoodie.clean.automatic=false"
    _upsert_rows(table, {"id": range(rows), "v": [0] * rows}, "--key=id", kept)
    for n in range(commits):
        _upsert_rows(table, {"id": draw.sample(range(rows), 20), "v": [n + 1] * 20}, kept)
    return table


def libraries_at_start() -> int:
    """Those that the loader opens, itself among them."""
    listed = subprocess.check_output(["ldd", os.environ["WEIR"]], text=True)
    return sum("/" in line for line in listed.splitlines())


def _seconds(*arguments: object, runs: int = 5) -> float:
    def once() -> float:
        began = time.perf_counter()
        _weir(*arguments)
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(runs))


def _report_traffic(scratch: Path) -> None:
    lines = []

    def note(table: str, traffic: dict[str, list[Traffic]]) -> None:
        for job, all_of_it in traffic.items():
            trips = [one.round_trips for one in all_of_it]
            fetched = statistics.mean(one.bytes_fetched for one in all_of_it) / 1e6
            figures = [statistics.median(trips), statistics.mean(trips), max(trips), fetched]
            lines.append([f"{job}, {table}", *(f"{figure:.3g}" for figure in figures)])

    with local_s3.run_minio(scratch) as minio, local_s3.run_proxy(minio) as proxy:
        environment = local_s3.client_environment(proxy.server_port)
        os.environ.clear()
        os.environ.update(environment)
        usual = TripsOnS3(scratch / "usual", 1_200_000, 70, minio, proxy)
        note("new table", usual.traffic(1))
        for _ in range(40):
            usual.upsert()
        # Each kind of upsert meets one archival.
        note("after 40 more commits", usual.traffic(11))
        larger = TripsOnS3(scratch / "larger", 12_000_000, 3, minio, proxy)
        note("ten times the rows", larger.traffic(1))
    print_table(["On S3", "round trips: median", "mean", "most", "fetched, MB"], lines)


def _seconds_for_changes(folder: Path, commits: int) -> float:
    command = ["changes", table_of_commits(folder, commits), "--since=earliest", "--format=arrow"]
    if pa.ipc.open_stream(_weir(*command)).read_all().num_rows != 20_000 + (40 * commits):
        raise AssertionError(f"the feed of {commits} commits has too many rows or too few")
    return _seconds(*command)


def report_costs(scratch: Path) -> None:
    """It changes the environment, and so needs a process of its own."""
    checks = [_seconds("check", table_of_files(scratch, n)) for n in (500, 5000)]
    feeds = [_seconds_for_changes(scratch, commits) for commits in (100, 1000)]
    figures = [
        ("50 small commits, in loads", share_written_by_small_commits(scratch / "small"), 0.1),
        ("A full update, in loads", share_written_by_a_full_update(scratch), 1.5),
        ("check, at ten times the files", checks[1] / checks[0], 10),
        ("changes, at ten times the commits", feeds[1] / feeds[0], 10),
        ("Starting, ms", 1000 * _seconds("--version", runs=51), 27),
        ("Libraries", libraries_at_start(), 50),
    ]
    print_table(
        ["Cost", "measured", "at most", ""],
        [
            [name, f"{value:.3g}", f"{most}", "met" if value <= most else "MISSED"]
            for name, value, most in figures
        ],
    )
    _report_traffic(scratch)
