"""Avro from a schema registry, as Confluent's serializer writes it."""

import io
import json
import struct
from datetime import UTC, date, datetime
from decimal import Decimal

import fastavro
import pyarrow as pa
import pytest

from tests.kafka.topics import avro, bad_rows, record, rows
from tests.support.command import files_under, read
from tools import local_kafka

DAY = {"type": "int", "logicalType": "date"}
INSTANT = {"type": "long", "logicalType": "timestamp-millis"}
PRICE = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
AT = datetime(2024, 2, 29, 1, 2, 3, 456000, tzinfo=UTC)


@pytest.fixture
def flags(registry):
    return ["--schema-registry", registry.url]


def test_values_keep_their_types(topic, registry, flags):
    schema = record(
        day=DAY,
        at=INSTANT,
        price=PRICE,
        huge=PRICE | {"precision": 60},
        zip="string",
        clock={"type": "int", "logicalType": "time-millis"},
        mood={"type": "enum", "name": "Mood", "symbols": ["glad", "sad"]},
        tags={"type": "array", "items": ["null", "string"]},
        counts={"type": "map", "values": "long"},
        place=["null", record("Place", x="double", seen=INSTANT)],
    )
    value = {"day": date(2024, 2, 29), "at": AT, "price": Decimal("-1.50"), "zip": "007"}
    value |= {"mood": "sad", "tags": ["a", None], "place": {"x": 0.5, "seen": AT}}
    others = {"counts": {"a": 1}, "huge": Decimal("1.25"), "clock": AT.time()}
    encoded = avro(registry, schema)(value | others)
    topic.send(("a", encoded), ("b", encoded), ("b", None))
    topic.ingest(*flags)
    assert read("t").drop_columns("_weir_position").to_pylist() == [
        value
        | {"counts": [("a", 1)], "huge": "1.25", "clock": "01:02:03.456000", "message_key": "a"}
    ]


KEYS = {
    "string": ("string", lambda n: f"k{n}", {"message_key": "k1"}),
    "long": ("long", lambda n: n, {"message_key": 1}),
    "record": (
        record("Key", id="int", shop=["null", "string"]),
        lambda n: {"id": n, "shop": "é"},
        {"id": 1, "shop": "é"},
    ),
    "rare types": (
        record("Key", day=DAY, at=INSTANT, price=PRICE, raw="bytes"),
        lambda n: {"day": date(2024, 1, n), "at": AT, "price": Decimal(n), "raw": b"\xff"},
        {"day": date(2024, 1, 1), "at": AT, "price": Decimal(1), "raw": b"\xff"},
    ),
}


@pytest.mark.parametrize("values", ["avro", "json"])
@pytest.mark.parametrize(("schema", "key_of", "expected"), KEYS.values(), ids=KEYS)
def test_keys(topic, registry, flags, schema, key_of, expected, values):
    key = avro(registry, schema, "key")
    value = avro(registry, record(v="int")) if values == "avro" else dict
    topic.send(*((key(key_of(n)), value({"v": n})) for n in (1, 2, 3)), (key(key_of(3)), None))
    topic.ingest(*flags)
    topic.send((key(key_of(2)), None))
    topic.ingest(*flags)
    assert read("t").drop_columns("_weir_position").to_pylist() == [{"v": 1} | expected]


@pytest.mark.parametrize("every", ["1B", "1M"])
def test_schemas_evolve(topic, registry, flags, every):
    old = avro(registry, record(id="int", n="int", gone="string"))
    new = avro(registry, record(id="int", added=["null", "string"], n="long"))
    topic.send(
        ("1", old({"id": 1, "n": 1, "gone": "x"})),
        ("2", new({"id": 2, "n": 1 << 40, "added": "y"})),
        ("3", old({"id": 3, "n": 3, "gone": "z"})),
        ("1", None),
        partition=0,
    )
    topic.ingest(*flags, "--key=id", "--commit-every", every)
    assert rows() == [("y", None, 2, 1 << 40), (None, "z", 3, 3)]


def test_an_int_that_becomes_a_float_is_not_rounded(topic, registry, flags):
    whole, real = avro(registry, record(n="int")), avro(registry, record(n="float"))
    topic.send(("a", whole({"n": 2**24 + 1})), ("b", real({"n": 1.5})))
    topic.ingest(*flags)
    assert rows() == [("a", 2**24 + 1), ("b", 1.5)]


@pytest.mark.parametrize("more", [[], ["--ordering-by=n"]])
def test_a_topic_may_go_from_json_to_avro_and_back(topic, registry, flags, more):
    value = avro(registry, record(n="long", v="string"))
    topic.send(
        ("a", {"n": 1, "v": "json"}),
        ("a", value({"n": 1, "v": "avro"})),
        ("b", value({"n": 1, "v": "avro"})),
        ("b", {"n": 1, "v": "json"}),
        partition=0,
    )
    topic.ingest(*flags, *more)
    assert rows() == [("a", 1, "avro"), ("b", 1, "json")]


def test_declared_types_apply(topic, registry, flags):
    value = avro(registry, record(day="string", n="int"))
    topic.send(("a", value({"day": "2024-02-29", "n": 7})), ("b", value({"day": "no", "n": 8})))
    topic.ingest(*flags, "--schema", "day date, n string", "--bad-rows=bad.jsonl")
    assert rows() == [(date(2024, 2, 29), "a", "7")]
    assert [row["key"] for row in bad_rows()] == ["b"]


def framed(number, data):
    return struct.pack(">bi", 0, number) + data


def test_references_and_json_schemas(topic, registry, flags):
    place = record("geo.Place", x="int")
    registry.register("geo/place", {"schema": json.dumps(place)})
    references = [{"name": "geo.Place", "subject": "geo/place", "version": 1}]
    schema = {"schema": json.dumps(record(at="geo.Place")), "references": references}
    fastavro.schemaless_writer(data := io.BytesIO(), record(at=place), {"at": {"x": 1}})
    of_json = registry.register("json", {"schema": "{}", "schemaType": "JSON"})
    topic.send(
        ("a", framed(registry.register("s", schema), data.getvalue())),
        ("b", framed(of_json, b'{"at": {"x": 2}}')),
    )
    topic.ingest(*flags)
    assert rows() == [({"x": 1}, "a"), ({"x": 2}, "b")]


def test_poison_among_good_messages(topic, registry, flags):
    value = avro(registry, record(n="int", text="string"))
    good = value({"n": 1, "text": "abc"})
    protobuf = registry.register("p", {"schema": "message M {}", "schemaType": "PROTOBUF"})
    poison = {
        10: good[:-1],
        11: good + b"\0",
        40: good[:-1] + b"\xff",
        41: framed(999, b""),
        70: framed(protobuf, b"\0"),
        71: avro(registry, record(n=["int", "string"]))({"n": 1}),
        99: b"text",
    }
    topic.send(*((str(n), poison.get(n, good)) for n in range(100)), partition=1)
    assert f"topic {topic.name}, partition 1, offset " in topic.refusal(*flags)
    topic.ingest(*flags, "--bad-rows=bad.jsonl")
    assert sorted(row["offset"] for row in bad_rows()) == list(poison)
    kept = read("t")["message_key"].cast(pa.int64()).to_pylist()
    assert set(kept) == set(range(100)) - poison.keys()


def test_a_tombstone_whose_key_does_not_fit_is_bad(topic, registry, flags):
    value = avro(registry, record(id="long"))
    topic.send(("1", value({"id": 1})), ("x", None), ("2", value({"id": 2})), ("2", None))
    topic.ingest(*flags, "--key=id", "--bad-rows=bad.jsonl")
    assert rows() == [(1,)]
    assert [(row["key"], row["text"]) for row in bad_rows()] == [("x", None)]


def test_a_fault_of_the_registrys_is_no_fault_of_a_message(topic, registry, flags, tmp_path):
    message = ("a", avro(registry, record(n="int"))({"n": 1}))
    topic.send(message)
    assert "--schema-registry" in topic.refusal()
    registry.failures = 2
    topic.ingest(*flags, "--bad-rows=bad.jsonl")
    topic.send(message)
    assert "--schema-registry" in topic.refusal("--bad-rows=bad.jsonl")
    assert "404" in topic.refusal("--bad-rows=bad.jsonl", f"--schema-registry={registry.url}/no")
    with local_kafka.run_registry() as other:
        said = topic.refusal("--bad-rows=bad.jsonl", f"--schema-registry={other.url}")
    assert "the registry lacks schema" in said

    registry.credentials = "me:s3cret"
    said = topic.refusal(
        "--bad-rows=bad.jsonl", flags[0], registry.url.replace("//", "//me:wr0ng@")
    )
    assert "basic.auth.user.info" in said
    assert "wr0ng" not in said
    settings = tmp_path / "kafka.properties"
    settings.write_text(f"schema.registry.url={registry.url}\nbasic.auth.user.info=me:s3cret\n")
    assert len(topic.ingest("--kafka-config", settings)) == 1
    assert not (tmp_path / "bad.jsonl").exists()
    assert not any(b"s3cret" in path.read_bytes() for path in files_under("t"))
