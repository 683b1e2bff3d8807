"""Statements and conditional writes, as the command's user meets them."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.accounts import timeline
from tests.support.command import read, run, weir, write
from tests.support.refusals import refusal, rows_of_table, write_text

CONFLICT = 3
START = "id,city,ts,fare\n1,Oslo,5,10\n2,Oslo,5,20\n3,Lima,5,30\n"
ON_KEY = "MERGE INTO t USING s ON t.id = s.id"


def execute(sql, *flags):
    report = json.loads(weir("query", sql, "--table=t=t", *flags, "--json"))
    return (
        report if "--profile" in flags else [report[n] for n in ("inserted", "updated", "deleted")]
    )


def source(text):
    Path("s.csv").write_text(text)
    return "--table=s=s.csv"


@pytest.fixture(params=["mor", "cow"])
def trips(request):
    flags = ["--key=id", "--partition-by=city", "--global-key", "--ordering-by=ts"]
    return write_text("upsert", START, *flags, f"--table-type={request.param}")


def test_every_clause_of_a_merge_is_one_commit(trips):
    sql = f"""{ON_KEY}
        WHEN MATCHED AND s.fare < 0 THEN DELETE
        WHEN MATCHED THEN UPDATE SET city = s.city, fare = t.fare + s.fare
        WHEN NOT MATCHED AND s.fare > 0 THEN INSERT *
        WHEN NOT MATCHED BY SOURCE AND t.city = 'Lima' THEN UPDATE SET fare = NULL"""
    given = source("id,city,ts,fare\n1,Bonn,0,1\n2,Oslo,0,-1\n4,Oslo,0,4\n5,Oslo,0,0\n")
    assert execute(sql, given) == [1, 2, 1]
    assert rows_of_table() == [(1, "Bonn", 5, 11), (3, "Lima", 5, None), (4, "Oslo", 0, 4)]
    assert len(timeline("t")) == 2


def test_updates_and_inserts_win_whatever_their_ordering_values(trips):
    assert execute("UPDATE t SET ts = 1, fare = 0 WHERE id = 1") == [0, 1, 0]
    write_text("upsert", "id,city,ts,_hoodie_is_deleted\n2,Oslo,99,true\n")
    assert execute("INSERT INTO t (id, city, ts) VALUES (2, 'Oslo', 1)") == [1, 0, 0]
    for _ in range(2):
        assert rows_of_table("id", "ts", "fare") == [(1, 1, 0), (2, 1, None), (3, 5, 30)]
        weir("compact", "t")


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        (f"{ON_KEY} WHEN MATCHED THEN UPDATE SET fare = s.fare", "more than one"),
        ("INSERT INTO t VALUES (1, 'Lima', 9, 9)", "the key '1'"),
        ("INSERT INTO t VALUES (8, 'Lima', 9, 9), (8, 'Oslo', 9, 9)", "the key '8'"),
        ("UPDATE t SET id = 2 WHERE id = 1", "the key '2'"),
        ("UPDATE t SET id = NULL", "every row needs a key"),
        ("UPDATE t SET ts = NULL", "ordering column ts"),
        ("UPDATE t SET faer = 1", "no column 'faer'"),
        ("UPDATE t SET fare = city", "cannot be read as int64"),
        ("UPDATE t SET fare = 1, fare = 2", "two values"),
        ("DELETE FROM t WHERE 'city' <> 'Oslo'", "compares no column"),
        ("DELETE FROM s", "can change only a table"),
        ("DELETE FROM t USING s WHERE t.id = s.id", "MERGE"),
        ("WITH a(x) AS (SELECT 1), b AS (SELECT 2) DELETE FROM t", "WITH cannot start"),
        ("DELETE FROM t WHERE id IN (SELECT id FROM s WHERE s.fare = t.fare)", "around it"),
        ("DELETE FROM t; DELETE FROM t", "character 16"),
    ],
)
def test_a_bad_statement_changes_nothing(sql, words):
    write_text(
        "upsert", START, "--key=id", "--partition-by=city", "--global-key", "--ordering-by=ts"
    )
    assert words in refusal("query", sql, "--table=t=t", source("id,fare\n1,1\n1,2\n"))


def test_each_inserted_value_is_converted_for_its_own_column():
    write_text("append", "n,s\n1,a\n")
    execute("TRUNCATE TABLE t")
    execute("INSERT INTO TABLE t VALUES (9007199254740993, '007'), (1e1, 7), (NULL, 1.50)")
    assert set(rows_of_table()) == {(9007199254740993, "007"), (10, "7"), (None, "1.50")}


def test_a_mistaken_on_fails_before_it_has_paired_all_rows():
    write("upsert", "t", pa.table({"id": range(100_000), "g": [0] * 100_000}), "--key=id")
    sql = "MERGE INTO t USING s ON t.g = s.g WHEN MATCHED THEN UPDATE SET g = 1"
    flags = ["--table=t=t", source("g\n" + "0\n" * 5000), "--memory=128M", "--spill-limit=200M"]
    assert "more than one source row" in refusal("query", sql, *flags)


def test_a_dry_run_counts_and_a_key_keeps_a_statement_from_running_twice(trips):
    sql = "UPDATE t SET fare = fare + 1 WHERE city = 'Oslo'"
    assert execute(sql, "--dry-run") == [0, 2, 0]
    for _ in range(2):
        execute(sql, "--idempotency-key=once")
    assert rows_of_table("fare") == [(11,), (21,), (30,)]


def test_a_source_may_be_standard_input_or_another_table(trips):
    weir("append", "gone", "-", stdin=b"id\n1\n1\n")
    assert execute("DELETE FROM t WHERE id IN (SELECT id FROM s)", "--table=s=gone") == [0, 0, 1]
    sql = f"{ON_KEY} WHEN MATCHED THEN DELETE"
    weir("query", sql, "--table=t=t", "--table=s=-", stdin=b'{"id": 2}\n')
    assert rows_of_table("id") == [(3,)]


def test_a_merge_on_the_key_reads_what_an_upsert_does():
    ids = range(200_000)
    rows = pa.table(
        {"id": ids, "part": [n // 10_000 for n in ids], "text": [str(n**3) for n in ids]}
    )
    write("upsert", "t", rows, "--key=id", "--partition-by=part")
    pq.write_table(rows.slice(5, 10), "s.parquet")
    sql = f"{ON_KEY} AND t.part = s.part WHEN MATCHED AND s.text >= t.text THEN UPDATE SET *"
    merge = execute(sql, "--table=s=s.parquet", "--profile")
    assert merge["updated"] == 10
    size = sum(path.stat().st_size for path in Path("t").glob("part=*/*.parquet"))
    assert sum(stage["bytes_read"] for stage in merge["profile"]) < size / 10


def test_an_overwrite_replaces_the_rows_that_meet_its_condition(trips):
    flags = ["--where", "city = 'Oslo'"]
    write_text("overwrite", "id,city,ts,fare\n2,Oslo,1,0\n4,Oslo,1,0\n", *flags)
    assert rows_of_table("id", "ts") == [(2, 1), (3, 5), (4, 1)]
    stray = "id,city,ts,fare\n5,Lima,1,0\n"
    assert "key '5' does not meet" in refusal("overwrite", "t", "-", *flags, stdin=stray)
    assert "does not meet" in refusal("overwrite", "new", "-", *flags, stdin=stray)
    assert not Path("new/.hoodie/hoodie.properties").exists()


@pytest.mark.parametrize(
    "command",
    [
        ("upsert", "t", "s.csv"),
        ("append", "t", "s.csv"),
        ("delete", "t", "--where=id = 1"),
        ("overwrite", "t", "s.csv", "--scope=table"),
        ("query", "UPDATE t SET fare = 0", "--table=t=t"),
    ],
)
def test_a_write_fails_if_the_table_has_moved_on(command):
    seen = write_text("upsert", START, "--key=id")["instant"]
    source("id,city,ts,fare\n9,Oslo,1,1\n")
    later = write_text("upsert", "id,city,ts,fare\n3,Lima,6,0\n")["instant"]
    before = read("t")
    done = run(*command, f"--if-unchanged-since={seen}")
    assert done.returncode == CONFLICT
    assert later in done.stderr.decode()
    assert read("t") == before
    weir("compact", "t")  # It changes no row.
    weir(*command, f"--if-unchanged-since={later}")
    assert read("t") != before
