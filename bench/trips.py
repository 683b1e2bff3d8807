"""The trips workload, on Weir and on its peers, and the targets that it must meet."""

import dataclasses
import shutil
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from bench import race, workload
from bench.engines import Setup
from bench.race import Timings, in_own_process
from bench.tables import print_table, print_verdict, ratio

STEPS = ["load", "small", "large", "delete", "scan", "compact", "all", "decode"]
CLOSE_PEERS = ["ducklake", "lance"]
# hudi-rs only reads: its writer is in no wheel yet.
PEERS = [*CLOSE_PEERS, "delta", "hudi-rs", "arrow", "spark"]
LAYOUTS = ["mor", "buckets", "cow"]

TIGHT, TIGHT_BYTES = "256M", 256 * 2**20
LEAST = "128M"
IN_PROCESS = "weir mor, in process"
CLOSEST = "the faster of DuckLake and Lance"
ONE_THREAD = "weir mor, one thread"
TENFOLD = f"weir mor {TIGHT}, 10x rows"

# Step, Weir's entry, the other one, and how many times as fast Weir's should be.
TARGETS = [
    ("load", "weir mor", CLOSEST, 1),
    ("small", "weir mor", CLOSEST, 5),
    ("delete", "weir mor", CLOSEST, 5),
    ("large", "weir mor", CLOSEST, 2),
    ("scan", "weir mor", CLOSEST, 1.5),
    ("all", f"weir mor {LEAST}", "weir mor", 1 / 1.3),
    ("load", "weir mor", "arrow", 1 / 1.1),
    ("load", "weir mor", "spark mor", 6),
    ("small", "weir mor", "delta", 12),
    ("small", "weir mor", "spark mor", 50),
    ("delete", "weir mor", "delta", 12),
    ("delete", "weir mor", "spark mor", 50),
    ("small", "weir buckets", "spark buckets", 30),
    ("large", "weir mor", "delta", 4),
    ("large", "weir mor", "spark buckets", 15),
    ("small", "weir cow", "delta", 1),
    ("small", "weir cow", "spark cow", 12),
    ("scan", "weir mor", "hudi-rs mor", 6),
    ("compact", "weir mor", "spark mor", 8),
    ("all", "weir mor", "delta", 2.5),
    ("all", f"weir mor {TIGHT}", "delta", 1.8),
    ("all", "weir mor", ONE_THREAD, 1.7),
    ("decode", "weir cow", "arrow cow", 1 / 1.1),
    *[
        (step, f"weir {layout} {TIGHT}", f"weir {layout}", 1 / 1.5)
        for layout in LAYOUTS
        for step in ("load", "small", "large")
    ],
]
# At ten times the rows, a row may take so many times as long.
MOST_GROWTH = 1.3
RIVALS = [
    *[(ours, peer) for ours in ("weir mor", IN_PROCESS) for peer in (*CLOSE_PEERS, CLOSEST)],
    (f"weir mor {LEAST}", "weir mor"),
    *[(f"weir {layout}", f"spark {layout}") for layout in LAYOUTS],
    ("weir mor", "spark buckets"),
    *[(f"weir {layout}", "delta") for layout in LAYOUTS],
    (f"weir mor {TIGHT}", "delta"),
    *[(f"weir {layout}", f"hudi-rs {layout}") for layout in LAYOUTS],
    ("weir mor", "arrow"),
    ("weir cow", "arrow cow"),
    ("weir mor", ONE_THREAD),
]


@dataclasses.dataclass(frozen=True)
class Plan:
    rows: int
    runs: int
    threads: int
    peers: list[str]
    layouts: list[str]
    scales: bool  # Whether Weir also runs on one thread, and on ten times the rows.
    is_timed: bool = False  # As in a Workload. Most targets are for random keys.


def _make_course(scratch: Path, rows: int, runs: int, is_timed: bool = False) -> race.Course:
    work = workload.generate(scratch / "input", rows, is_timed)
    warm_up = workload.generate(scratch / "warm_up_input", max(rows // 25, 2000), is_timed)
    return race.Course(work, warm_up, in_own_process(workload.expected_fingerprint, work), runs)


def race_trips(plan: Plan, scratch: Path) -> dict[str, Timings]:
    course = _make_course(scratch, plan.rows, plan.runs, plan.is_timed)
    table = scratch / "trips"
    results: dict[str, Timings] = {}

    def enter(name: str, action: Callable[..., Timings], *arguments: object) -> None:
        if name.split()[0] in ("weir", *plan.peers):
            print(f"running {name}", file=sys.stderr, flush=True)
            results[name] = in_own_process(action, *arguments)

    setups = [Setup(layout, plan.threads, scratch) for layout in plan.layouts]
    if plan.scales and plan.threads == 2:  # Next to its rival, since a machine's speed drifts.
        enter(ONE_THREAD, race.race_writer, "weir", Setup("mor", 1, scratch), table, course)
    rewriting = Setup("cow", plan.threads, scratch)  # For peers that have no logs to compact.
    for name in CLOSE_PEERS:
        enter(name, race.race_writer, name, rewriting, table, course)
    for setup in setups:
        enter(f"weir {setup.layout}", race.race_writer, "weir", setup, table, course)
        if setup.layout == "mor":
            enter(IN_PROCESS, race.race_writer, "weir in process", setup, table, course)
            least = dataclasses.replace(setup, memory=LEAST)
            enter(f"weir mor {LEAST}", race.race_writer, "weir", least, table, course)
        tight = dataclasses.replace(setup, memory=TIGHT)
        enter(f"weir {setup.layout} {TIGHT}", race.race_writer, "weir", tight, table, course)
        enter(f"hudi-rs {setup.layout}", race.race_hudi_rs, setup, table, course)
        if setup.layout == "cow" and "arrow" in plan.peers:
            decoding = in_own_process(race.race_decoding, setup, table, course)
            results["weir cow"].samples |= decoding["weir"].samples
            results["arrow cow"] = decoding["arrow"]
    plain = Setup("mor", plan.threads, scratch)
    enter("arrow", race.race_arrow, plain, table, course)
    enter("delta", race.race_writer, "delta", rewriting, table, course)
    for setup in setups:
        once = dataclasses.replace(course, runs=1)
        enter(f"spark {setup.layout}", race.race_writer, "spark", setup, table, once)
    if plan.scales:
        tight = dataclasses.replace(plain, memory=TIGHT)
        larger = _make_course(scratch, 10 * plan.rows, 1)
        enter(TENFOLD, race.race_writer, "weir", tight, table, larger)
    shutil.rmtree(table)
    if close := [results[name] for name in CLOSE_PEERS if name in results]:
        results[CLOSEST] = Timings(
            {
                step: min((each.samples[step] for each in close), key=statistics.median)
                for step in close[0].samples
            }
        )
    return results


def _show(value: float | None, form: str) -> str:
    return "" if value is None else form.format(value)


def report_trips(plan: Plan, results: dict[str, Timings]) -> None:
    keys = "timed" if plan.is_timed else "random"
    print_table(
        [f"{keys} keys: seconds", *STEPS, "peak RSS"],
        [
            [name]
            + [_show(timings.seconds(step), "{:.3f}") for step in STEPS]
            + [_show(timings.peak_bytes and timings.peak_bytes / 2**20, "{:,.0f} MiB")]
            for name, timings in sorted(results.items(), reverse=True)
        ],
    )
    print_table(
        ["times as fast", *STEPS],
        [
            [f"{ours} against {peer}"]
            + [_show(ratio(results, step, ours, peer), "{:.2f}") for step in STEPS]
            for ours, peer in RIVALS
            if ours in results and peer in results
        ],
    )
    if plan.is_timed:
        return
    for step, ours, peer, target in TARGETS:
        if achieved := ratio(results, step, ours, peer):
            print_verdict(f"{ours} {step}", achieved, peer, target)
    for step in STEPS:
        if achieved := ratio(results, step, TENFOLD, f"weir mor {TIGHT}"):
            print_verdict(f"{step}, a row among 10x", 10 * achieved, "among 1x", 1 / MOST_GROWTH)
    for name, timings in results.items():
        if TIGHT in name and timings.peak_bytes:
            verdict = "met" if timings.peak_bytes < TIGHT_BYTES else "MISSED"
            print(f"Target {verdict}: {name} peaks at {timings.peak_bytes >> 20} MiB")
