"""A write to another engine's table asks for what is not recorded, if its result depends on it."""

import datetime
import os
import shutil

import pyarrow as pa
import pytest

from tests.interop.owned import ALONE, assert_refused
from tests.support.command import read, run, to_stream, weir, write

LOCAL = "--set=hoodie.index.type=SIMPLE"
LATER_WINS = "--set=hoodie.record.merge.mode=COMMIT_TIME_ORDERING"
GREATER_WINS = "--set=hoodie.record.merge.mode=EVENT_TIME_ORDERING"
SHAPE = ["--key=id", "--ordering-by=ts", "--partition-by=part", "--table-version=6"]


def rows(*triples):
    return pa.table(list(zip(*triples, strict=True)), names=["id", "ts", "part"])


def stored():
    return sorted(tuple(row.values()) for row in read("t").to_pylist())


def disown(table, *dropped):
    shutil.rmtree(table / ".hoodie/weir")
    path = table / ".hoodie/hoodie.properties"
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if not any(key in line for key in dropped)))


@pytest.fixture
def table(tmp_path):
    """As Hudi 0.15 leaves a copy-on-write table."""
    table = tmp_path / "t"
    write("upsert", table, rows((1, 5, "a"), (2, 5, "b")), *SHAPE, "--table-type=cow")
    disown(table, "payload.class")
    weir("config", table, "weir.other.writers=none")
    return table


def assert_asks(table, command, given, saying):
    name, *flags = command.split()
    assert_refused(table, name, table, "-", *flags, stdin=to_stream(given), saying=saying)


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    ("command", "given"),
    [
        ("upsert", [(1, 6, "b")]),
        ("upsert --dry-run", [(1, 6, "c")]),
        ("upsert --update-columns ts", [(1, 6, "c")]),
        ("upsert", [(3, 6, "a"), (3, 7, "c")]),
        ("append", [(3, 6, "a"), (3, 7, "b")]),
        ("append", [(1, 6, "b")]),
        ("delete", [(1, 6, "b")]),
        ("overwrite --scope partitions", [(1, 6, "b")]),
        ("overwrite --scope table", [(1, 6, "a"), (1, 6, "b")]),
    ],
)
def test_a_key_in_two_partitions_needs_the_index(table, command, given):
    assert_asks(table, command, rows(*given), "hoodie.index.type=SIMPLE")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (LOCAL, [(1, 5, "a"), (1, 6, "b"), (2, 5, "b"), (2, 6, "a")]),
        ("--global-key", [(1, 6, "b"), (2, 6, "a")]),
        ("--set=hoodie.index.type=GLOBAL_BLOOM", [(1, 6, "b"), (2, 6, "a")]),
    ],
)
def test_the_table_remembers_its_index(table, answer, expected):
    write("upsert", table, rows((1, 6, "b")), answer)
    write("upsert", table, rows((2, 6, "a")))
    assert stored() == expected


def test_what_is_the_same_either_way_is_not_asked_about(table):
    first = rows((1, 5, "a"), (3, 1, "a"), (3, 0, "a"), (3, 2, "a"), (4, 1, "c"))
    done = run("upsert", table, "-", "--quiet", stdin=to_stream(first))
    assert (done.returncode, done.stderr) == (0, b"")
    write("delete", table, pa.table({"id": [2, 9]}))
    write("delete", table, rows((8, 1, "a"), (8, 1, "b")))
    write("upsert", table, rows((2, 9, "a")))
    weir("delete", table, "--where", "id = 2")
    write("overwrite", table, rows((1, 1, "c"), (4, 0, "a")), "--scope=partitions")
    assert stored() == [(1, 1, "c"), (4, 0, "a")]


def test_an_index_that_is_not_global_does_not_suit_a_global_key(tmp_path):
    write("upsert", "t", rows((1, 5, "a")), *SHAPE, "--global-key")
    assert_asks(tmp_path / "t", f"upsert {LOCAL}", rows((1, 6, "b")), "global key is on")


def test_an_empty_table_needs_its_index(tmp_path):
    (tmp_path / "t/.hoodie").mkdir(parents=True)
    (tmp_path / "t/.hoodie/hoodie.properties").write_text(
        "hoodie.table.name=t\nhoodie.table.version=8\nhoodie.table.recordkey.fields=id\n"
        "hoodie.table.timeline.timezone=UTC\n"
    )
    weir("config", "t", "weir.other.writers=none")
    assert_asks(tmp_path / "t", "upsert", rows((1, 5, "a")), "--buckets N")
    write("upsert", "t", rows((1, 5, "a")), LOCAL)
    assert stored() == [(1, 5, "a")]


@pytest.mark.parametrize(
    ("command", "given"),
    [
        ("upsert", [(1, 4, "a")]),
        ("delete", [(1, 4, "a")]),
        ("upsert", [(3, 9, "a"), (3, 8, "a")]),
        ("overwrite --scope table", [(3, 9, "a"), (3, 8, "a")]),
    ],
)
def test_an_older_row_needs_the_merge_rule(table, command, given):
    assert_asks(table, command, rows(*given), "COMMIT_TIME_ORDERING")


def test_an_older_row_that_moves_needs_the_merge_rule(table):
    weir("config", table, "hoodie.index.type=GLOBAL_SIMPLE")
    assert_asks(table, "upsert", rows((1, 4, "b")), "older than the stored one")


def test_changes_that_come_out_of_order_need_the_merge_rule(table):
    changes = b"op,id,ts,part\nU,1,9,a\nU,1,8,a\n"
    done = run("ingest", table, "-", "--op-column=op", "--global-key", stdin=changes)
    assert (done.returncode, b"COMMIT_TIME_ORDERING" in done.stderr) == (2, True)
    assert stored() == [(1, 5, "a"), (2, 5, "b")]


@pytest.mark.parametrize(("answer", "ts"), [(LATER_WINS, 4), (GREATER_WINS, 5)])
def test_the_table_remembers_its_merge_rule(table, answer, ts):
    write("upsert", table, rows((1, 4, "a")), answer)
    write("upsert", table, rows((2, 4, "b")))
    assert stored() == [(1, ts, "a"), (2, ts, "b")]


def test_the_first_question_offers_to_settle_all(tmp_path):
    write("upsert", "t", rows((1, 5, "a")), *SHAPE, "--table-type=cow")
    disown(tmp_path / "t", "payload.class", "timezone")
    late_and_moved = rows((1, 4, "a"), (1, 6, "b"))
    asked = run("upsert", "t", "-", stdin=to_stream(late_and_moved)).stderr.decode()
    answers = [LOCAL, LATER_WINS, "--set=weir.spark.timezone=UTC"]
    for answer in answers:
        assert answer.removeprefix("--set=").removesuffix("UTC") in asked
    write("upsert", "t", late_and_moved, "--other-writers=none", *answers)
    assert stored() == [(1, 4, "a"), (1, 6, "b")]


def table_last_written(table, local_time):
    """It has one commit, of no rows, which was made at that moment and in that zone."""
    (table / ".hoodie").mkdir(parents=True)
    (table / ".hoodie/hoodie.properties").write_text(
        "hoodie.table.name=t\nhoodie.table.version=6\nhoodie.table.recordkey.fields=id\n"
    )
    for state in ("commit.requested", "inflight", "commit"):
        path = table / f".hoodie/{local_time:%Y%m%d%H%M%S}000.{state}"
        path.write_text("{}" if state == "commit" else "")
        os.utime(path, (local_time.timestamp(),) * 2)


def test_a_zone_that_nothing_shows_is_asked_for(tmp_path):
    table = tmp_path / "t"
    write("upsert", table, rows((1, 5, "a")), *SHAPE)
    disown(table, "timezone")
    for path in (table / ".hoodie").iterdir():
        os.utime(path, (0, 0))
    assert_refused(table, "compact", table, "--other-writers=none", saying="weir.spark.timezone")
    write("upsert", table, rows((1, 6, "a")), *ALONE)
    write("upsert", table, rows((1, 7, "a")))
    assert stored() == [(1, 7, "a")]


@pytest.mark.parametrize(("hours", "is_asked"), [(4.5, True), (9, False), (0, False)])
def test_a_zone_is_asked_for_once_its_clocks_may_have_gone_back(tmp_path, hours, is_asked):
    """Tehran had +4:30 in July 2021, and has kept +3:30 since 2022. No zone has left +9."""
    offset = datetime.timezone(datetime.timedelta(hours=hours))
    table_last_written(tmp_path / "t", datetime.datetime(2021, 7, 1, tzinfo=offset))
    done = run("compact", "t", "--other-writers=none", env=os.environ | {"TZ": "UTC"})
    assert (done.returncode, b"weir.spark.timezone" in done.stderr) == (2 * is_asked, is_asked)


def test_a_clean_does_not_guess_how_much_history_the_owner_keeps(table):
    first = write("upsert", table, rows((1, 6, "a")))["instant"]
    for ts in range(7, 19):
        write("upsert", table, rows((1, ts, "a")))
    assert_refused(table, "clean", table, saying="--retain")
    assert_refused(table, "clean", table, "--retain=10", saying="--yes")
    assert read(table, "--as-of", first, "--where", "id = 1")["ts"].to_pylist() == [6]
    weir("config", table, "hoodie.cleaner.commits.retained=10")
    weir("clean", table)
    assert run("read", table, "--as-of", first).returncode != 0
