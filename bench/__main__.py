"""Races Weir against its peers, and prints the times and their ratios."""

import argparse
import os
import tempfile
from pathlib import Path

from bench import (
    costs,
    hive,
    kafka,
    longevity,
    merging,
    mirroring,
    planning,
    publishing,
    releases,
    renaming,
    reports,
    serving,
    steady,
    text,
    trips,
    views,
)
from bench.race import in_own_process
from bench.workload import Workload, generate

RACES = ["trips", "steady", "costs", "text", "planning", "longevity", "hive", "views", "flight"]
RACES += ["merging", "renaming", "publishing", "mirroring", "kafka"]
KEYS = ["random", "timed"]


def parse_arguments(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--runs", type=int, default=3, help="for the median; Spark runs once")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--peers", nargs="*", choices=trips.PEERS, default=trips.PEERS)
    parser.add_argument("--layouts", nargs="+", choices=trips.LAYOUTS, default=trips.LAYOUTS)
    parser.add_argument("--keys", nargs="+", choices=KEYS, default=KEYS)
    parser.add_argument("--commits", type=int, default=500, help="of the steady state")
    parser.add_argument("--stores", nargs="+", choices=steady.STORES, default=steady.STORES)
    parser.add_argument("--no-scaling", action="store_true", help="skip 1 thread, and 10x rows")
    parser.add_argument("--races", nargs="+", choices=RACES, default=RACES)
    parser.add_argument(
        "--release", metavar="WEIR", help="race only this earlier command, on trips"
    )
    parser.add_argument("--sync-modes", nargs="+", choices=["hms", "jdbc"], default=["hms", "jdbc"])
    parser.add_argument("--sync-delays", nargs="+", type=int, default=[0, 20], metavar="MS")
    parser.add_argument("--scale", type=float, default=1, help="of TPC-H, for the views")
    return parser.parse_args(arguments)


def race_keys(options: argparse.Namespace, scratch: Path, keys: str) -> None:
    """The races that are run with each kind of keys."""
    is_timed = keys == "timed"
    if options.release:
        work = generate(scratch / "input", options.rows, is_timed)
        contest = (options.release, options.layouts, options.runs, options.threads)
        releases.report_release(is_timed, releases.race_release(work, *contest))
        return
    close = [name for name in options.peers if name in trips.CLOSE_PEERS]
    sizes = (options.rows, options.runs, options.threads)
    if "trips" in options.races:
        plan = trips.Plan(*sizes, options.peers, options.layouts, not options.no_scaling)
        if is_timed:
            plan = trips.Plan(*sizes, close, ["mor"], scales=False, is_timed=True)
        trips.report_trips(plan, trips.race_trips(plan, scratch))
    if "merging" in options.races:
        merging.report_merging(scratch, *sizes, is_timed)
    if "publishing" in options.races:
        in_own_process(publishing.report_publishing, scratch, *sizes, is_timed)
    for store in options.stores if "steady" in options.races else ():
        work = Workload(scratch / "steady", options.rows // 5, is_timed)
        names = steady.OURS + [name for name in steady.CLOSE_PEERS if name.split()[0] in close]
        results = steady.race_steady(work, options.commits, store, names, options.threads)
        steady.report_steady(f"{keys} keys on {store}", results)


def main() -> None:
    options = parse_arguments()
    # Every engine inherits this, so none can use more cores than another.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    sizes = (options.rows, options.runs, options.threads)
    with tempfile.TemporaryDirectory(prefix="weir-bench-") as scratch:
        for keys in options.keys:
            race_keys(options, Path(scratch), keys)
        if options.release:
            return
        if "costs" in options.races:
            in_own_process(costs.report_costs, Path(scratch))
        if "renaming" in options.races:
            in_own_process(renaming.report_renaming, Path(scratch), *sizes)
        if "mirroring" in options.races:
            in_own_process(mirroring.report_mirroring, Path(scratch), options.rows)
        if "text" in options.races:
            reports.report_text(in_own_process(text.race_text, Path(scratch), *sizes))
        if "kafka" in options.races:
            in_own_process(kafka.report_kafka, Path(scratch), *sizes)
        if "planning" in options.races:
            reports.report_planning(
                in_own_process(planning.race_planning, Path(scratch), options.runs)
            )
        for name in longevity.TABLES if "longevity" in options.races else ():
            reports.report_longevity(name, longevity.age_a_table(Path(scratch), name))
        if "views" in options.races:
            reports.report_views(*views.race_views(Path(scratch), options.scale, options.runs))
        if "flight" in options.races:
            reports.report_serving(in_own_process(serving.race_serving, Path(scratch), *sizes))
        if "hive" in options.races:
            for contest in hive.race_syncs(Path(scratch), options.sync_modes, options.sync_delays):
                reports.report_syncs(*contest)


if __name__ == "__main__":
    main()
