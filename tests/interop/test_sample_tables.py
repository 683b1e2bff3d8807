"""The sample tables of Apache Hudi-rs, against the rows that Hudi 1.2.0 gives for them."""

import json
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.interop.agreement import META
from tests.interop.owned import ALONE, USUAL_INDEX, assert_refused, properties
from tests.support.command import SOAK, assert_same_rows, read, run, to_stream, weir, write
from tests.support.history import assert_feed_makes
from tests.support.sample_tables import SAMPLES, each_sample, unpack_sample


def assert_check_finds_just_the_duplicates(table, rows):
    """Spark's INSERT has left some samples with a key twice."""
    meta = rows.select(["_hoodie_partition_path", "_hoodie_record_key"]).to_pylist()
    counts = Counter(tuple(row.values()) for row in meta)
    expected = {("duplicate", path) for (path, key), n in counts.items() if n > 1 and key}
    if json.loads(weir("info", table, "--json"))["global_key"]:
        expected = {(kind, "") for kind, _ in expected}
    faults = json.loads(run("check", table, "--json").stdout)["faults"]
    assert {(fault["kind"], fault["path"]) for fault in faults} == expected


def assert_gives_hudis_rows(name, table):
    """Returns Weir's rows and Hudi's, if there are any."""
    if "lance" in name:
        refusal = run("read", table)
        assert (refusal.returncode, b"Lance" in refusal.stderr) == (1, True)
        return None
    if name.endswith("_empty"):
        rows = read(table)
        assert (rows.num_rows, rows.column_names) == (0, ["id", "name", "isActive"])
        return None
    expected = pq.read_table(SAMPLES / "expected" / f"{name}.parquet")
    found = read(table, "--meta")
    assert set(found.column_names) - set(expected.column_names) <= set(found.column_names[:5])
    assert all(kind.tz for kind in found.schema.types if pa.types.is_timestamp(kind))
    assert_same_rows(found, expected)
    return found, expected


@each_sample(step=1 if SOAK else 4)
def test_a_sample_on_s3_gives_hudis_rows(name, tmp_path, minio, s3):
    assert_gives_hudis_rows(name, minio.upload(unpack_sample(name, tmp_path), f"samples/{name}"))


@pytest.mark.sampled(4)
@each_sample()
def test_a_sample_gives_hudis_rows(name, tmp_path):
    table = unpack_sample(name, tmp_path)
    if not (rows := assert_gives_hudis_rows(name, table)):
        return
    found, expected = rows
    data = expected.select(found.column_names[5:])
    assert_feed_makes(table, data)
    assert_check_finds_just_the_duplicates(table, found)
    # Each plain column in turn, so that keys, partitions and statistics all get to prune.
    for field in data.schema:
        value = data[field.name][0]
        if value.is_valid and (pa.types.is_integer(field.type) or pa.types.is_string(field.type)):
            found = read(table, "--where", f"{field.name} = '{value.as_py()}'")
            assert_same_rows(found, data.filter(pc.field(field.name) == value))


REFUSED = {"lance": "Lance", "no_metafields": "no meta columns"}


@each_sample()
def test_a_sample_takes_an_upsert_or_says_why_not(hudi, name, tmp_path):
    table = unpack_sample(name, tmp_path)
    upsert = ["upsert", table, "-"]
    for feature, reason in REFUSED.items():
        if feature in name:
            assert_refused(
                table, *upsert, *ALONE, stdin=to_stream(pa.table({"id": [1]})), saying=reason
            )
            return
    before = read(table, "--meta")
    if name.endswith("_empty"):
        rows = pa.table({"id": [1], "name": ["a"], "isActive": [True]})
        write("upsert", table, rows, *ALONE, USUAL_INDEX)
        assert_same_rows(read(table), rows)
        return
    changed = (
        "name" if "name" in before.column_names else "rider" if "trips" in name else "currency"
    )
    if changed in properties(table)["hoodie.table.recordkey.fields"]:
        changed = "intField"
    value = pa.scalar("7").cast(before[changed].type)
    expected = before.set_column(
        before.column_names.index(changed), changed, pa.repeat(value, before.num_rows)
    )
    stream = to_stream(expected.drop_columns(META))
    if "record_index" in properties(table).get("hoodie.table.metadata.partitions", ""):
        assert_refused(table, *upsert, *ALONE, stdin=stream, saying="`weir metadata drop`")
        weir("metadata", "drop", table, "--keep-files", "--yes")
    assert_refused(table, *upsert, stdin=stream, saying="--other-writers")
    version = properties(table)["hoodie.table.version"]

    report = json.loads(weir(*upsert, *ALONE, "--json", stdin=stream))
    assert report["inserted"] == 0
    found = read(table, "--meta")
    places = ["_hoodie_partition_path", "_hoodie_record_key"]
    # A key that Spark has stored twice may now be there once.
    assert found.num_rows <= before.num_rows
    assert_same_rows(
        *(rows.group_by([*places, changed]).aggregate([]) for rows in (found, expected))
    )
    assert_check_finds_just_the_duplicates(table, found)
    assert properties(table)["hoodie.table.version"] == version
    if SOAK or name.endswith("_meta"):
        assert_same_rows(hudi.read(table), found.select([*places, changed]))
