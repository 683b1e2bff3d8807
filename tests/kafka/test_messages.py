"""What the keys and values of JSON messages become."""

import base64
import json
import struct
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

from tests.kafka.topics import bad_rows, following, rows
from tests.support.command import read, weir, write


def wrapped(schema, payload):
    return {"schema": schema, "payload": payload}


def struct_of(**fields):
    return {"type": "struct", "fields": [kind | {"field": name} for name, kind in fields.items()]}


INT = {"type": "int32"}
KEYS = {
    "text": (lambda n: f"user {n}", [], {"message_key": "user 1"}),
    "digits": (str, [], {"message_key": "1"}),
    "leading zeros": (lambda n: f"00{n}", [], {"message_key": "001"}),
    "JSON string": (lambda n: json.dumps(f'é"{n}'), [], {"message_key": 'é"1'}),
    "object": (lambda n: {"shop": "a", "id": n}, [], {"shop": "a", "id": 1}),
    "wrapped object": (lambda n: wrapped(struct_of(id=INT), {"id": n}), [], {"id": 1}),
    "wrapped number": (lambda n: wrapped(INT, n), [], {"message_key": 1}),
    "long": (lambda n: struct.pack(">q", -n), ["--key-format=integer"], {"message_key": -1}),
    "bytes": (lambda n: bytes([255, n]), ["--key-format=hex"], {"message_key": "ff01"}),
    "object as text": (lambda n: {"a": n}, ["--key-format=text"], {"message_key": '{"a": 1}'}),
    "named by --key": (str, ["--key=id", "--schema=id long"], {"id": 1}),
}


@pytest.mark.parametrize(("key", "flags", "expected"), KEYS.values(), ids=KEYS)
def test_the_key_of_a_message_is_that_of_its_row(topic, key, flags, expected):
    topic.send((key(1), {"v": "old"}), (key(2), {"v": "gone"}), (key(3), {"v": "brief"}))
    topic.send((key(3), None))
    topic.ingest(*flags)
    topic.send((key(2), None))
    topic.ingest()
    topic.send((key(1), {"v": "new"}))
    topic.ingest()
    assert read("t").drop_columns("_weir_position").to_pylist() == [{"v": "new"} | expected]
    assert topic.ingest() == []


def test_a_binary_key_is_asked_about(topic):
    topic.send((struct.pack(">q", 7), {"id": 7}), partition=1)
    said = topic.refusal()
    assert f"topic {topic.name}, partition 1, offset 0" in said
    assert "--key-format integer" in said
    topic.ingest("--key", "id")
    assert rows() == [(7,)]


def test_a_misspelt_key_column_is_not_taken_for_the_messages_key(topic):
    topic.send(("ann", {"order_id": 1}), ("ann", {"order_id": 2}))
    assert "did you mean order_id?" in topic.refusal("--key=order_ip")
    assert "--schema 'id string'" in topic.refusal("--key=id")
    topic.ingest("--key=order_ip", "--schema=order_ip string")
    assert rows() == [(2, "ann")]


def test_values_may_be_empty_or_larger_than_a_fetch(new_topic):
    topic = new_topic(config={"max.message.bytes": "4000000"})
    topic.send(("a", {}), ("a", {}))
    topic.ingest()
    topic.send(("b", {"text": "x" * 3_000_000}))
    topic.ingest("--memory=256M")
    assert rows() == [("a", None), ("b", "x" * 3_000_000)]


def test_messages_without_keys_are_all_kept_once(topic):
    topic.send(*[(None, {"page": "home"})] * 2)
    topic.ingest()
    topic.send((None, {"page": "cart", "user": 5}))
    topic.ingest()
    topic.ingest()
    assert rows() == [("cart", 5), ("home", None), ("home", None)]


def test_a_first_message_without_a_key_does_not_make_a_log_of_the_rest(topic):
    topic.send((None, {"v": 0}), partition=0)
    topic.ingest()
    topic.send(("a", {"v": 1}), ("a", {"v": 2}), partition=0)
    assert "offset 1: it has a key, and the table has none" in topic.refusal()
    assert rows() == [(0,)]


def test_the_format_of_the_keys_cannot_change(topic):
    topic.send(("a", {"v": 1}))
    topic.ingest()
    topic.send(("a", {"v": 2}))
    assert "leave out --key-format" in topic.refusal("--key-format=hex")
    topic.ingest()
    assert rows() == [("a", 2)]


def test_a_message_without_a_key_needs_one_in_a_keyed_table(topic):
    topic.send(({"id": 1}, {"v": 1}), (None, {"id": 2, "v": 2}), (None, {"v": 3}), partition=0)
    assert "offset 2: it has no key, and its value has no id" in topic.refusal()
    topic.ingest("--bad-rows", "bad.jsonl")
    assert rows() == [(1, 1), (2, 2)]


@pytest.mark.parametrize("in_one_batch", [True, False])
def test_a_tombstone_does_not_delete_by_a_key_that_is_not_the_rows(topic, in_one_batch):
    topic.send(("7", {"order": 1}), ("8", {"order": 7}), partition=0)
    if not in_one_batch:
        topic.ingest("--key", "order")
    topic.send(("7", None), partition=0)
    assert "offset 2: it is a tombstone, and its key does not say" in topic.refusal("--key=order")
    topic.ingest("--key=order", "--bad-rows=bad.jsonl")
    assert rows() == [(1,), (7,)]


@pytest.mark.parametrize(
    ("key", "said"), [({"id": 3}, "in the key and"), ({"id": 2, "shop": 1}, "not made of id")]
)
def test_a_key_that_contradicts_the_table_is_asked_about(topic, key, said):
    topic.send(({"id": 1}, {"id": 1}))
    topic.ingest()
    topic.send((key, {"id": 2}))
    assert said in topic.refusal()
    topic.ingest("--key", "id")
    assert rows() == [(1,), (2,)]


def test_connects_schema_gives_the_types(topic):
    connect = "org.apache.kafka.connect.data."
    day = {"type": "int32", "name": connect + "Date"}
    schema = struct_of(
        zip={"type": "string"},
        price={"type": "bytes", "name": connect + "Decimal", "parameters": {"scale": "2"}},
        at={"type": "int64", "name": connect + "Timestamp"},
    )
    value = {"zip": "123", "price": base64.b64encode(b"\x04\xd2").decode(), "at": 1000}
    keys = [wrapped(struct_of(day=day), {"day": n}) for n in (1, 2)]
    topic.send(*((key, wrapped(schema, value)) for key in keys), (keys[1], wrapped(None, None)))
    topic.ingest()
    at = datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC)
    assert rows() == [(at, date(1970, 1, 2), Decimal("12.34"), "123")]


def test_a_message_is_a_whole_row_however_it_is_laid_out(topic):
    topic.send(("a", {"x": 1, "y": {"z": [1]}}), ("b", {"x": 1}))
    topic.ingest()
    topic.send(("a", json.dumps({"y": {"z": [2, 3]}}, indent=2)), ("b", " {}\n"))
    topic.ingest()
    assert rows() == [("a", None, {"z": [2, 3]}), ("b", None, None)]
    topic.send(("a", {}))
    assert "whole row" in topic.refusal("--missing-columns=keep")


def test_messages_may_have_only_what_has_changed(topic):
    topic.send(("a", {"x": 1, "y": 1}), ("a", {"y": 2}))
    topic.ingest("--missing-columns=keep")
    topic.send(("a", {"x": 3}))
    topic.ingest()
    assert rows() == [("a", 3, 2)]


POISON = [b"", b"plain", b'{"n": ', b"\xff\x00\n", b"[1]", b'{"n": {}}', b"\0\0\0\0\x09avro"]


def test_poison_is_named_and_can_be_set_aside(topic):
    topic.send(("a", {"n": 1}), partition=2)
    topic.ingest()
    topic.send(*(("k", value) for value in POISON), ("b", {"n": 2}), partition=2)
    assert f"topic {topic.name}, partition 2, offset 1: " in topic.refusal()
    assert rows() == [("a", 1)]
    (commit,) = topic.ingest("--bad-rows", "bad.jsonl")
    assert (commit["bad_rows"], commit["input_messages"]) == (len(POISON), len(POISON) + 1)
    assert rows() == [("a", 1), ("b", 2)]
    for offset, (row, value) in enumerate(zip(bad_rows(), POISON, strict=True), 1):
        place = (row["topic"], row["partition"], row["offset"], row["key"])
        assert place == (topic.name, 2, offset, "k")
        assert value == (
            base64.b64decode(row["base64"]) if "base64" in row else row["text"].encode()
        )
    assert topic.ingest() == []


def test_poison_may_come_before_there_is_a_table(topic):
    topic.send(*(("k", value) for value in POISON[:5]), ({"id": 1}, {"n": 1}), partition=0)
    topic.ingest("--bad-rows=bad.jsonl", "--commit-every=1B")
    assert rows() == [(1, 1)]
    assert len(bad_rows()) == 5


def test_offsets_order_a_partition_and_times_order_the_rest(topic):
    """Each step is a commit, so stored rows and remembered deletes must be looked at."""
    steps = [
        ("other", {"v": 0}, 0, 9000, {}),
        ("k", {"v": 1}, 0, 500, {"k": 1}),
        ("k", {"v": 2}, 0, 100, {"k": 2}),
        ("k", {"v": 3}, 1, 400, {"k": 2}),
        ("k", {"v": 4}, 1, 600, {"k": 4}),
        ("k", None, 1, 50, {}),
        ("k", {"v": 5}, 2, 550, {}),
        ("k", {"v": 6}, 1, 10, {"k": 6}),
    ]
    for key, value, partition, time, expected in steps:
        topic.send((key, value), partition=partition, timestamp=time)
        topic.ingest()
        assert dict(rows()) == {"other": 0} | expected, (value, time)
    topic.ingest(table="at_once")
    assert rows("at_once") == rows()


@pytest.mark.parametrize("every", ["1B", "1M"])
def test_an_ordering_column_decides_and_tombstones_come_in_their_turn(topic, every):
    """The keys have moved from the last partition to the first."""
    topic.send(("a", {"n": 5}), ("b", {"n": 5}), ("c", None), partition=2, timestamp=100)
    topic.send(("a", {"n": 4}), ("b", None), ("c", {"n": 1}), partition=0, timestamp=200)
    topic.ingest("--ordering-by", "n", "--commit-every", every)
    assert "_weir_position" not in read("t").column_names
    assert rows() == [("a", 5), ("c", 1)]


def test_a_table_without_an_order_is_asked_about_a_late_message(topic):
    write("upsert", "t", pa.table({"id": [1], "v": [0]}), "--key=id")
    topic.send(("1", {"id": 1, "v": 2}), partition=1, timestamp=2000)
    topic.ingest()
    topic.send(("2", {"id": 2, "v": 1}), partition=0, timestamp=1000)
    assert "--keys-keep-partition" in topic.refusal()
    topic.ingest("--keys-keep-partition")
    assert rows() == [(1, 2), (2, 1)]


def test_a_tombstone_before_there_is_a_table_meets_an_older_row(topic):
    topic.send(("a", None), partition=1, timestamp=2000)
    with following("t", topic.url) as follower:
        follower.wait_for("started")
        topic.send(("a", {"v": 1}), ("b", {"v": 1}), partition=0, timestamp=1000)
        follower.wait_for_messages(3)
    assert rows() == [("b", 1)]


def test_a_table_that_was_loaded_before_takes_a_topic(topic):
    write("upsert", "t", pa.table({"id": [1, 2], "v": ["a", "b"], "extra": [7, 8]}), "--key=id")
    topic.send(("1", {"id": 1, "v": "new"}), ("2", None))
    assert "--missing-columns" in topic.refusal()
    topic.ingest("--missing-columns", "keep")
    assert rows() == [(7, 1, "new")]


def test_a_tombstone_needs_a_global_key_to_find_its_partition(topic):
    write("upsert", "t", pa.table({"id": [1], "city": ["Oslo"]}), "--key=id", "--partition-by=city")
    topic.send(("1", None))
    assert "key is not global" in topic.refusal()


@pytest.mark.parametrize("flags", [[], ["--ordering-by=n"]])
def test_rows_move_between_the_tables_partitions(topic, flags):
    topic.send(("a", {"city": "Oslo", "n": 1}), ("b", {"city": "Oslo", "n": 1}))
    topic.ingest("--partition-by", "city", *flags)
    for message in [("a", {"city": "Lima", "n": 2}), ("b", None)]:
        topic.send(message)
        topic.ingest()
    assert rows() == [("Lima", "a", 2)]


def test_flattened_events_delete_by_their_op_column_and_by_tombstones(topic):
    topic.send(*(({"id": n}, {"id": n, "__deleted": "false"}) for n in range(4)))
    assert "--op-column '__deleted'" in topic.refusal()
    topic.ingest("--op-column", "__deleted")
    topic.send(({"id": 0}, {"id": 0, "__deleted": "true"}), ({"id": 1}, None))
    topic.ingest()
    topic.send(({"id": 2}, None))
    topic.ingest()
    assert rows() == [(3,)]


def test_a_row_may_have_the_columns_of_an_event(topic):
    edit = {"op": "edit", "source": {"app": "web"}, "before": 1, "after": 2}
    topic.send(("a", edit))
    topic.ingest()
    topic.send(("a", edit | {"op": "d"}))
    topic.ingest()
    assert rows() == [(2, 1, "a", "d", {"app": "web"})]


def test_a_dry_run_writes_nothing(topic):
    topic.send(("a", {"n": 1}), ("b", {"n": 1}))
    assert b"2 inserted" in weir("ingest", "t", topic.url, "--dry-run", "--commit-every=1B")
    assert not Path("t").exists()
