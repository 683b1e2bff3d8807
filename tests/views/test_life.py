"""A view's life: its state, its sources' services, rivals, and the command."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.command import WEIR, files_under, read, run, weir, write
from tests.views.oracle import (
    as_tuples,
    ask_duckdb,
    assert_same,
    create,
    drive,
    query,
    refresh,
    rows_of,
)

SQL = "SELECT g, count(*) AS n, max(x) AS x FROM t GROUP BY g"
STATE = Path("v/.hoodie/weir/view/v1")
FORGETFUL = ["--table-type=cow", "--set=hoodie.cleaner.commits.retained=1"]
FORGETFUL += ["--set=hoodie.keep.min.commits=2", "--set=hoodie.keep.max.commits=3"]


def put(x, *flags, table="t", ids=range(6)):
    rows = pa.table({"id": list(ids), "g": [n % 3 or None for n in ids], "x": [x + n for n in ids]})
    return write("upsert", table, rows, "--key=id", *flags)


def check(view="v", table="t", sql=SQL):
    assert_same(rows_of(view), ask_duckdb(sql, {"t": read(table)}))


def start(*flags):
    put(0, *flags)
    return create("v", SQL, {"t": "t", "unused": "nowhere"})


def assert_rebuilds(words, is_foreseen=True):
    before = files_under("v")
    refusal = run("view", "refresh", "v", "--rebuild=never")
    assert (refusal.returncode, words in refusal.stderr.decode()) == (1, True), refusal.stderr
    assert files_under("v") == before
    if is_foreseen:
        assert words in json.loads(weir("view", "show", "v", "--json"))["problem"]
    done = run("view", "refresh", "v")
    assert (done.stdout.startswith(b"Rebuilt"), words in done.stderr.decode()) == (True, True)
    check()
    put(77)
    refresh("v", "--rebuild=never")
    check()


def test_create_show_refresh_and_drop():
    assert start()["inserted"] == 3
    assert refresh("v")["instant"] is None
    put(10, ids=[1])
    shown = json.loads(weir("view", "show", "v", "--json"))
    assert (shown["sql"], shown["problem"]) == (SQL, None)
    assert [(each["name"], each["commits_behind"]) for each in shown["sources"]] == [("t", 1)]
    os.chdir("t")  # The view knows where its table is.
    report = refresh("../v")
    os.chdir("..")
    assert (report["inserted"], report["deleted"], report["source_rows"]) == (1, 1, 2)
    assert not report["rebuilt"]
    check()
    assert refresh("v", "--rebuild=always")["rebuilt"]
    check()
    assert run("view", "drop", "v").returncode == 2
    assert run("view", "drop", "t", "--yes").returncode == 2
    weir("view", "drop", "v", "--yes")
    assert not Path("v").exists()
    assert (files_under("t/.hoodie/weir/holds"), read("t").num_rows) == ([], 6)


@pytest.mark.parametrize("flags", [[], ["--partition-by=g"]])
def test_a_drop_leaves_what_is_not_the_views(flags):
    put(0)
    Path("v/.git").mkdir(parents=True)
    Path("v/.git/HEAD").write_text("main")
    create("v", SQL, {"t": "t"}, *flags)
    put(0, table="v/other")
    Path("v/notes.parquet").write_text("mine")
    weir("view", "drop", "v", "--yes")
    assert sorted(os.listdir("v")) == [".git", "notes.parquet", "other"]
    assert (Path("v/.git/HEAD").read_text(), read("v/other").num_rows) == ("main", 6)


@pytest.mark.slow
def test_a_drop_that_is_cut_short_brings_no_rows_back():
    put(0)
    sql = "SELECT g, x FROM t WHERE x = 1"
    for call in itertools.count():
        create("v", "SELECT g, x FROM t", {"t": "t"}, "--partition-by=g")
        if drive(may_crash=True, crash_at=call, view="v", drop=True) is not None:
            break
        again = run("view", "create", "v", "--sql", sql, "--table=t=t", "--partition-by=g")
        if again.returncode == 0:
            check(sql=sql)
        else:
            assert b"drop" in again.stderr
        weir("view", "drop", "v", "--yes")
    assert (call > 5, Path("v").exists()) == (True, False)


def test_a_copy_of_a_view_has_its_own_hold():
    start()
    shutil.copytree("v", "copy")
    refresh("copy")
    weir("view", "drop", "copy", "--yes")
    assert len(files_under("t/.hoodie/weir/holds")) == 1


def test_a_purge_says_when_the_state_may_hold_deleted_values():
    def is_stored():
        return any(b"SECRET" in file.read_bytes() for file in STATE.iterdir())

    texts = ["SECRET", *(f"{n * n:040}" for n in range(9000))]
    write("upsert", "t", pa.table({"id": range(len(texts)), "s": texts}), "--key=id")
    create("v", "SELECT count(DISTINCT s) AS n FROM t", {"t": "t"})
    weir("savepoint", "create", "v")
    weir("delete", "t", "--where=id = 0")
    refresh("v")
    assert (b"--rebuild always" in run("purge", "v", "--yes").stderr, is_stored()) == (True, True)
    weir("restore", "v", "--yes")
    refresh("v", "--rebuild=always")
    assert b"--rebuild always" not in run("purge", "v", "--yes").stderr
    assert not is_stored()


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        (
            "SELECT g, count(*) FROM t GROUP BY g",
            "character 11, 'count(*) FROM t GROUP BY g': a view's column cannot be named",
        ),
        ("SELECT g, x AS G FROM t", "two columns are named"),
        ("SELECT g FROM t ORDER BY g", "character 17"),
        ("SELECT 1 / x AS y FROM t", "divides by zero"),
    ],
)
def test_a_view_that_cannot_be_made_leaves_nothing(sql, words):
    put(0)
    before = files_under(".")
    done = run("view", "create", "v", "--sql", sql, "--table=t=t")
    assert (done.returncode, words in done.stderr.decode(), files_under(".")) == (2, True, before)


def test_a_view_is_no_table_to_write_to_and_a_table_no_view():
    start()
    for command, words in [
        (["delete", "v", "--where=TRUE"], b"is a view"),
        (["view", "refresh", "t"], b"is a table, not a view"),
        (["view", "create", "t", "--sql", SQL, "--table=t=t"], b"is a table, not a view"),
        (["view", "create", "v", "--sql", SQL, "--table=t=t"], b"already"),
        (["view", "refresh", "missing"], b"there is no view"),
    ]:
        done = run(*command)
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    check()


def test_an_empty_view_and_a_view_on_a_view():
    put(0)
    assert (
        create("v", "SELECT g FROM t WHERE x > 50", {"t": "t"}, "--partition-by=g")["inserted"] == 0
    )
    create("w", "SELECT count(*) AS n FROM (SELECT * FROM v) WHERE g IS NOT NULL", {"v": "v"})
    assert as_tuples(rows_of("w")) == [(0,)]
    for x, count in ((100, 4), (48, 2), (0, 0)):
        put(x)
        for view in "vw":
            refresh(view, "--rebuild=never")
        assert as_tuples(rows_of("w")) == [(count,)]
    assert query("SELECT * FROM v", {"v": "v"}).column_names == ["g"]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("damage", ["missing", "cut short", "damaged"])
def test_lost_or_damaged_state_leads_to_a_rebuild(damage):
    start()
    put(10)
    (file,) = STATE.iterdir()
    content = file.read_bytes()
    if damage == "missing":
        shutil.rmtree(STATE)
    else:
        file.write_bytes(
            content[:-1] if damage == "cut short" else bytes([content[0] ^ 1]) + content[1:]
        )
    assert_rebuilds(damage, is_foreseen=damage != "damaged")


def test_the_cleaner_keeps_what_a_view_needs_up_to_an_age():
    start(*FORGETFUL)
    for x in range(6):
        put(x)
    assert not refresh("v", "--rebuild=never")["rebuilt"]
    check()
    put(9)
    assert len(list(Path("t").glob("*.parquet"))) <= 3
    (hold,) = Path("t/.hoodie/weir/holds/v1").iterdir()
    os.utime(hold, (0, time.time() - 73 * 3600))
    for x in range(6):
        put(x)
    assert_rebuilds("clean")


def test_a_position_that_has_been_archived_still_counts():
    start("--set=hoodie.compact.inline=false", *FORGETFUL[2:], "--set=hoodie.clean.automatic=false")
    for x in range(8):
        put(x)
        if x % 4 == 3:
            refresh("v", "--rebuild=never")
    assert len(json.loads(weir("timeline", "t", "--json"))) < 5
    check()


@pytest.mark.sampled(1)
@pytest.mark.parametrize("event", ["restore", "purge", "replace", "widen"])
def test_a_source_that_loses_its_past_leads_to_a_rebuild(event):
    start()
    weir("savepoint", "create", "t") if event == "restore" else None
    put(10)
    refresh("v")
    if event == "restore":
        weir("restore", "t", "--yes")
    elif event == "purge":
        put(20)
        assert b"the view at" in run("purge", "t", "--yes").stderr
    elif event == "replace":
        shutil.rmtree("t")
        put(5, ids=[1, 2])
    else:
        write("upsert", "t", pa.table({"id": [1], "g": [1], "x": [0.5]}))
    assert_rebuilds(
        {"restore": "restored", "purge": "clean", "replace": "replaced", "widen": "columns"}[event]
    )


@pytest.mark.parametrize(
    ("sql", "more"),
    [
        ("SELECT id FROM t WHERE f <= 0.1", {"f": [0.123456789012]}),
        ("SELECT id, f AS y FROM t WHERE y > 0", {"f": pa.array([1], pa.float32()), "y": [-1]}),
    ],
    ids=["widened", "shadowed"],
)
def test_a_condition_that_changes_its_meaning_leads_to_a_rebuild(sql, more):
    write("upsert", "t", pa.table({"id": [1], "f": pa.array([0.1], pa.float32())}), "--key=id")
    assert create("v", sql, {"t": "t"})["inserted"] == 1
    write("upsert", "t", pa.table({"id": [2], **more}))
    assert "columns" in refresh("v")["reason"]
    assert rows_of("v").num_rows == 0


@pytest.mark.parametrize("columns", [{"x": ["a"], "g": [1]}, {"x": [1]}], ids=["retyped", "gone"])
def test_a_column_that_its_table_cannot_follow_has_a_remedy(columns):
    put(0)
    create("v", "SELECT * FROM t", {"t": "t"})
    shutil.rmtree("t")
    write("upsert", "t", pa.table({"id": [1], **columns}), "--key=id")
    done = run("view", "refresh", "v")
    assert (done.returncode, b"drop the view, and create it again" in done.stderr) == (2, True)
    assert rows_of("v").num_rows == 6


def test_a_wrong_option_is_no_reason_to_rebuild():
    start()
    put(10)
    done = run("view", "refresh", "v", "--set=hoodie.datasource.write.table.type=COPY_ON_WRITE")
    assert (done.returncode, b"rebuil" in done.stderr) == (2, False)


def test_what_does_not_concern_a_view_needs_no_rebuild():
    start("--set=hoodie.parquet.small.file.limit=0")
    weir("savepoint", "create", "t")
    put(10)
    weir("restore", "t", "--yes")
    write("upsert", "t", pa.table({"id": [7], "g": [1], "x": [3], "_change": ["new"]}))
    for service in ("compact", "cluster"):
        weir(service, "t")
        refresh("v", "--rebuild=never")
        check()


def test_a_bad_row_that_has_been_corrected_does_not_stop_a_view():
    put(1)
    create("v", "SELECT sum(60 / x) AS y FROM t", {"t": "t"})
    put(0, ids=[0])
    assert run("view", "refresh", "v").returncode == 2
    weir("compact", "t")  # So that the row is not just seen to come and go.
    put(2, ids=[0])
    assert "divides by zero" in refresh("v")["reason"]
    check(sql="SELECT sum(60 / x) AS y FROM t")


@pytest.mark.slow
def test_state_and_history_stay_small():
    put(0)
    create(
        "v",
        SQL,
        {"t": "t"},
        "--set=hoodie.keep.min.commits=2",
        "--set=hoodie.keep.max.commits=3",
        "--set=hoodie.cleaner.commits.retained=1",
    )
    for x in range(14):
        put(x)
        refresh("v", "--rebuild=never")
    check()
    assert len(list(STATE.iterdir())) <= 3
    assert json.loads(weir("check", "v", "--json"))["faults"] == []


@pytest.mark.slow
def test_rival_refreshes_and_a_follower_repeat_nothing():
    start()
    follow = [WEIR, "view", "refresh", "v", "--rebuild=never", "--follow", "--every=10ms", "-q"]
    followers = [subprocess.Popen(follow, stderr=subprocess.PIPE) for _ in range(3)]
    try:
        for x in range(12):
            put(x, ids=range(x % 4, 6 + x))
        deadline = time.monotonic() + 60
        while json.loads(weir("view", "show", "v", "--json"))["sources"][0]["commits_behind"] != 0:
            assert time.monotonic() < deadline
    finally:
        for follower in followers:
            follower.send_signal(signal.SIGTERM)
    assert [(each.communicate()[1], each.returncode) for each in followers] == [(b"", 0)] * 3
    check()
    weir("delete", "t", "--where=TRUE")
    refresh("v", "--rebuild=never")
    assert rows_of("v").num_rows == 0


@pytest.mark.parametrize("version", [6, 8])
def test_a_view_and_its_state_are_on_s3(s3, tmp_path, version):
    table, view = f"s3://lake/views{version}/v_source", f"s3://lake/views{version}/v"
    put(0, f"--table-version={version}", table=table)
    create(view, SQL, {"t": table})
    put(10, table=table, ids=range(4, 9))
    assert refresh(view, "--rebuild=never")["source_rows"] == 7
    check(view, table)
    assert files_under(tmp_path) == []
    weir("view", "drop", view, "--yes")
    assert run("read", view).returncode == 2
    assert read(table).num_rows == 9
