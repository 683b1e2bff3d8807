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
# The table type, and whether an early overwrite keeps all later commits on the active timeline.
TABLES = {"mor": ("mor", False), "cow": ("cow", False), "mor, unarchived": ("mor", True)}


@dataclass
class Window:
    """The commits up to one, and the reads that followed each."""

    last_commit: int
    commit_seconds: float  # The mean, so that services count.
    read_seconds: float
    files: int
    peak_bytes: int


def _weir(*arguments: object, stdin: str = "") -> str:
    command = [os.environ["WEIR"], *map(str, arguments)]
    return subprocess.check_output(command, input=stdin, text=True)


def age_a_table(scratch: Path, name: str) -> list[Window]:
    """Each commit updates 100 of the table's rows, in all of its four partitions."""
    table_type, is_overwritten = TABLES[name]
    table = scratch / f"aged_{list(TABLES).index(name)}"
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
    load = rows(list(range(KEYS)), 0)
    _weir("upsert", table, "-", *shape, stdin=load)
    if is_overwritten:
        _weir("overwrite", table, "-", "--scope", "table", stdin=load)
    windows = []
    for first in range(0, COMMITS, WINDOW):
        timings, peak = Timings(), 0
        for commit in range(first, first + WINDOW):
            text = rows(draw.sample(range(KEYS), 100), commit + 1)
            report = timings.time(
                "commit", lambda text=text: _weir("upsert", table, "-", "--json", stdin=text)
            )
            timings.time("read", _weir, "read", table, "--format", "arrow", "-o", os.devnull, "-q")
            peak = max(peak, json.loads(report)["peak_memory_bytes"])
        files = sum(len(names) for _, _, names in os.walk(table))
        commit_seconds, read_seconds = (
            statistics.mean(timings.samples[step]) for step in ("commit", "read")
        )
        windows.append(Window(first + WINDOW, commit_seconds, read_seconds, files, peak))
    _weir("check", table)
    return windows
