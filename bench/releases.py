"""The trips workload on this build and on an earlier release, which take turns at every step."""

import os
import shutil
import statistics
from collections.abc import Callable
from pathlib import Path

from bench import workload
from bench.engines import Setup, Weir
from bench.race import Timings
from bench.tables import print_table, print_verdict

STEPS = ["load", "small", "large", "delete", "scan", "filter", "compact small", "compact"]
# A step may take so many times as long as in the release.
MOST_COST = 1.05
# With timed keys these leave most pages as they are, and should be so many times as fast.
REWRITES, REWRITE_GAIN = {("cow", "small"), ("mor", "compact small")}, 5
# These are tried on a copy, and leave the table as it is.
ASIDES = {"compact small"}
# A short step with only one input is repeated more often, since noise counts for more in it.
QUICK_STEPS, QUICK_REPEATS = {"delete"}, 5
# No statistics tell of it, so each row is tested.
FILTER = "fare > 20 AND status IN ('started', 'completed') AND (lat < 0 OR rider LIKE 'rider-1%')"

Step = Callable[[Weir, Path], object]


def _steps(work: workload.Workload, setup: Setup) -> list[tuple[str, Step]]:
    def on(action: Callable[[Weir, Path, Path], None], source: Path) -> Step:
        return lambda weir, table: action(weir, table, source)

    return [
        ("load", on(Weir.load, work.load)),
        *[("small", on(Weir.upsert, source)) for source in work.small],
        *([("compact small", Weir.compact)] if setup.has_logs else []),
        ("large", on(Weir.upsert, work.large)),
        ("delete", on(Weir.delete, work.delete)),
        ("scan", Weir.scan),
        ("filter", lambda weir, table: weir.scan(table, "--where", FILTER, "--columns", "fare")),
        *([("compact", Weir.compact)] if setup.has_logs else []),
    ]


def _check(weir: Weir, table: Path, expected: tuple[int, int]) -> None:
    if workload.fingerprint(weir.scan(table)) != expected:
        raise AssertionError(f"{weir.program} has left other rows than DuckDB gives")


def _race_layout(work: workload.Workload, setup: Setup, release: str, runs: int) -> list[float]:
    """For each of STEPS that the layout has, the median of our time over the release's."""
    entrants = [
        (Weir(setup, program), setup.scratch / name, Timings())
        for name, program in [("ours", os.environ["WEIR"]), ("release", release)]
    ]
    trial = setup.scratch / "trial"
    for name, step in _steps(work, setup):
        repeats = runs * (QUICK_REPEATS if name in QUICK_STEPS and setup.has_logs else 1)
        for repeat in range(repeats):
            for weir, table, timings in entrants[:: -1 if repeat % 2 else 1]:
                # No write changes a file, so links make a copy.
                if table.exists():
                    shutil.copytree(table, trial, copy_function=os.link)
                timings.time(name, step, weir, trial)
                if repeat == repeats - 1 and name in ASIDES:
                    _check(weir, trial, workload.fingerprint_after([work.load, *work.small]))
                elif repeat == repeats - 1:
                    shutil.rmtree(table, ignore_errors=True)
                    trial.rename(table)
                shutil.rmtree(trial, ignore_errors=True)
    expected = workload.expected_fingerprint(work)
    for weir, table, _ in entrants:
        _check(weir, table, expected)
        shutil.rmtree(table)
    ours, theirs = (timings.samples for *_, timings in entrants)
    return [
        statistics.median(a / b for a, b in zip(ours[step], theirs[step], strict=True))
        for step in STEPS
        if step in ours
    ]


def race_release(
    work: workload.Workload, release: str, layouts: list[str], runs: int, threads: int
) -> dict[str, list[float]]:
    return {
        layout: _race_layout(work, Setup(layout, threads, work.folder.parent), release, runs)
        for layout in layouts
    }


def report_release(is_timed: bool, costs: dict[str, list[float]]) -> None:
    print_table(
        [f"{'timed' if is_timed else 'random'} keys: times as fast as the release", *STEPS],
        [
            [layout, *(f"{1 / cost:.2f}" for cost in own), *[""] * (len(STEPS) - len(own))]
            for layout, own in costs.items()
        ],
    )
    for layout, own in costs.items():
        for step, cost in zip(STEPS, own, strict=False):
            is_rewrite = is_timed and (layout, step) in REWRITES
            target = REWRITE_GAIN if is_rewrite else 1 / MOST_COST
            print_verdict(f"weir {layout} {step}", 1 / cost, "the release", target)
