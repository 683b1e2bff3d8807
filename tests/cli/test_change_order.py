"""Changes end in the order of their source, also where its log positions do not show that."""

import itertools
import json
import random
from pathlib import Path

import pytest

from tests.support.change_stream import UNCHANGED, binlog_event, event, sqlserver_event
from tests.support.command import run, weir
from tests.support.mirror import DEBEZIUM, apply, assert_refused, land, offer, values

COMMITS = pytest.mark.parametrize("commit_every", ["1G", "1B"], ids=["together", "apart"])
KINDS = pytest.mark.parametrize("kind", ["mor", "cow"])


def ingest_each(events, commit_every, *flags):
    for one in events:
        land(json.dumps(one))
    weir("ingest", "t", "in", *DEBEZIUM, "--commit-every", commit_every, *flags)


def compressed_transaction(sent):
    """Three inserts, an update and a delete. `row` starts again with each statement."""
    changes = [("c", 1, "new", 0), ("c", 2, "new", 1), ("c", 3, "new", 2)]
    changes += [("u", 2, "paid", 0), ("d", 3, None, 0)]
    return [
        binlog_event(op, key, v, row=row, sent=sent(n))
        for n, (op, key, v, row) in enumerate(changes)
    ]


@COMMITS
@pytest.mark.parametrize("sent", [lambda n: None, lambda n: 7], ids=["no time", "one time"])
def test_a_compressed_transaction_goes_by_arrival(sent, commit_every):
    ingest_each(compressed_transaction(sent), commit_every)
    assert values() == {1: "new", 2: "paid"}


@KINDS
@COMMITS
def test_a_compressed_transaction_may_come_twice_and_in_any_order(kind, commit_every):
    print("seed", 1)
    events = compressed_transaction(lambda n: 1000 + n)
    ingest_each(random.Random(1).sample(events, 5) + events[:3], commit_every, "--table-type", kind)
    assert values() == {1: "new", 2: "paid"}


@COMMITS
def test_a_row_of_mysql_takes_its_unchanged_value_to_its_new_key(commit_every):
    events = [binlog_event("c", 1, "blob", sent=1), binlog_event("d", 1, pos=200, sent=2)]
    ingest_each([*events, binlog_event("c", 2, UNCHANGED, pos=200, sent=3)], commit_every)
    assert values() == {2: "blob"}


def test_changes_of_key_that_share_a_place_do_not_swap_values():
    apply(binlog_event("c", 1, "one"), binlog_event("c", 2, "two"))
    moves = []
    for key in (1, 2):
        moves += [binlog_event("d", key, pos=200), binlog_event("c", key + 10, UNCHANGED, pos=200)]
    assert_refused(offer(*moves), "line 2", "leaves out v")


@COMMITS
def test_sql_server_s_change_lsn_is_no_order(commit_every):
    events = [sqlserver_event("c", key, "old") for key in (1, 2)]
    events += [sqlserver_event("d", 1, commit=2, change=9)]
    events += [sqlserver_event("c", 1, "new", commit=2, change=3)]
    events += [sqlserver_event("u", 2, "brief", commit=2, change=8)]
    events += [sqlserver_event("d", 2, commit=2, change=4)]
    ingest_each(events, commit_every)
    assert values() == {1: "new"}


@KINDS
@COMMITS
@pytest.mark.parametrize("times", [(None, None, None), (1, 2, 3)], ids=["copied", "sent again"])
def test_a_repeated_delete_leaves_the_insert_that_shares_its_position(times, commit_every, kind):
    events = [
        sqlserver_event(op, 1, "new", commit=2, sent=sent)
        for op, sent in zip("dcd", times, strict=True)
    ]
    ingest_each([sqlserver_event("c", 1, "old"), *events], commit_every, "--table-type", kind)
    assert values() == {1: "new"}


HOUR = 3_600_000
LOGS = {
    "mysql": lambda key, place, ms: binlog_event("u", key, ms, file=place, ts_ms=ms),
    "sqlserver": lambda key, place, ms: sqlserver_event("u", key, ms, commit=place, ts_ms=ms),
    "postgres": lambda key, place, ms: event(
        "u", place + 1, {"id": key, "v": ms}, sequence=f'["{place}","{place + 1}"]', ts_ms=ms
    ),
}


@pytest.mark.parametrize("log", LOGS)
def test_a_log_that_starts_anew_stops_the_ingest(log):
    change = LOGS[log]
    apply(change(1, 70, HOUR))
    apply(change(1, 60, HOUR - 1), change(2, 60, HOUR + 1))
    assert_refused(offer(change(3, 1, 2 * HOUR)), "started anew", "--merge-tables")
    weir("ingest", "t", "in", "--merge-tables")
    apply(change(3, 2, 3 * HOUR))
    assert values() == {1: HOUR, 2: HOUR + 1, 3: 3 * HOUR}


DMS = ["--key", "id", "--op-column", "Op"]
# DMS copied the rows at 10:05. It wrote the changes that were made meanwhile afterwards.
DMS_FILES = {
    "LOAD00000001.csv": "id,ts,city,v\n"
    + "".join(f"{n},2025-01-01 10:05:00,Oslo,loaded\n" for n in (1, 2, 3, 4)),
    "20250101-100600000.csv": "Op,id,ts,city,v\nU,1,2025-01-01 10:01:00,Oslo,first\n"
    "U,2,2025-01-01 10:01:00,Lima,moved\nU,3,2025-01-01 10:01:00,Oslo,brief\n"
    "I,5,2025-01-01 10:01:00,Oslo,first\n",
    "20250101-100700000.csv": "Op,id,ts,city,v\nU,1,2025-01-01 10:02:00,Oslo,second\n"
    "D,3,2025-01-01 10:02:00,,\nU,5,2025-01-01 10:02:00,Oslo,second\n",
}
DMS_ROWS = {1: "second", 2: "moved", 4: "loaded", 5: "second"}


@pytest.mark.sampled(2)
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
@pytest.mark.parametrize(
    "shape",
    [["--partition-by", "city"], ["--table-type", "cow"], ["--buckets", "2"]],
    ids=["partitions", "cow", "buckets"],
)
def test_a_change_beats_the_full_load_whenever_it_comes(shape, order):
    for name in (list(DMS_FILES)[n] for n in order):
        weir("ingest", "t", land(DMS_FILES[name], name), *DMS, "--ordering-by", "ts", *shape)
    assert values() == DMS_ROWS
    weir("compact", "t")
    assert (values(), str(values("ts")[4])[:19]) == (DMS_ROWS, "2025-01-01 10:05:00")


def test_a_change_beats_the_full_load_of_its_own_commit_and_after_a_purge():
    load, first, second = DMS_FILES
    land(DMS_FILES[load], load)
    weir("ingest", "t", land(DMS_FILES[second], second), *DMS, "--ordering-by", "ts")
    weir("purge", "t", "--yes")
    weir("ingest", "t", land(DMS_FILES[first], first))
    assert values() == DMS_ROWS


def test_a_late_full_load_undoes_no_change_without_an_ordering_column():
    load, *changes = DMS_FILES
    for name in [*changes, load]:
        weir("ingest", "t", land(DMS_FILES[name], name), *DMS)
    assert values() == DMS_ROWS


@pytest.mark.parametrize(
    "load", ["LOAD_1_00000001.csv", "SEGMENT2_LOAD0000000A.csv", "p7/LOAD00000001.csv"]
)
def test_files_go_in_the_order_that_dms_wrote_them(load):
    land("id,v\n1,loaded\n2,loaded\n", load)
    land("Op,id,v\nU,1,january\nU,2,january\n", "31/01/2025/20250131-235900000.csv")
    land("Op,id,v\nU,1,february\n", "01/02/2025/20250201-000100000.csv")
    weir("ingest", "t", "in", *DMS)
    assert values() == {1: "february", 2: "january"}


def test_a_late_file_of_changes_needs_an_ordering_column():
    weir("ingest", "t", land("Op,id,v\nU,1,new\n", "20250102-000000000.csv"), *DMS)
    done = run("ingest", "t", land("Op,id,v\nU,1,old\n", "20250101-000000000.csv"))
    assert_refused(done, "20250101-000000000.csv has come after", "--ordering-by")
    assert values() == {1: "new"}


def test_a_second_full_load_is_refused():
    land("id,v\n1,a\n2,b\n", "LOAD00000001.csv")
    weir("ingest", "t", land("Op,id,v\nU,1,A\n", "20250101-000000000.csv"), *DMS)
    assert_refused(run("ingest", "t", land("id,v\n1,B\n", "LOAD00000001.csv")), "loaded anew")


def test_the_old_rows_of_a_file_that_has_changed_replace_no_later_ones():
    land("id,v\n1,old\n", "a.csv")
    weir("ingest", "t", land("id,v\n1,new\n", "b.csv"), "--key", "id")
    weir("ingest", "t", land("id,v\n1,new\n2,more\n", "b.csv"))
    for changed in ("id,v\n1,old\n3,x\n", "id,v\n1,odd\n"):
        assert_refused(run("ingest", "t", land(changed, "a.csv")), "a.csv has changed")
    Path("in/a.csv").unlink()
    weir("ingest", "t", land("id,v\n3,x\n", "c.csv"))
    assert values() == {1: "new", 2: "more", 3: "x"}


def test_a_new_column_in_place_of_the_op_column_is_refused_until_it_is_named():
    weir("ingest", "t", land("Op,id,v\nI,1,a\n", "a.csv"), *DMS)
    assert_refused(run("ingest", "t", land("id,v,action\n1,b,removed\n", "b.csv")), "action")
    weir("ingest", "t", "in", "--schema", "action string")
    assert values() == {1: "b"}
