"""A mirror stores no value that its source does not have."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.change_stream import UNCHANGED, event, with_schema
from tests.support.command import read, run, weir
from tests.support.mirror import DEBEZIUM, apply, assert_refused, land, offer, values

KNOWN = event("c", 1, {"id": 1, "v": "a"})


@pytest.mark.parametrize(
    "events",
    [
        [event("u", 5, {"id": 2, "v": UNCHANGED})],
        [event("c", 5, {"id": 2, "v": UNCHANGED})],
        [event("d", 4, before={"id": 1}), event("u", 5, {"id": 1, "v": UNCHANGED})],
    ],
    ids=["update", "change of key", "after a delete"],
)
def test_a_value_that_cannot_be_recovered_is_a_bad_row(events):
    apply(KNOWN)
    assert_refused(offer(*events), f"00001.jsonl, line {len(events)}", "leaves out v", "--bad-rows")
    assert values() == {1: "a"}


def test_such_a_row_makes_no_table():
    assert_refused(offer(KNOWN, event("u", 5, {"id": 2, "v": UNCHANGED})), "line 2")
    assert not Path("t/.hoodie/hoodie.properties").exists()


def test_such_rows_are_set_aside_once_each():
    bad = [event("u", lsn, {"id": 2, "v": UNCHANGED}) for lsn in (5, 6)]
    kept = event("u", 7, {"id": 1, "v": UNCHANGED, "n": 1})
    apply(KNOWN, event("t", 2), *bad, kept, flags=["--bad-rows", "bad"])
    set_aside = [
        json.loads(json.loads(line)["text"]) for line in Path("bad").read_text().splitlines()
    ]
    assert set_aside == [event("t", 2), *bad]
    assert (values(), values("n")) == ({1: "a"}, {1: 1})


def test_a_value_in_a_later_file_of_the_backlog_is_waited_for():
    land(json.dumps(event("u", 9, {"id": 1, "v": UNCHANGED})))
    for key in range(2, 6):
        land(json.dumps(event("c", key, {"id": key, "v": "x"})))
    assert "warning: in 1" not in apply(KNOWN, flags=["--commit-every", "1B"])
    assert (values()[1], len(values())) == ("a", 5)


NANOS = {"type": "int64", "name": "io.debezium.time.NanoTimestamp", "field": "at"}
ZONED = {"type": "string", "name": "io.debezium.time.ZonedTimestamp", "field": "zoned"}
SEVEN_DIGITS = {"id": 1, "at": 1_000_123_456_700, "zoned": "1970-01-01T02:00:00.9999999+02:00"}


def test_seven_digit_times_are_cut_to_microseconds():
    apply(with_schema(event("c", 1, SEVEN_DIGITS), NANOS, ZONED))
    apply(event("c", 2, SEVEN_DIGITS | {"id": 2, "at": -100}))
    assert values("at") == {
        1: datetime(1970, 1, 1, 0, 16, 40, 123456, UTC),
        2: datetime(1969, 12, 31, 23, 59, 59, 999999, UTC),
    }
    assert set(values("zoned").values()) == {datetime(1970, 1, 1, 0, 0, 0, 999999, UTC)}


def test_a_string_keeps_the_seventh_digit_and_a_key_never_loses_it():
    one = with_schema(event("c", 1, SEVEN_DIGITS), NANOS, ZONED)
    apply(one, flags=["--schema", "at string"])
    assert values("at") == {1: "1970-01-01T00:16:40.123456700Z"}
    assert_refused(run("ingest", "u", "in", *DEBEZIUM[:2], "--key", "at"), "column at")


def test_a_new_column_with_a_default_stops_the_ingest_until_it_is_named():
    visits = {"type": "int32", "field": "visits", "optional": True, "default": 7}
    apply(with_schema(event("c", 1, {"id": 1})))
    assert_refused(offer(with_schema(event("c", 2, {"id": 2, "visits": 7}), visits)), "--schema")
    weir("ingest", "t", "in", "--schema", "visits int")
    apply(with_schema(event("r", 3, {"id": 1, "visits": 7}), visits))
    assert values("visits") == {1: 7, 2: 7}


def test_a_key_that_an_update_could_change_unseen_is_refused():
    def change(op, lsn, email, before=None):
        field = {"type": "string", "field": "email", "optional": True}
        return json.dumps(with_schema(event(op, lsn, {"id": 1, "email": email}, before), field))

    land(change("c", 1, "a") + "\n" + change("u", 2, "b", {"id": 1, "email": "a"}))
    weir("ingest", "t", "in", *DEBEZIUM[:2], "--key", "email")
    assert_refused(run("ingest", "t", land(change("u", 3, "c"))), "email", "primary key")
    assert read("t")["email"].to_pylist() == ["b"]


def test_a_flag_for_deletes_under_another_name_is_not_stored_as_a_column():
    text = '{"id":1,"was_deleted":true}'
    done = run("ingest", "t", land(text), "--key", "id", "--op-column", "gone")
    assert_refused(done, "did you mean was_deleted?")
