"""Tables without a key."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.accounts import assert_settled
from tests.support.command import read, weir
from tests.support.refusals import refusal, rows_of_table, write_text
from tests.support.traces import files_holding

EVENTS = (
    "user,at\nannabel,2024-01-01 10:00:00\nannabel,2024-01-01 10:00:00\nbob,2024-01-02 10:00:00\n"
)


@pytest.mark.parametrize("table_type", ["mor", "cow"])
def test_every_row_is_kept_until_it_is_deleted_and_purged(table_type):
    first = write_text("append", EVENTS, "--partition-by=day(at)", f"--table-type={table_type}")
    assert "has no key" in first["notes"][0]
    write_text("append", EVENTS)
    assert rows_of_table("user") == [("annabel",)] * 4 + [("bob",)] * 2
    weir("query", "UPDATE t SET user = 'eve' WHERE user = 'bob'", "--table=t=t")
    weir("cluster", "t", "--sort-by=user")
    assert json.loads(weir("delete", "t", "--where=user = 'annabel'", "--json"))["deleted"] == 4
    weir("purge", "t", "--yes")
    assert rows_of_table("user") == [("eve",)] * 2
    assert not files_holding("t", "annabel")
    assert_settled("t")


def test_rival_appends_keep_their_rows_apart():
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: write_text("append", EVENTS), range(18)))
    keys = read("t", "--meta")["_hoodie_record_key"].to_pylist()
    assert len(set(keys)) == len(keys) == 54
    assert_settled("t")


def test_an_ingest_appends():
    write_text("append", EVENTS)
    Path("in").mkdir()
    Path("in/1.csv").write_text(EVENTS)
    for _ in range(2):
        weir("ingest", "t", "in")
    assert len(rows_of_table()) == 6
    assert "has no key" in refusal("ingest", "t", "in", "--envelope=debezium")


def test_what_needs_a_key_is_refused():
    assert "weir append" in refusal("upsert", "t", "-", stdin=EVENTS)
    for flag in ("--ordering-by=at", "--buckets=2", "--global-key"):
        assert "give --key too" in refusal("append", "t", "-", flag, stdin=EVENTS)
    write_text("append", EVENTS)
    assert "MERGE" in refusal("upsert", "t", "-", stdin=EVENTS)
    assert "--where" in refusal("delete", "t", "-", stdin=EVENTS)
    assert "key" in refusal("append", "t", "-", "--key=user", stdin=EVENTS)
