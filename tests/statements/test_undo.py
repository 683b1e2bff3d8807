"""`revert` and `restore --to`, against the snapshots that the table has had."""

import json
import random
from collections import Counter

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.statements.random_statements import KEYS, NAMES, Statements, random_rows
from tests.statements.shapes import SHAPES, VIEW, on_tables
from tests.support.accounts import assert_settled, seeded
from tests.support.command import SOAK, read, run, weir, write
from tests.support.refusals import refusal, rows_of_table, write_text
from tests.views.oracle import assert_same, create, refresh, rows_of

CONFLICT = 3


def undo(*arguments):
    return json.loads(weir(*arguments, "--yes", "--json"))


def snapshot(shape):
    """Each row by what identifies it. Where a row can move, that is its record key alone."""
    moves = shape in ("global", "keyless")
    return {
        (row["_hoodie_record_key"], "" if moves else row["_hoodie_partition_path"]): repr(
            [row[name] for name in NAMES]
        )
        for row in read("t", "--meta").to_pylist()
    }


def reverted(before, after, now):
    """None if there is a conflict."""
    changed = {key for key in before | after if before.get(key) != after.get(key)}
    if any(now.get(key) not in (before.get(key), after.get(key)) for key in changed):
        return None
    kept = {key: row for key, row in now.items() if key not in changed}
    return kept | {key: before[key] for key in changed & before.keys()}


def random_write(draw, shape, statements):
    """Returns its report. Ordering values go down as often as up, and deletes are remembered."""
    rows = random_rows(draw, draw.sample(range(KEYS // 2), draw.randint(1, 4)), nulls_in="ksmfdb")
    kind = draw.choice(["rows", "rows", "deletes", "statement", "statement", "overwrite"])
    if kind == "statement":
        pq.write_table(rows, "s.parquet")
        sql = statements.statement().sql
        done = run("query", sql, "--table=t=t", "--table=s=s.parquet", "--json")
        return json.loads(done.stdout) if done.returncode == 0 else {"instant": None}
    if kind == "overwrite" and shape != "global" and draw.random() < 0.3:
        return write("overwrite", "t", rows, "--scope=partitions")
    if shape == "keyless" and draw.random() < 0.5:
        sql = f"UPDATE t SET k = (k + 1) % 4, n = n + 1 WHERE id % 2 = {draw.randrange(2)}"
        return json.loads(weir("query", sql, "--table=t=t", "--json"))
    if shape == "keyless":
        return write("append", "t", rows)
    deletes = pa.array([kind == "deletes"] * rows.num_rows)
    return write("upsert", "t", rows.append_column("_hoodie_is_deleted", deletes))


def assert_changes_lead(since, before, after):
    changes = pa.ipc.open_stream(weir("changes", "t", f"--since={since}", "--format=arrow"))
    rows = Counter(before.values())
    for change in changes.read_all().to_pylist():
        leaves = change["_change"] in ("delete", "update_before")
        rows[repr([change[name] for name in NAMES])] += -1 if leaves else 1
    assert rows == Counter(after.values())


@on_tables(["partitioned", "global", "buckets", "keyless"])
def test_undoing_equals_the_model(shape, table_type):
    draw = random.Random(f"{seeded().random()} {shape} {table_type}")
    flags = [f"--table-type={table_type}", f"--table-version={draw.choice([6, 8, 9])}"]
    rows = random_rows(draw, range(0, KEYS, 2), nulls_in="ksmfdb")
    last = write("append", "t", rows, *SHAPES[shape][0], *flags)
    create("view", VIEW, {"t": "t"})
    statements, now, seen = Statements(draw), snapshot(shape), Counter()
    commits = [(last, {}, now)]
    for step in range(600 if SOAK else 60):
        kind = draw.choice(["write", "write", "write", "revert", "revert", "restore"])
        commit, before, after = draw.choice(commits[-8:] if draw.random() < 0.8 else commits)
        print(step, kind, commit["instant"])
        if kind == "write":
            report = random_write(draw, shape, statements)
        else:
            expected = after if kind == "restore" else reverted(before, after, now)
            target = f"--to={commit['completion_time']}" if kind == "restore" else commit["instant"]
            done = run(kind, "t", target, "--yes", "--json")
            assert done.returncode == (CONFLICT if expected is None else 0), done.stderr
            assert snapshot(shape) == (now if expected is None else expected)
            report = {"instant": None} if expected is None else json.loads(done.stdout)
            seen["conflict" if expected is None else kind] += expected != now
        if report["instant"]:
            commits.append((report, now, snapshot(shape)))
            assert_changes_lead(last["completion_time"], now, commits[-1][2])
            last, now = report, commits[-1][2]
        if step % 10 == 9:
            weir(draw.choice(["compact", "compact" if shape == "buckets" else "cluster"]), "t")
            assert not refresh("view")["rebuilt"]
            t = read("t")  # noqa: F841 (DuckDB finds it by name)
            assert_same(rows_of("view"), duckdb.sql(VIEW).to_arrow_table())
    assert all(seen[kind] for kind in ("conflict", "revert", "restore")), seen
    assert_settled("t")


def test_a_revert_beats_ordering_values_and_remembered_deletes():
    write_text("upsert", "id,ts\n1,5\n2,5\n", "--key=id", "--ordering-by=ts")
    bad = write_text("upsert", "id,ts,_hoodie_is_deleted\n1,99,false\n2,99,true\n3,99,false\n")
    write_text("upsert", "id,ts\n4,1\n")
    report = undo("revert", "t", bad["instant"])
    assert (report["inserted"], report["updated"], report["deleted"]) == (1, 1, 1)
    assert rows_of_table("id", "ts") == [(1, 5), (2, 5), (4, 1)]
    # The bad load's values hold no later row back.
    write_text("upsert", "id,ts\n1,6\n2,6\n3,6\n")
    assert rows_of_table("id", "ts") == [(1, 6), (2, 6), (3, 6), (4, 1)]


@pytest.mark.parametrize("key", ["id", "id,part"], ids=["of_any_partition", "of_one"])
def test_an_undone_delete_keeps_no_later_row_out(key):
    write_text(
        "upsert",
        "id,part,ts\n1,a,1\n2,a,1\n",
        "--key=id",
        "--partition-by=part",
        "--ordering-by=ts",
    )

    def delete(number, ts):
        row = {"id": number, "part": "a"}
        return write_text("delete", [{name: row[name] for name in key.split(",")} | {"ts": ts}])

    delete(2, 100)
    undo("revert", "t", delete(1, 100)["instant"])
    delete(1, 3)
    assert write_text("upsert", "id,part,ts\n1,a,2\n")["skipped"] == 1
    write_text("upsert", "id,part,ts\n1,a,4\n2,a,4\n")
    assert rows_of_table() == [(1, "a", 4)]


def test_an_added_column_is_no_obstacle_to_a_revert():
    write_text("upsert", [{"id": 1, "s": {"x": 1}}], "--key=id")
    bad = write_text("upsert", [{"id": 1, "s": {"x": 2}}])["instant"]
    added = undo("alter", "t", "--add=a decimal(9, 2), s.y int")["instant"]
    undo("revert", "t", bad)
    assert rows_of_table() == [(1, {"x": 1, "y": None}, None)]
    assert "weir alter" in refusal("revert", "t", added, "--yes")


def test_a_conflict_lists_the_rows():
    write_text("upsert", "id,city,v\n0,Oslo,0\n", "--key=id", "--partition-by=city", "--global-key")
    rows = [{"id": n, "city": "Oslo", "v": 1} for n in range(1, 31)]
    bad = write_text("upsert", rows)["instant"]
    write_text("upsert", [row | {"city": "Lima"} for row in rows[:25]])
    done = run("revert", "t", bad, "--yes")
    assert done.returncode == CONFLICT
    for words in ("changed 25 rows", "'1' in city=Oslo", "and 5 more", "weir restore"):
        assert words in done.stderr.decode()
    assert len(rows_of_table()) == 31


def test_undoing_asks_first_and_says_what_it_cannot_do():
    first = write_text("upsert", "id,v\n1,0\n", "--key=id")["instant"]
    second = write_text("upsert", "id,v\n1,1\n")["instant"]
    assert "--yes" in refusal("revert", "t", second)
    assert "--yes" in refusal("restore", "t", f"--to={first}")
    assert json.loads(weir("revert", "t", second, "--dry-run", "--json"))["updated"] == 1
    assert rows_of_table() == [(1, 1)]
    assert "weir timeline" in refusal("revert", "t", "20200101000000000", "--yes")
    assert "is later than 2020-01-01" in refusal("restore", "t", "--to=2020-01-01", "--yes")
    clustering = json.loads(weir("cluster", "t", "--sort-by=v", "--json"))["instant"]
    assert "has changed no row" in refusal("revert", "t", clustering, "--yes")


def test_a_restore_brings_back_columns():
    first = write_text("upsert", "id,v\n1,0\n2,0\n", "--key=id")["instant"]
    wide = write_text("upsert", "id,v,extra\n1,1,x\n")["instant"]
    dropped = undo("alter", "t", "--drop=v")["instant"]
    undo("revert", "t", dropped)
    assert rows_of_table() == [(1, 1, "x"), (2, 0, None)]
    assert "columns have changed" in refusal("revert", "t", wide, "--yes")
    write_text("upsert", "id,v,extra\n3,3,y\n")
    create("view", "SELECT extra FROM t", {"t": "t"})
    question = refusal("restore", "t", f"--to={first}")
    for words in ("2 inserted, 3 deleted", "column extra dropped", "a view that uses extra"):
        assert words in question
    undo("restore", "t", f"--to={first}")
    assert read("t").sort_by("id").to_pydict() == {"id": [1, 2], "v": [0, 0]}
    assert_settled("t")
