"""Hudi must spell each key, partition and bucket as Weir does, or its upserts make duplicates."""

import random
import re
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.interop.agreement import assert_agree, assert_hudi_rs_reads, index_options
from tests.interop.judges import judged
from tests.support.command import read, write

# The last two sort differently in UTF-8 and in Java, and every tail length of the hash is there.
PLAIN_KEYS = ["a", "ab", "abc", "é", "key-日本", "ü ñ", "x" * 300, "\uffee", "😀"]
PUNCTUATED_KEYS = ["x,y", "10:11", "a,b:c", "id:1", "id:1,2", ",", ":"]
PARTITIONS = ["p", "a/b", "a%2Fb", "x=y", "é 日", "it's", None]

SHAPES = {
    "simple": ["--key", "id", "--partition-by", "part"],
    "unpartitioned": ["--key", "id"],
    "composite": ["--key", "id,extra", "--partition-by", "part"],
    "several_partition_columns": ["--key", "id", "--partition-by", "part,level"],
}


def rows_of(keys, ts):
    return pa.table(
        {
            "id": keys,
            "extra": [keys[-1 - n] if n % 3 else ["", None][n % 2] for n in range(len(keys))],
            "ts": pa.array([ts] * len(keys), pa.int64()),
            "part": [PARTITIONS[n % len(PARTITIONS)] for n in range(len(keys))],
            "level": pa.array([n % 2 for n in range(len(keys))], pa.int32()),
        }
    )


@judged(
    [
        ("1.2.0", 8, "simple", 0),
        ("1.2.0", 9, "composite", 4),
        ("1.2.0", 6, "several_partition_columns", 4),
        ("1.2.0", 9, "unpartitioned", 0),
        ("1.0.2", 8, "composite", 0),
        ("1.0.2", 8, "simple", 4),
        ("0.15.0", 6, "composite", 4),
        ("0.15.0", 6, "unpartitioned", 4),
        ("0.15.0", 6, "several_partition_columns", 0),
    ],
    shape=SHAPES,
    buckets=[0, 4],
)
def test_hudi_finds_odd_keys(hudi, release, version, shape, buckets, table):
    keys = PLAIN_KEYS + PUNCTUATED_KEYS
    if buckets and release == "0.15.0":
        # It hashes a key with ':' or ',' differently from Hudi 1.x; see docs/reference/format.md.
        keys = PLAIN_KEYS + (["10:11"] if shape == "composite" else [])
    flags = [*SHAPES[shape], "--ordering-by", "ts", "--table-version", version]
    write("upsert", table, rows_of(keys, 1), *flags, *(["--buckets", buckets] if buckets else []))
    write("upsert", table, rows_of(keys, 2))
    assert_hudi_rs_reads(table, rows_of(keys, 2))

    for turn, index in enumerate(["BUCKET"] if buckets else ["BLOOM", "SIMPLE"]):
        expected = rows_of(keys, 3 + turn)
        hudi.write(table, expected, index_options(index))
    assert_agree(hudi, table, expected)


TYPED_VALUES = {
    "int": pa.array([-5, 2**31 - 1], pa.int32()),
    "long": pa.array([-(2**63), 7], pa.int64()),
    "boolean": pa.array([True, False]),
    "double": pa.array([1e7, 0.00025]),
    "decimal": pa.array([Decimal("1.50"), Decimal("-0.00000001")], pa.decimal128(12, 8)),
    "date": pa.array([date(1969, 12, 31), date(2024, 2, 29)]),
    "timestamp": pa.array(
        [datetime(2024, 1, 2, 3, 4, 5, 678901, UTC), datetime.fromtimestamp(0, UTC)]
    ),
    "binary": pa.array([b"\x00\xab", b"text"]),
}


def test_hudi_spells_every_type_of_key_alike(hudi, release, version, table):
    def rows(ts):
        return pa.table(
            {f"k_{name}": values for name, values in TYPED_VALUES.items()} | {"ts": [ts] * 2}
        )

    key = ",".join(f"k_{name}" for name in TYPED_VALUES)
    write("upsert", table, rows(1), "--key", key, "--ordering-by", "ts", "--table-version", version)
    hudi.write(table, rows(2))
    assert_agree(hudi, table, rows(2))


def test_hudi_spells_every_type_of_partition_alike(hudi, release, version, table):
    parts = {
        f"p_{k}": values for k, values in TYPED_VALUES.items() if k not in ("timestamp", "binary")
    }

    def rows(ts):
        return pa.table({"id": [1, 2], "ts": [ts] * 2} | parts)

    flags = ["--key", "id", "--ordering-by", "ts", "--partition-by", ",".join(parts)]
    write("upsert", table, rows(1), *flags, "--table-version", version)
    hudi.write(table, rows(2))
    assert_agree(hudi, table, rows(2))


def hangs_hudi(key):
    """Its parser never ends on a part of the key text that has no field name and two colons."""
    return "," in key and re.split(r",(?=[^,]*:)", key)[-1].count(":") > 1


@pytest.mark.parametrize(("release", "version"), [("1.2.0", 9), ("1.0.2", 8)])
@pytest.mark.parametrize("key", [["a"], ["a", "b"]])
def test_random_keys_get_hudis_bucket(hudi, release, version, key, table):
    seed = 7
    print("seed", seed)
    choose = random.Random(seed)

    def values():
        return ["".join(choose.choices("ac,,::é😀", k=choose.randint(1, 7))) for _ in range(1500)]

    flags = ["--key", ",".join(key), "--buckets", 31, "--table-version", version]
    write("upsert", table, pa.table({"a": values(), "b": values()}), *flags)
    stored = read(table, "--columns", "_hoodie_record_key,_hoodie_file_name").to_pydict()
    ours = {k: int(name[:8]) for k, name in zip(*stored.values(), strict=True) if not hangs_hudi(k)}
    assert len(ours) > 500
    assert dict(zip(ours, hudi.buckets(list(ours), key, 31), strict=True)) == ours
