"""The events of real Debezium, by way of a topic."""

import random

import pytest

from tests.cli import test_debezium as real
from tests.kafka.debezium_forms import messages_of
from tests.kafka.topics import as_bytes, avro, bad_rows, record, rows
from tests.support.command import SOAK, read, weir

source = real.source


@pytest.mark.debezium
@pytest.mark.parametrize(
    ("table", "form", "every"),
    [
        *((table, "avro", "1M") for table in real.TABLES),
        ("people", "avro", "1B"),
        ("documents", "avro", "1B"),
        ("people", "bare", "1B"),
        ("documents", "wrapped", "1B"),
        ("documents", "bare", "1M"),
        ("rare_kinds", "wrapped", "1M"),
    ],
)
def test_the_table_has_the_sources_rows(source, topic, registry, table, form, every):
    """Halfway, the keys move to other partitions."""
    lines = real.lines_in(source.debezium.events(table, "wrapped"))
    for n, (number, key, value) in enumerate(messages_of(lines, form, registry)):
        partition = number % (2 if n < len(lines) / 2 else 3)
        topic.queue(key, value, partition=partition, timestamp=1000 + n)
    topic.flush()
    flags = ["--schema", real.BARE_SCHEMAS[table]] if form == "bare" else []
    flags += real.BY_CITY if "city" in real.TABLES[table] else []
    topic.ingest(*flags, "--commit-every", every, "--schema-registry", registry.url)
    real.assert_mirrored(source, table, "bare" if form == "bare" else "wrapped")


@pytest.mark.debezium
@pytest.mark.parametrize("is_plain", [False, True])
@pytest.mark.parametrize("form", ["avro", "bare"])
def test_damaged_messages_are_applied_or_set_aside(source, topic, registry, form, is_plain):
    lines = real.lines_in(source.debezium.events("rare_kinds", "wrapped"))
    sound = [
        (as_bytes(key), as_bytes(value)) for _, key, value in messages_of(lines, form, registry)
    ]
    flags = ["--schema-registry", registry.url, "--bad-rows=bad.jsonl", "--merge-tables"]
    flags = [*flags[:-1], "--op-column=op"] if is_plain else [*flags, "--envelope=debezium"]
    topic.send(*sound)
    topic.ingest(*flags)
    draw, count = random.Random(1), 200_000 if SOAK else 2000

    def damage(data):
        at = draw.randrange(len(data))
        return data[:at] + draw.randbytes(draw.randrange(3)) + data[at + draw.randrange(3) :]

    for key, value in draw.choices(sound, k=count):
        topic.queue(*draw.choice([(key, damage(value)), (damage(key), value), (damage(key), None)]))
    topic.flush()
    assert sum(commit["input_messages"] for commit in topic.ingest(*flags)) == count
    assert 0 < len(bad_rows()) < count


@pytest.fixture(params=["json", "avro"])
def event(request, registry):
    schema = record(
        "Envelope",
        before=["null", record("Value", id="int", v=["null", "string"])],
        after=["null", "Value"],
        source=record("Source", lsn="long"),
        op="string",
    )
    serialize = avro(registry, schema) if request.param == "avro" else dict

    def make(op, number, lsn, text=None):
        row = {"id": number, "v": text}
        rows = {"before": row, "after": None} if op == "d" else {"before": None, "after": row}
        return {"id": number}, serialize(rows | {"source": {"lsn": lsn}, "op": op})

    return make


def values():
    return {row["id"]: row["v"] for row in read("t").to_pylist()}


def test_the_log_position_beats_the_offset_and_the_time(topic, registry, event):
    flags = ["--schema-registry", registry.url]
    sent = [event("c", 1, 10, "a"), event("d", 1, 20), ({"id": 1}, None), event("c", 1, 30, "b")]
    topic.send(*sent, partition=0, timestamp=1000)
    topic.ingest(*flags)
    # A connector that starts again sends some events twice.
    for message in sent[:3]:
        topic.send(message, partition=1, timestamp=2000)
        topic.ingest(*flags)
    assert values() == {1: "b"}


@pytest.mark.parametrize("partition", [0, 1])
def test_a_tombstone_whose_delete_was_compacted_away_deletes(topic, registry, event, partition):
    flags = ["--schema-registry", registry.url]
    topic.send(event("c", 1, 10, "a"), event("c", 2, 20, "b"), event("c", 3, 30, "c"), partition=0)
    topic.ingest(*flags)
    topic.send(({"id": 1}, None), partition=partition)
    topic.ingest(*flags)
    assert values() == {2: "b", 3: "c"}
    topic.send(({"id": 3}, None), event("c", 1, 60, "again"), partition=partition)
    topic.ingest(*flags)
    assert values() == {1: "again", 2: "b"}


def test_a_lone_tombstone_deletes_after_a_replay_and_in_another_partition(topic, registry, event):
    flags = ["--schema-registry", registry.url]
    topic.send(event("c", 1, 10, "a"), event("c", 2, 20, "b"), partition=0)
    topic.send(event("c", 3, 30, "c"), partition=1)
    topic.ingest(*flags)
    topic.send(event("c", 1, 10, "a"), ({"id": 2}, None), ({"id": 3}, None), partition=0)
    topic.ingest(*flags)
    assert values() == {1: "a"}


def test_a_lone_tombstone_leaves_a_later_event_of_its_key(topic, registry, event):
    topic.send(event("c", 1, 100, "a"), partition=0, timestamp=1000)
    topic.send(({"id": 2}, None), event("c", 2, 60, "b"), partition=1, timestamp=1001)
    topic.ingest("--schema-registry", registry.url)
    assert values() == {1: "a", 2: "b"}


def created(lsn, **row):
    return {"before": None, "after": row, "source": {"lsn": lsn}, "op": "c"}


def test_a_lone_tombstone_is_not_lost_on_a_table_that_came_from_files(topic):
    weir("ingest", "t", "-", "--envelope=debezium", "--key=id", stdin=as_bytes(created(1, id=1)))
    topic.send(({"id": 1}, None), ({"id": 2}, created(2, id=2)), partition=0)
    assert "offset 0: it is a tombstone without its delete" in topic.refusal()


def test_a_primary_key_that_gains_a_column_does_not_merge_rows(topic):
    topic.send(({"id": 1}, created(1, id=1, region="eu")))
    topic.ingest()
    topic.send(({"id": 1, "region": "us"}, created(2, id=1, region="us")))
    assert "its key has more columns than id" in topic.refusal("--bad-rows=bad.jsonl")
    assert rows() == [(1, "eu")]


def test_events_after_a_plain_message_are_not_stored_as_rows(topic):
    topic.send(({"id": 0}, {"hello": "test"}), ({"id": 1}, created(1, id=1)), partition=0)
    assert "offset 1: it is an event of Debezium's" in topic.refusal()
    topic.ingest("--envelope=debezium", "--bad-rows=bad.jsonl")
    assert rows() == [(1,)]


def test_events_without_keys_need_one(topic):
    topic.send((None, created(1, id=1)))
    assert "--key" in topic.refusal()
    topic.ingest("--key", "id")
    assert rows() == [(1,)]
