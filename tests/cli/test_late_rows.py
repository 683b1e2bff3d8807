"""A row that is older than its delete stays out, whatever the table and its services."""

import json
import shutil
import time
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.command import files_under, read, run, to_stream, weir, write
from tests.support.covering import covering

SHAPE = ["--key=id", "--ordering-by=ts", "--partition-by=part"]
DELETES = Path("t/.hoodie/weir/deletes")
LAYOUTS = [
    "--table-type=mor",
    "--table-type=cow",
    "--table-version=6",
    "--buckets=2",
    "--buckets=2 --table-type=cow",
    "--global-key",
]
each_layout = pytest.mark.parametrize("layout", LAYOUTS)
with_and_without_compaction = pytest.mark.parametrize("compacts", [False, True])


def rows(*each):
    """Each is an id, a time and perhaps a partition."""
    ids, times, parts = zip(*((*row, "a")[:3] for row in each), strict=True)
    return pa.table({"id": ids, "ts": times, "part": parts})


def stored():
    return sorted(tuple(row.values()) for row in read("t").to_pylist())


def load(layout=""):
    write("upsert", "t", rows((1, 5), (2, 5), (3, 5, "b")), *SHAPE, *layout.split())


@pytest.mark.sampled(1)
@each_layout
@with_and_without_compaction
def test_a_delete_keeps_older_rows_out_and_lets_newer_ones_in(layout, compacts):
    load(layout)
    write("delete", "t", rows((1, 9), (7, 9), (8, 9, "new")))
    if compacts:
        weir("purge", "t", "--yes")
    for command in ("upsert", "append"):
        write(command, "t", rows((1, 6), (7, 8), (8, 8, "new")))
        assert stored() == [(2, 5, "a"), (3, 5, "b")]
    write("upsert", "t", rows((1, 9), (7, 10), (9, 1)))
    assert stored() == [(1, 9, "a"), (2, 5, "a"), (3, 5, "b"), (7, 10, "a"), (9, 1, "a")]


@pytest.mark.sampled(1)
@covering(
    ("layout", "compacts", "how"),
    LAYOUTS,
    [False, True],
    ["keys", "where"],
    usual=[
        ("--table-type=mor", False, "keys"),
        ("--table-type=mor", True, "where"),
        ("--table-type=cow", False, "where"),
        ("--table-version=6", False, "where"),
        ("--buckets=2", False, "keys"),
        ("--buckets=2", True, "where"),
        ("--buckets=2 --table-type=cow", False, "keys"),
        ("--global-key", True, "keys"),
    ],
)
def test_a_delete_without_an_ordering_value_leaves_no_trace(layout, compacts, how):
    load(layout)
    if how == "keys":
        write("delete", "t", pa.table({"id": [1]}))
    else:
        weir("delete", "t", "--where", "id = 1")
    if compacts:
        weir("compact", "t")
    assert not DELETES.exists()
    write("upsert", "t", rows((1, 2)))
    assert stored() == [(1, 2, "a"), (2, 5, "a"), (3, 5, "b")]
    write("upsert", "t", rows((1, 3)))
    assert stored()[0] == (1, 3, "a")
    weir("check", "t")


def test_a_delete_holds_in_the_partitions_that_it_could_be_meant_for():
    def located(*places):
        cities, days = zip(*places, strict=True)
        return (
            pa.table({"id": [1] * len(places), "ts": [6] * len(places)})
            .append_column("city", pa.array(cities))
            .append_column("day", pa.array(days))
        )

    shape = ["--key=id", "--ordering-by=ts", "--partition-by=city,day"]
    write("upsert", "t", located(("Oslo", 1)), *shape, "--table-type=cow")
    write("delete", "t", pa.table({"id": [1], "ts": [9], "city": ["Oslo"]}))
    write("upsert", "t", located(("Oslo", 1), ("Oslo", 2), ("Lima", 1)))
    assert stored() == [(1, 6, "Lima", 1)]
    assert not any(b"Oslo" in path.read_bytes() for path in files_under(DELETES))


def test_an_overwrite_forgets_the_deletes_in_its_scope():
    load()
    write("delete", "t", rows((1, 9), (3, 9, "b")))
    write("delete", "t", pa.table({"id": [4], "ts": [9]}))
    late = rows((1, 6), (3, 6, "b"), (4, 6), (4, 6, "b"))
    write("overwrite", "t", rows((2, 5)), "--scope=partitions")
    write("upsert", "t", late)
    assert stored() == [(1, 6, "a"), (2, 5, "a"), (4, 6, "a")]
    write("overwrite", "t", rows((2, 5)), "--scope=table")
    assert write("upsert", "t", late)["inserted"] == 4


def test_a_restore_takes_the_deletes_back_with_the_rows():
    load("--table-type=cow")
    write("delete", "t", rows((1, 9)))
    weir("savepoint", "create", "t")
    write("delete", "t", rows((7, 9)))
    weir("restore", "t", "--yes")
    write("upsert", "t", rows((1, 6), (7, 6)))
    assert [row[0] for row in stored()] == [2, 3, 7]


def test_deletes_outlive_archival_in_few_files():
    load("--table-type=cow")
    keep = ["hoodie.keep.min.commits=3", "hoodie.keep.max.commits=4"]
    weir("config", "t", *keep, "hoodie.cleaner.commits.retained=1")
    for number in range(10, 30):
        write("delete", "t", rows((number, 9)))
    assert len(files_under(DELETES)) <= 7
    assert write("upsert", "t", rows(*((n, 6) for n in range(10, 31))))["inserted"] == 1


def test_a_delete_is_forgotten_after_the_time_that_the_table_sets():
    load("--table-type=cow")
    write("delete", "t", rows((2, 9)))
    weir("config", "t", "weir.deletes.remembered=1s")
    write("delete", "t", rows((1, 9)))
    time.sleep(2)
    write("upsert", "t", rows((1, 6), (2, 6)))
    assert stored() == [(1, 6, "a"), (3, 5, "b")]


def test_an_upsert_and_an_ingest_share_what_they_remember():
    load("--table-type=cow --global-key")
    Path("in").mkdir()
    Path("in/1.csv").write_text("Op,id,ts,part\nD,1,9,a\n")
    weir("ingest", "t", "in", "--op-column=Op")
    write("delete", "t", rows((2, 9)))
    write("upsert", "t", rows((1, 6)))
    Path("in/2.csv").write_text("Op,id,ts,part\nU,2,6,a\n")
    weir("ingest", "t", "in")
    assert stored() == [(3, 5, "b")]


@pytest.mark.parametrize("harm", ["flip", "remove"])
def test_a_damaged_file_of_deletes_stops_a_write_that_needs_it(harm):
    load("--table-type=cow")
    write("delete", "t", rows((1, 9)))
    if harm == "remove":
        shutil.rmtree(DELETES)
    else:
        [path] = files_under(DELETES)
        path.write_bytes(bytes(b ^ (n == 12) for n, b in enumerate(path.read_bytes())))
    refusal = run("upsert", "t", "-", stdin=to_stream(rows((1, 6))))
    assert (refusal.returncode, b"weir.deletes.remembered=0s" in refusal.stderr) == (1, True)
    [fault] = json.loads(run("check", "t", "--json").stdout)["faults"]
    assert fault["path"].startswith(".hoodie/weir/deletes/")
    write("upsert", "t", rows((4, 6)), "--set=weir.deletes.remembered=0s")
    weir("check", "t")
