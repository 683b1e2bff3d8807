"""A write that adds a column may outlast a later one, whose schema lacks the column."""

import json
import os
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.command import read, weir, write

SHAPE = ["--key=id", "--partition-by=part", "--table-type=cow"]


def row(number, part, **more):
    return pa.Table.from_pylist([{"id": number, "part": part} | more])


@pytest.mark.parametrize("also", [{}, {"size": 7}], ids=["same columns", "another column"])
def test_the_column_keeps_its_values(also):
    write("upsert", "t", row(1, "a"), *SHAPE)
    slow = write("upsert", "t", row(2, "b", note="x"))["instant"]
    [completed] = Path("t/.hoodie/timeline").glob(f"{slow}_*.commit")
    held = completed.rename("held")
    # The slow write is alive, so the quick one does not roll it back.
    heartbeat = Path("t/.hoodie/.heartbeat") / slow
    heartbeat.touch()
    quick = write("upsert", "t", row(3, "a", **also))
    held.rename(completed.with_name(f"{slow}_{int(quick['completion_time']) + 1}.commit"))
    heartbeat.unlink()

    assert read("t").sort_by("id")["note"].to_pylist() == [None, "x", None]
    write("upsert", "t", row(4, "b"))
    found = read("t").sort_by("id")
    assert found["note"].to_pylist() == [None, "x", None, None]
    assert found.column_names == ["id", "part", *also, "note"]


def test_the_times_of_a_copied_table_bring_no_dropped_column_back():
    write("upsert", "t", row(1, "a", note="x"), *SHAPE, "--table-version=6")
    for number in (2, 3):
        write("upsert", "t", row(number, "a", note="x"))
    commits = sorted(Path("t/.hoodie").glob("*.commit"))
    record = json.loads(commits[-1].read_text())
    schema = json.loads(record["extraMetadata"]["schema"])
    schema["fields"].pop()
    record["extraMetadata"]["schema"] = json.dumps(schema)
    kept = ("partitionToWriteStats", "extraMetadata", "operationType")
    commits[-1].write_text(json.dumps({name: record[name] for name in kept}))
    copied_at = commits[-1].stat().st_mtime + 1
    for delay, path in enumerate(reversed(commits)):
        os.utime(path, (copied_at + delay,) * 2)
    weir("config", "t", "weir.other.writers=locked")
    assert read("t").column_names == ["id", "part"]
