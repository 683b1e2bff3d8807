"""A conditional MERGE of 1% of the trips, against our upsert and against the peers' merges."""

import shutil
from pathlib import Path

from bench import workload
from bench.engines import DeltaRs, Place, Setup, Weir
from bench.race import ENGINES, Timings, in_own_process
from bench.tables import print_table, print_verdict, ratio
from bench.trips import TIGHT, TIGHT_BYTES

STEP = "merge"
MOST_UPSERTS = 1.5


class WeirMerging(Weir):
    """It runs the statement that the peers run for an upsert."""

    def upsert(self, table: Place, source: Path) -> None:
        sql = f"""MERGE INTO t USING s ON {DeltaRs.MATCH}
            WHEN MATCHED AND s.ts >= t.ts THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""
        self._write("query", sql, f"--table=t={table}", f"--table=s={source}", *self.services)


def _race(name: str, setup: Setup, work: workload.Workload, runs: int) -> Timings:
    """A peer's first run warms it up. The peak is that of the merges alone only for Weir."""
    engine = (WeirMerging if name == "weir merge" else ENGINES[name])(setup)
    table, timings = setup.scratch / "merging", Timings()
    for run in range(runs + engine.warm):
        shutil.rmtree(table, ignore_errors=True)
        engine.load(table, work.load)
        if isinstance(engine, Weir):
            engine.peak = 0
        for source in work.small:
            (Timings() if engine.warm and run == 0 else timings).time(
                STEP, engine.upsert, table, source
            )
    timings.peak_bytes = engine.peak_bytes()
    expected = workload.fingerprint_after([work.load, *work.small])
    if workload.fingerprint(engine.rows(table, engine.scan(table))) != expected:
        raise AssertionError(f"{name} has left other rows than DuckDB gives")
    shutil.rmtree(table)
    return timings


def report_merging(scratch: Path, rows: int, runs: int, threads: int, is_timed: bool) -> None:
    work = workload.generate(scratch / "input", rows, is_timed)
    tight = f"weir merge {TIGHT}"
    entrants = {
        "weir upsert": ("weir", Setup("mor", threads, scratch)),
        "weir merge": ("weir merge", Setup("mor", threads, scratch)),
        tight: ("weir merge", Setup("mor", threads, scratch, TIGHT)),
        "ducklake": ("ducklake", Setup("cow", threads, scratch)),
        "delta": ("delta", Setup("cow", threads, scratch)),
    }
    results = {
        name: in_own_process(_race, *entrant, work, runs) for name, entrant in entrants.items()
    }
    print_table(
        [f"{'timed' if is_timed else 'random'} keys: 1% of {rows:,}", "seconds", "peak MiB"],
        [
            [name, f"{one.seconds(STEP):.3f}", f"{(one.peak_bytes or 0) / 2**20:.0f}"]
            for name, one in results.items()
        ],
    )
    for peer, target in [("weir upsert", 1 / MOST_UPSERTS), ("ducklake", 1), ("delta", 1)]:
        print_verdict(STEP, ratio(results, STEP, "weir merge", peer) or 0, peer, target)
    holds = (results[tight].peak_bytes or 0) <= TIGHT_BYTES
    print(f"Target {'met' if holds else 'MISSED'}: {STEP}, within --memory {TIGHT}")
