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


def traffic_on_s3(
    folder: Path, rows: int, minio: local_s3.Minio, proxy: local_s3.Proxy
) -> dict[str, Traffic]:
    """Of reading one key, and of upserting 20 rows. The environment must name the proxy."""
    import weir

    work, table, _ = _load_trips(folder, rows)
    uri, sources = minio.upload(table, folder.name), workload.generate_commits(work, 4, 18, 2)

    def measure(action: Callable[[], object]) -> Traffic:
        proxy.forget()
        proxy.delay = DELAY
        action()
        proxy.delay = 0
        return Traffic(proxy.round_trips(), proxy.bytes_fetched())

    def read_a_key() -> None:
        key = pq.ParquetFile(work.load).read_row_group(0, ["id"])["id"][rows // 50].as_py()
        found = _weir("read", uri, "--where", f"id = '{key}'", "--format", "jsonl")
        if [json.loads(line)["id"] for line in found.splitlines()] != [key]:
            raise AssertionError(f"the read of {key} gave {found!r}")

    traffic = {"first upsert": measure(lambda: _weir("upsert", uri, sources[0]))}
    traffic["one key"] = measure(read_a_key)
    traffic["upsert"] = measure(lambda: _weir("upsert", uri, sources[1]))
    weir.upsert(uri, sources[2])
    traffic["upsert in a process that stays"] = measure(lambda: weir.upsert(uri, sources[3]))
    _assert_holds(uri, [work.load, *sources])
    return traffic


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
    rows = []
    with local_s3.run_minio(scratch) as minio, local_s3.run_proxy(minio) as proxy:
        environment = local_s3.client_environment(proxy.server_port)
        os.environ.clear()
        os.environ.update(environment)
        for size in (1_200_000, 12_000_000):
            for job, one in traffic_on_s3(scratch / f"s3-{size}", size, minio, proxy).items():
                rows.append(
                    [job, f"{size:,}", f"{one.round_trips}", f"{one.bytes_fetched / 1e6:.2f}"]
                )
    print_table(["On S3", "rows", "round trips", "fetched, MB"], rows)


def report_costs(scratch: Path) -> None:
    """It changes the environment, and so needs a process of its own."""
    checks = [_seconds("check", table_of_files(scratch, n)) for n in (500, 5000)]
    feeds = [
        _seconds("changes", table_of_commits(scratch, n), "--since", "earliest", "--format=arrow")
        for n in (100, 1000)
    ]
    figures = {
        "50 small commits, in loads": share_written_by_small_commits(scratch / "small"),
        "A full update, in loads": share_written_by_a_full_update(scratch),
        "check, at ten times the files": checks[1] / checks[0],
        "changes, at ten times the commits": feeds[1] / feeds[0],
        "Starting, ms": 1000 * _seconds("--version", runs=51),
        "Libraries": libraries_at_start(),
    }
    print_table(["Cost", ""], [[name, f"{value:.3g}"] for name, value in figures.items()])
    _report_traffic(scratch)
