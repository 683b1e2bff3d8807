"""Keys that an input repeats, that are stored already, or that Spark has stored twice."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.command import read, run, weir
from tests.support.inserted_table import make_inserted_table
from tests.support.refusals import refusal, rows_of_table, write_text

LOADS = ["append", "overwrite --scope=table", "overwrite --scope=partitions"]


@pytest.mark.parametrize("load", LOADS)
def test_a_load_refuses_different_rows_with_one_key(load):
    command, *flags = load.split()
    lines = "order,day,item\n7,mon,tea\n8,mon,jam\n7,mon,milk\n"
    message = refusal(command, "t", "-", *flags, "--key=order", "--partition-by=day", stdin=lines)
    assert "different rows with the key '7' in day=mon" in message
    assert not Path("t").exists()
    assert write_text(command, lines, *flags, "--key=order,item")["inserted"] == 3


@pytest.mark.parametrize("shape", ["--buckets=2", "--global-key --partition-by=v"])
def test_only_a_tie_for_the_win_is_refused(shape):
    flags = ["--key=id", "--ordering-by=ts", *shape.split()]
    tie = "id,ts,v\n1,2,a\n1,1,b\n1,2,c\n1,2,c\n"
    assert "the same ts" in refusal("append", "t", "-", *flags, stdin=tie)
    report = write_text("append", tie + "1,3,d\n2,1,e\n2,1,e\n", *flags)
    assert (report["inserted"], report["skipped"]) == (2, 5)
    assert rows_of_table() == [(1, 3, "d"), (2, 1, "e")]


def test_a_repeated_key_is_found_across_files_and_in_nested_values():
    for name, tags in [("a", [1, 2]), ("b", [1, 2]), ("c", [2, 1])]:
        rows = [{"id": f"{name}{n}", "tags": [n]} for n in range(3)] + [{"id": "x", "tags": tags}]
        Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert "'x'" in refusal("append", "t", "a.jsonl", "c.jsonl", "--key=id")
    assert (
        json.loads(weir("append", "t", "a.jsonl", "b.jsonl", "--key=id", "--json"))["skipped"] == 1
    )


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    "shape",
    ["--table-type=mor", "--table-type=cow", "--buckets=2", "--global-key --partition-by=v"],
)
def test_an_append_refuses_a_stored_key_but_not_a_deleted_one(shape):
    write_text("append", "id,v\n1,a\n2,a\n", "--key=id", *shape.split())
    message = refusal("append", "t", "-", stdin="id,v\n3,b\n2,b\n")
    assert "already has a row with the key '2'" in message
    write_text("delete", "id\n2\n")
    write_text("append", "id,v\n3,b\n2,b\n")
    assert rows_of_table() == [(1, "a"), (2, "b"), (3, "b")]


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_rows_for_a_buckets_log_are_counted_as_skipped_too(flags):
    write_text("upsert", "id,v\n1,a\n", "--key=id", "--buckets=1")
    rows = "id,v\n1,b\n1,c\n2,d\n"
    report = write_text("upsert", rows, *flags)
    assert (report["inserted"], report["skipped"]) == (None, 1)
    assert b"2 rows sent to their buckets, 1 skipped" in weir(
        "upsert", "t", "-", *flags, stdin=rows.encode()
    )


def test_a_stream_of_changes_counts_what_it_skips():
    changes = b"op,id,v\nI,1,a\nU,1,b\nI,2,c\nD,3,\n"
    flags = ["--op-column=op", "--key=id", "--json"]
    report = json.loads(weir("ingest", "t", "-", *flags, stdin=changes))
    assert [report[name] for name in ("input_rows", "inserted", "skipped")] == [4, 2, 2]


def orders(*rows):
    return pa.table(list(zip(*rows, strict=True)), names=["id", "ts", "item", "state"])


@pytest.fixture(params=["cow", "mor"])
def inserted(request):
    """Key 1 is twice in one file, and key 2 in two. On merge-on-read, the first has a log."""
    first = orders(
        (1, 1, "tea", "new"), (2, 1, "jam", "new"), (3, 1, "oil", "new"), (1, 2, "milk", "new")
    )
    second = orders((2, 1, "egg", "new"), (4, 1, "rye", "new"), (4, 1, "oat", "new"))
    make_inserted_table("t", request.param, first, second)
    write_text("upsert", "id,ts,item,state\n3,2,oil,paid\n", "--other-writers=none")


@pytest.mark.usefixtures("inserted")
def test_an_update_of_some_columns_changes_each_copy():
    report = write_text("upsert", "id,state\n1,sent\n9,sent\n", "--update-columns=state")
    assert (report["updated"], report["skipped"]) == (2, 1)
    report = write_text("upsert", "id,ts,state\n4,5,paid\n5,5,paid\n", "--update-columns=state")
    assert (report["updated"], report["inserted"]) == (2, 1)
    expected = [
        (1, 1, "tea", "sent"),
        (1, 2, "milk", "sent"),
        (2, 1, "egg", "new"),
        (2, 1, "jam", "new"),
        (3, 2, "oil", "paid"),
        (4, 5, "oat", "paid"),
        (4, 5, "rye", "paid"),
        (5, 5, None, "paid"),
    ]
    assert rows_of_table() == expected
    weir("compact", "t", "--yes")
    assert rows_of_table() == expected


@pytest.mark.sampled(1)
@pytest.mark.usefixtures("inserted")
@pytest.mark.parametrize(
    ("where", "left"),
    [
        ("item IN ('tea', 'jam')", ["egg", "milk", "oat", "oil", "rye"]),
        ("id IN (1, 4)", ["egg", "jam", "oil"]),
    ],
)
def test_a_delete_by_condition_takes_just_the_copies_that_meet_it(where, left):
    for flags in (["--dry-run"], []):
        report = json.loads(weir("delete", "t", "--where", where, "--json", *flags))
        assert (report["deleted"], report["skipped"]) == (7 - len(left), 0)
    assert sorted(read("t")["item"].to_pylist()) == left
    assert read("t", "--where=id = 3")["state"].to_pylist() == ["paid"]
    faults = json.loads(run("check", "t", "--json").stdout)["faults"]
    assert {fault["kind"] for fault in faults} <= {"duplicate"}
