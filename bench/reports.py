"""The reports of all races but the trips."""

import itertools
import statistics

from bench import hive, longevity, planning, text, views
from bench.race import Timings
from bench.tables import print_table, print_verdict, ratio

PLANNING_TARGETS = {"unfiltered": 2.0, "1%": 10.0}
SYNC_TARGETS = {"drop": 3.0, "add 10": 10.0}  # The other steps must be no slower.


def report_planning(results: dict[str, Timings]) -> None:
    print_table(
        ["planning: seconds (requests)", *planning.QUERIES],
        [
            [name, *(f"{one.seconds(q):.2f} ({one.requests[q]})" for q in planning.QUERIES)]
            for name, one in results.items()
        ],
    )
    for query, target in PLANNING_TARGETS.items():
        print_verdict(
            f"planning {query}", ratio(results, query, "weir", "hudi-rs") or 0, "hudi-rs", target
        )


def report_text(results: dict[str, Timings]) -> None:
    rows = [
        [name, *(f"{one.seconds(s):.2f}" for s in text.FORMATS)] for name, one in results.items()
    ]
    print_table(["loading text: seconds", *text.FORMATS], rows)
    for step, peer in itertools.product(text.FORMATS, (text.ARROW, text.ARROW_WHOLE)):
        print_verdict(step, ratio(results, step, text.WEIR, peer) or 0, peer, 0.7)


def report_longevity(name: str, windows: list[longevity.Window]) -> None:
    shown = [w for w in windows if w.last_commit in (100, 200, 500, 1000, 1500, 2000)]
    print_table(
        [f"{name}: the 100 commits up to", *(f"{w.last_commit:,}" for w in shown)],
        [
            ["commit, ms", *(f"{w.commit_seconds * 1000:.0f}" for w in shown)],
            ["read, ms", *(f"{w.read_seconds * 1000:.0f}" for w in shown)],
            ["files", *(f"{w.files:,}" for w in shown)],
            ["peak RSS, MiB", *(f"{w.peak_bytes / 2**20:.0f}" for w in shown)],
        ],
    )


def report_syncs(title: str, results: dict[str, Timings]) -> None:
    def show(name: str, step: str) -> str:
        seconds = results[name].seconds(step)
        return f"{seconds:.2f}" if seconds else "" if name == hive.WARM else "fails"

    rows = [[name, *(show(name, step) for step in hive.STEPS)] for name in results]
    print_table([f"{title}: seconds", *hive.STEPS], rows)
    for step in hive.STEPS:
        if achieved := ratio(results, step, "weir", "hudi"):
            print_verdict(f"{title}, {step}", achieved, "HiveSyncTool", SYNC_TARGETS.get(step, 1.0))


def report_views(base: dict[str, Timings], larger: dict[str, Timings]) -> None:
    def seconds(timings: Timings, step: str) -> float:
        return statistics.median(timings.samples[step])

    for change in views.CHANGES:
        times = {
            name: [
                *(seconds(base[name], step) for step in (change, "rebuild", "duckdb")),
                seconds(larger[name], change),
                seconds(base[name], f"{change} inside"),
            ]
            for name in larger
        }
        rows = [[name, *(f"{each:.3f}" for each in row)] for name, row in times.items()]
        columns = ["refresh", "rebuild", "DuckDB", "refresh at 10x", "refresh without start-up"]
        print_table([f"{change} keys: seconds", *columns], rows)
        for name, (refresh, rebuild, duckdb, at_ten, _) in (
            times.items() if change == "neighbouring" else ()
        ):
            print_verdict(f"{name} refresh", rebuild / refresh, "a rebuild", 20)
            print_verdict(f"{name} refresh", duckdb / refresh, "DuckDB", 1)
            print_verdict(f"{name} refresh at 10x", refresh / at_ten, "at 1x", 0.5)
    spills = base["spills"]
    rows = [
        [name, f"{seconds(spills, name):.2f}", f"{spills.requests[name] >> 20}"]
        for name in spills.samples
    ]
    print_table(["Large runs are spilled", "seconds", "MiB spilled"], rows)


def report_serving(results: dict[str, Timings]) -> None:
    times = {
        name: {step: statistics.median(samples) for step, samples in timings.samples.items()}
        for name, timings in results.items()
    }
    alone, beside = times.pop("stalls").values()
    print_table(
        ["served: seconds", *times["mor"]],
        [[name, *(f"{each:.2f}" for each in row.values())] for name, row in times.items()],
    )
    for name, row in times.items():
        for cores in ("", ", a core less"):
            share = row[f"in process{cores}"] / row[f"DoGet{cores}"]
            print_verdict(f"{name} DoGet{cores}", share, "the scan in process", 0.8)
        print_verdict(f"{name} DoGet", row["hudi-rs"] / row["DoGet"], "pyarrow over hudi-rs", 1)
    peak = (results["stalls"].peak_bytes or 0) >> 20
    print(f"Alone {alone:.2f} s, beside stalled streams {beside:.2f} s; peak RSS {peak} MiB")
    print_verdict("DoGet beside stalled streams", alone / beside, "alone", 0.8)
