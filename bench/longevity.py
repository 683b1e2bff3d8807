"""Makes thousands of small commits on default settings, to see that their cost levels off."""

import json
import os
import random
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.race import Timings

COMMITS = 2000
KEYS = 20_000
WINDOW = 100


@dataclass
class Window:
    """The commits up to one, and the reads that followed each."""

    last_commit: int
    commit_seconds: float  # The mean, so that services count.
    read_seconds: float
    most_files: int
    peak_bytes: int


def _weir(*arguments: object, stdin: str = "") -> str:
    command = [os.environ["WEIR"], *map(str, arguments)]
    return subprocess.check_output(command, input=stdin, text=True)


def age_a_table(scratch: Path, table_type: str) -> list[Window]:
    """Each commit updates 100 of the table's rows, in all of its four partitions."""
    table = scratch / f"aged_{table_type}"
    draw = random.Random(1)

    def rows(ids: list[int], ts: int) -> str:
        return "id,ts,part,value\n" + "".join(f"{n},{ts},{n % 4},{draw.random()}\n" for n in ids)

    shape = [
        "--key",
        "id",
        "--ordering-by",
        "ts",
        "--partition-by",
        "part",
        "--table-type",
        table_type,
    ]
    _weir("upsert", table, "-", *shape, stdin=rows(list(range(KEYS)), 0))
    windows = []
    for first in range(0, COMMITS, WINDOW):
        timings, files, peak = Timings(), 0, 0
        for commit in range(first, first + WINDOW):
            text = rows(draw.sample(range(KEYS), 100), commit + 1)
            report = timings.time(
                "commit", lambda text=text: _weir("upsert", table, "-", "--json", stdin=text)
            )
            timings.time("read", _weir, "read", table, "--format", "arrow", "-o", os.devnull, "-q")
            files = max(files, sum(len(names) for _, _, names in os.walk(table)))
            peak = max(peak, json.loads(report)["peak_memory_bytes"])
        commit_seconds, read_seconds = (
            statistics.mean(timings.samples[step]) for step in ("commit", "read")
        )
        windows.append(Window(first + WINDOW, commit_seconds, read_seconds, files, peak))
    _weir("check", table)
    return windows
