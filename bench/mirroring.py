"""Mirrors 30 tables of PostgreSQL: the first copy, a backlog of changes, and a steady trickle."""

import contextlib
import datetime
import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bench.engines import run_weir
from bench.tables import print_table
from tools import local_postgres

TABLES = [f"orders_{number}" for number in range(30)]
MEMORY = 256 << 20
LEAST_ROWS_IN_A_SECOND, LEAST_SHARE, MOST_DELAY = 500_000, 0.7, 3
TRICKLE_SECONDS, TRICKLE_RATE = 60, 1000
SERVER = {"shared_buffers": "2GB", "max_wal_size": "20GB", "max_slot_wal_keep_size": "50GB"}
# The counting client never answers, and a vacuum would take a core from whoever's turn it is.
SERVER |= {"wal_sender_timeout": "0", "autovacuum": "off"}
COLUMNS = """id bigint PRIMARY KEY, customer int, status text, total numeric(10, 2), weight float8,
    note text, changed timestamptz"""
VALUES = """n, (random() * 1e6)::int, (ARRAY['new', 'paid', 'sent'])[1 + n % 3], random() * 1000,
    random(), md5(n::text), clock_timestamp()"""


@dataclass(frozen=True)
class Run:
    seconds: float
    processor_seconds: float
    peak_bytes: int


def _measure(*command: object) -> Run:
    os.sync()
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    assert process.stdout
    reports = [json.loads(line)["write"] for line in process.stdout]
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command[0]} has failed")
    peak = max((report["peak_memory_bytes"] for report in reports), default=0)
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)


class Race:
    def __init__(self, database: local_postgres.Postgres, root: Path, rows: int) -> None:
        self.database, self.root, self.rows = database, root, rows // len(TABLES)
        self.mirror = ["mirror", database.address, root, f"--memory={MEMORY}", "--json"]
        self.next_id = self.rows + 1

    def copy(self) -> Run:
        for table in TABLES:
            self.database.run(f"""CREATE TABLE {table} ({COLUMNS});
                INSERT INTO {table} SELECT {VALUES} FROM generate_series(1, {self.rows}) n""")
        self.database.run("VACUUM ANALYZE")
        return _measure(os.environ["WEIR"], *self.mirror)

    def _change(self, table: str, count: str, first: str) -> str:
        """Half of the changes insert, and half update rows at random."""
        return f"""INSERT INTO {table} SELECT {VALUES}
            FROM generate_series({first}, {first} + {count} - 1) n;
            UPDATE {table} SET status = 'done', total = total + 1, changed = clock_timestamp()
            WHERE id = ANY(ARRAY(SELECT 1 + (({first} + n) * 7919::bigint) % {self.rows}
                FROM generate_series(1, {count}) n))"""

    def backlog(self, changes: int, in_each: int) -> tuple[int, Run, Run]:
        """Gives the count of changes, and the runs of the counting client and of the mirror."""
        (slot,) = self.database.run("SELECT slot_name FROM pg_replication_slots").split()
        self.database.run("SELECT pg_create_logical_replication_slot('counting', 'pgoutput')")
        half = min(in_each // 2, self.rows)
        rounds = max(changes // (2 * half * len(TABLES)), 1)
        body = "".join(f"{self._change(table, str(half), 'start_id')}; COMMIT;" for table in TABLES)
        last = self.next_id + (rounds - 1) * half
        self.database.run(f"""DO $$ BEGIN FOR start_id IN {self.next_id}..{last} BY {half} LOOP
            {body} END LOOP; END $$; CHECKPOINT""")
        self.next_id = last + half
        count = rounds * 2 * half * len(TABLES)
        counter = Path(os.environ["WEIR"]).with_name("count_changes")
        counted = _measure(counter, self.database.address, "counting", slot, count)
        mirrored = _measure(os.environ["WEIR"], *self.mirror)
        self.database.run("SELECT pg_drop_replication_slot('counting')")
        return count, counted, mirrored

    @contextlib.contextmanager
    def _following(self, log: Path) -> Iterator[None]:
        command = [os.environ["WEIR"], *map(str, self.mirror), "--follow", "--commit-every=1s"]
        with (
            log.open("w") as events,
            subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=events) as weir,
        ):
            try:
                yield
            finally:
                weir.terminate()

    def trickle(self, scratch: Path) -> tuple[list[float], int]:
        """Gives the delay of each new row until it could be read, and the peak of memory."""
        first, scripts = self.next_id, []
        self.database.run(f"CREATE SEQUENCE ids START {first}")
        for table in TABLES:
            scripts.append(f"--file={scratch / table}.sql")
            change = self._change(table, "1", ":id::bigint")
            (scratch / f"{table}.sql").write_text(
                f"SELECT nextval('ids') AS id \\gset\nBEGIN; {change}; END"
            )
        log = scratch / "events.jsonl"
        with self._following(log):
            time.sleep(1)
            pace = [f"--rate={TRICKLE_RATE}", f"--time={TRICKLE_SECONDS}", "--client=2"]
            load = ["pgbench", "--no-vacuum", *pace, *scripts, self.database.address]
            subprocess.run(load, check=True, stdout=subprocess.DEVNULL)
            run_weir(*self.mirror, "--verify")
        events: list[dict[str, Any]] = [json.loads(line) for line in log.read_text().splitlines()]
        told = {
            (each["table"], each["instant"]): each["time"] for each in events if "instant" in each
        }
        delays = []
        for table in TABLES:
            flags = ["--meta", "--format=arrow", f"--where=id >= {first}"]
            rows = pa.ipc.open_stream(
                run_weir("read", self.root / "public" / table, *flags)
            ).read_all()
            readable = [
                datetime.datetime.fromisoformat(told[f"public.{table}", instant])
                for instant in rows["_hoodie_commit_time"].to_pylist()
            ]
            waited = pc.subtract(pa.array(readable), rows["changed"])
            delays += [each.total_seconds() for each in waited.to_pylist()]
        return delays, events[-1]["peak_memory_bytes"]


def report_mirroring(scratch: Path, rows: int) -> None:
    folder = scratch / "mirroring"
    folder.mkdir()
    with local_postgres.run_postgres(folder, **SERVER) as database:
        for name in [name for name in os.environ if name.startswith("PG")]:
            del os.environ[name]
        os.environ["PGPASSWORD"] = database.password
        race = Race(database, folder / "lake", rows)
        copy = race.copy()
        backlogs = {size: race.backlog(rows * 2 // 5, size) for size in (10, 20_000)}
        delays, trickle_peak = race.trickle(folder)

    def row(what: str, found: str, target: str, is_met: bool, peak: int) -> list[str]:
        verdict = "met" if is_met and peak < MEMORY else "MISSED"
        return [what, found, target, f"{peak / (1 << 20):.0f} MiB", verdict]

    copied = race.rows * len(TABLES)
    rate = copied / copy.processor_seconds
    found = f"{rate:,.0f} rows for each processor second; {copy.seconds:.1f} s"
    lines = [
        row(
            f"copy of {copied:,} rows",
            found,
            f"{LEAST_ROWS_IN_A_SECOND:,}",
            rate >= LEAST_ROWS_IN_A_SECOND,
            copy.peak_bytes,
        )
    ]
    for size, (count, counted, mirrored) in backlogs.items():
        share = counted.seconds / mirrored.seconds
        ours, theirs = count / mirrored.seconds, count / counted.seconds
        found = f"{share:.0%}: {ours:,.0f} a second against {theirs:,.0f}"
        found += f"; {mirrored.processor_seconds:.1f} s of processor"
        what = f"{count:,} changes, {size:,} in each transaction"
        lines.append(
            row(what, found, f"{LEAST_SHARE:.0%}", share >= LEAST_SHARE, mirrored.peak_bytes)
        )
    slowest = statistics.quantiles(delays, n=100)[-1]
    found = f"99% within {slowest:.2f} s; half within {statistics.median(delays):.2f} s"
    what = f"{len(delays) / TRICKLE_SECONDS:,.0f} transactions a second"
    lines.append(row(what, found, f"{MOST_DELAY} s", slowest <= MOST_DELAY, trickle_peak))
    print(f"Mirroring {len(TABLES)} tables at --memory 256M\n")
    print_table(["step", "result", "target", "peak RSS", "verdict"], lines)
