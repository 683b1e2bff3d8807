"""A purge that exits with 0 leaves a deleted row and its key in no byte of any file."""

import shutil
from pathlib import Path

import pytest

from tests.support.change_stream import UNCHANGED, event
from tests.support.command import files_under, run, weir
from tests.support.mirror import apply, assert_refused, land, offer, values
from tests.support.traces import files_holding

LEDGERS = Path("t/.hoodie/weir/ingest/v1")
ROWS = [
    event("c", 1, {"id": "SECRET-1", "v": "SECRET value", "city": "Oslo"}),
    event("c", 1, {"id": "SECRET-2", "v": "SECRET value", "city": "Lima"}),
    event("c", 1, {"id": "stays", "v": "kept", "city": "Oslo"}),
]


def obstacles(table="t"):
    done = run("purge", table, "--yes")
    assert done.returncode in (1, 4), done.stderr
    return done.stderr.decode()


def assert_purged(table="t"):
    assert files_holding(table, "SECRET") != []
    weir("purge", table, "--yes")
    assert files_holding(table, "SECRET") == []


@pytest.mark.parametrize(
    "shape",
    [["--partition-by", "city"], ["--table-type", "cow"], ["--table-version", "6"]],
    ids=["partitions", "cow", "version 6"],
)
def test_deletes_are_remembered_without_their_keys(shape):
    apply(*ROWS, flags=shape)
    for lsn, key in [(5, "SECRET-1"), (6, "SECRET-2")]:
        apply(event("d", lsn, before={"id": key}))
        weir("purge", "t", "--yes") if lsn == 5 else assert_purged()
    apply(*(event("u", 3, row["after"] | {"v": "late"}) for row in ROWS))
    assert (values(), files_holding("t", "SECRET")) == ({"stays": "late"}, [])
    apply(event("c", 7, ROWS[0]["after"]))
    assert values() == {"stays": "late", "SECRET-1": "SECRET value"}
    assert b"no new rows" in weir("ingest", "t", "in")


def test_the_ledgers_of_archived_commits_go_too():
    quick = ["--set", "hoodie.keep.max.commits=4", "--set", "hoodie.keep.min.commits=3"]
    quick += ["--set", "hoodie.cleaner.commits.retained=1", "--table-type", "cow"]
    for n in range(9):
        land(f"Op,id,ts\nI,SECRET-{n},1\nD,SECRET-{n - 1},2\nI,stays,{n}\n", f"{n}.csv")
    land("Op,id,ts\nD,SECRET-8,2\n", "9.csv")
    shape = ["--key", "id", "--op-column", "Op", "--ordering-by", "ts"]
    weir("ingest", "t", "in", *shape, "--commit-every", "1B", *quick)
    assert files_under("t/.hoodie/timeline/history") != []
    assert_purged()


def test_what_is_remembered_of_kept_values_names_no_key_and_still_counts():
    apply(*ROWS)
    apply(*(event("u", 9, row["after"] | {"v": UNCHANGED}) for row in ROWS))
    weir("delete", "t", "--where", "id <> 'stays'")
    assert_purged()
    apply(event("u", 5, {"id": "stays", "v": "between"}))
    assert values() == {"stays": "between"}


def test_a_change_of_key_that_a_purge_has_split_is_a_bad_row():
    apply(*ROWS)
    apply(event("d", 5, before={"id": "SECRET-1"}))
    weir("purge", "t", "--yes")
    assert_refused(offer(event("c", 5, {"id": "new", "v": UNCHANGED})), "leaves out v")


def test_the_ledger_of_an_ingest_that_was_killed_goes():
    apply(ROWS[2])
    LEDGERS.mkdir(parents=True, exist_ok=True)
    (LEDGERS / "000000000002-0000000000000000.run").write_text("SECRET")
    assert_purged()
    apply(event("u", 2, {"id": "stays", "v": "goes on"}))
    assert values() == {"stays": "goes on"}


def test_a_savepoint_keeps_its_ledgers_and_is_named():
    apply(*ROWS[1:], flags=["--table-type", "cow"])
    apply(event("d", 5, before={"id": "SECRET-2"}))
    weir("savepoint", "create", "t")
    assert "the savepoint" in obstacles()
    weir("restore", "t", "--yes")
    apply(ROWS[1])
    assert values() == {"stays": "kept"}
    weir("savepoint", "drop", "t", weir("savepoint", "list", "t").split()[3].decode(), "--yes")
    assert_purged()


def start_view():
    weir("upsert", "t", "-", "--key", "id", stdin=b"id,v\n1,SECRET\n2,b\n")
    weir("view", "create", "v", "--table", "t=t", "--sql", "SELECT DISTINCT v FROM t")


def test_a_view_is_named_until_it_is_refreshed_and_purged_and_so_is_a_view_of_that():
    start_view()
    weir("view", "create", "w", "--table", "v=v", "--sql", "SELECT v FROM v")
    weir("delete", "t", "--where", "id = 1")
    assert f"the view at {Path('v').absolute()}" in obstacles()
    weir("view", "refresh", "v", "--rebuild", "always")
    assert "the view at" in obstacles()
    assert f"the view at {Path('w').absolute()}" in obstacles("v")
    assert "the view at" in obstacles()
    weir("view", "refresh", "w", "--rebuild", "always")
    assert_purged("w")
    weir("purge", "t", "--yes")
    assert files_holding(".", "SECRET") == []


def test_a_view_that_is_gone_is_no_obstacle():
    start_view()
    weir("delete", "t", "--where", "id = 1")
    assert "the view at" in obstacles()
    shutil.rmtree("v")
    weir("purge", "t", "--yes")


def test_a_hold_that_does_not_name_its_view_is_an_obstacle_until_the_next_refresh():
    start_view()
    (hold,) = Path("t/.hoodie/weir/holds/v1").iterdir()
    hold.write_text("20250101000000000")
    assert hold.name in obstacles()
    weir("view", "refresh", "v")
    weir("purge", "v", "--yes")
    weir("purge", "t", "--yes")


@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_a_folder_that_is_named_after_a_deleted_key_is_named(kind):
    shape = ["--key", "user,n", "--partition-by", "user", "--table-type", kind]
    weir("upsert", "t", "-", *shape, stdin=b"user,n\nann,1\nann,2\nbob,1\n")
    weir("delete", "t", "--where", "n = 2")
    weir("purge", "t", "--yes")
    weir("delete", "t", "--where", "user = 'bob'")
    assert "partition 'user=bob'" in obstacles()


def test_the_folder_of_a_day_tells_no_key():
    rows = b"u,at\nann,2024-01-01 10:00:00\nbo,2024-01-02 10:00:00\n"
    weir("upsert", "t", "-", "--key=u,at", "--partition-by=day(at)", stdin=rows)
    weir("delete", "t", "--where=u = 'ann'")
    weir("purge", "t", "--yes")
    assert not files_holding("t", "u:ann")


def test_statistics_that_the_metadata_table_no_longer_lists_go():
    weir("upsert", "t", "-", "--key", "id", stdin=b"id\n1\n")
    Path("t/.hoodie/metadata/column_stats").mkdir(parents=True)
    Path("t/.hoodie/metadata/column_stats/.col-stats-0000-0_1.log.1_0-0-0").write_text("SECRET")
    assert_purged()


@pytest.mark.parametrize("command", [["upsert"], ["ingest", "--op-column=_hoodie_is_deleted"]])
def test_an_ordering_column_that_is_part_of_the_key_is_not_remembered(command):
    shape = [command[0], "t", "-", *command[1:], "--key=n,id", "--ordering-by=id"]
    weir(*shape, stdin=b"n,id,_hoodie_is_deleted\n1,SECRET,false\n1,stays,false\n")
    weir(*shape, stdin=b"n,id,_hoodie_is_deleted\n1,SECRET,true\n")
    assert_purged()
