"""Maps of options, as Spark jobs have them."""

from pathlib import Path

import pytest

import weir
from tests.python.rows import load, trips
from tests.support.command import files_under

WRITE = "hoodie.datasource.write."
JOB = {
    "hoodie.table.name": "trips",
    WRITE + "table.name": "trips",
    WRITE + "table.type": "COPY_ON_WRITE",
    WRITE + "operation": "upsert",
    WRITE + "recordkey.field": "id",
    WRITE + "partitionpath.field": "part",
    WRITE + "precombine.field": "fare",
    WRITE + "keygenerator.class": "org.apache.hudi.keygen.ComplexKeyGenerator",
    WRITE + "payload.class": "org.apache.hudi.common.model.DefaultHoodieRecordPayload",
    WRITE + "hive_style_partitioning": True,
    "hoodie.upsert.shuffle.parallelism": 2,
    "hoodie.bloom.index.prune.by.ranges": "true",
    "hoodie.metadata.enable": "false",
    "hoodie.datasource.hive_sync.enable": "false",
    "hoodie.datasource.hive_sync.use_jdbc": "false",
    "hoodie.cleaner.commits.retained": 3,
}
pytestmark = pytest.mark.filterwarnings("ignore::weir.WeirWarning")


def test_a_pasted_map_works_and_names_what_it_ignores():
    with pytest.warns(weir.WeirWarning, match="by.ranges, hoodie.*shuffle.parallelism") as warned:
        weir.upsert("t", trips(range(9)), options=JOB)
    assert [each.filename for each in warned] == [__file__]
    info = weir.Table("t", options=JOB).info()
    assert (info.name, info.table_type, info.key, info.ordering_by) == (
        "trips",
        "cow",
        ["id"],
        ["fare"],
    )
    assert weir.Table("t").settings()["hoodie.cleaner.commits.retained"] == "3"


@pytest.mark.parametrize(
    ("more", "field", "value"),
    [
        ({"hoodie.index.type": "BUCKET"}, "buckets", 256),
        ({"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": 4}, "buckets", 4),
        ({"hoodie.index.type": "BLOOM", "hoodie.bucket.index.num.buckets": 4}, "buckets", None),
        ({"hoodie.index.type": "GLOBAL_SIMPLE"}, "global_key", True),
        (
            {WRITE + "keygenerator.class": "org.apache.hudi.keygen.NonpartitionedKeyGenerator"},
            "partition_by",
            [],
        ),
        (
            {
                WRITE
                + "payload.class": "org.apache.hudi.common.model.OverwriteWithLatestAvroPayload"
            },
            "ordering_by",
            [],
        ),
    ],
)
def test_options_that_shape_the_table(more, field, value):
    weir.upsert("t", trips([1]), options=JOB | more)
    assert getattr(weir.Table("t").info(), field) == value


@pytest.mark.parametrize(
    ("key", "value"),
    [
        (WRITE + "operation", "delete"),
        (WRITE + "operation", "delete_partition"),
        (WRITE + "keygenerator.class", "org.apache.hudi.keygen.TimestampBasedKeyGenerator"),
        (WRITE + "payload.class", "com.example.Mine"),
        (WRITE + "drop.partition.columns", True),
        (WRITE + "insert.drop.duplicates", True),
        ("hoodie.index.type", "HBASE"),
        ("hoodie.bloom.index.update.partition.path", False),
        ("hoodie.compaction.payload.class", "com.example.Mine"),
        ("hoodie.compaction.record.merger.impls", "com.example.Mine"),
        ("hoodie.combine.before.upsert", False),
        ("hoodie.datasource.query.type", "incremental"),
        (
            "hoodie.write.lock.provider",
            "org.apache.hudi.aws.transaction.lock.DynamoDBBasedLockProvider",
        ),
        ("hoodie.write.concurrency.mode", "NON_BLOCKING_CONCURRENCY_CONTROL"),
        (WRITE + "recordkey.feild", "id"),
    ],
)
def test_an_option_that_would_change_results_is_refused(key, value):
    with pytest.raises(weir.WeirError, match=key):
        weir.upsert("t", trips([1]), options=JOB | {key: value})
    assert files_under(".") == []


def test_all_refused_options_are_named_at_once():
    with pytest.raises(weir.UnsupportedError, match=r"(?s)hoodie\.a.*hoodie\.b"):
        weir.Table("t", options={"hoodie.a": 1, "className": "org.apache.hudi", "hoodie.b": 2})


@pytest.mark.parametrize(
    ("shape", "key", "value"),
    [
        ({}, "hoodie.index.type", "BUCKET"),
        ({}, WRITE + "keygenerator.class", "org.apache.hudi.keygen.NonpartitionedKeyGenerator"),
    ],
)
def test_an_option_that_contradicts_the_table_is_refused(shape, key, value):
    load(**shape)
    with pytest.raises(weir.InvalidInputError, match=f"{key}.*unlike this one"):
        weir.upsert("t", trips([1]), options={key: value})


def test_a_local_index_is_refused_for_a_global_key():
    load(global_key=True)
    with pytest.raises(weir.InvalidInputError, match="global key"):
        weir.upsert("t", trips([1]), options={"hoodie.index.type": "BLOOM"})


def test_a_stored_table_keeps_its_number_of_buckets():
    load(buckets=4)
    assert weir.upsert("t", trips([1]), options={"hoodie.index.type": "BUCKET"}).input_rows == 1


@pytest.mark.parametrize(
    ("call", "more", "remedy"),
    [
        (weir.append, {WRITE + "operation": "bulk_insert"}, "combine.before.insert=true"),
        (
            weir.upsert,
            {WRITE + "payload.class": "OverwriteWithLatestAvroPayload"},
            "leave out .*precombine.field",
        ),
    ],
)
def test_rows_with_one_key_are_refused_where_spark_treats_them_otherwise(call, more, remedy):
    with pytest.raises(weir.InvalidInputError, match=f"the key '1'.*{remedy}"):
        call("t", [trips([1], fare=9), trips([1], fare=2)], options=JOB | more)
    assert call("t", trips([1, 2]), options=JOB | more).inserted == 2


def test_sparks_option_for_missing_columns_is_obeyed():
    table, options = load(count=2), {"hoodie.write.set.null.for.missing.columns": True}
    weir.upsert("t", {"id": [1], "part": [1]}, options=options)
    assert table.to_arrow(where="id = 1")["fare"].to_pylist() == [None]


def test_a_job_with_the_timestamp_generator_goes_on_in_sparks_table():
    Path("t/.hoodie").mkdir(parents=True)
    Path("t/.hoodie/hoodie.properties").write_text(
        "hoodie.table.name=t\nhoodie.table.version=8\nhoodie.table.keygenerator.type=TIMESTAMP\n"
        "hoodie.table.recordkey.fields=id\nhoodie.table.partition.fields=at\n"
        "hoodie.table.timeline.timezone=UTC\n"
    )
    job = {
        WRITE + "keygenerator.class": "org.apache.hudi.keygen.TimestampBasedKeyGenerator",
        "hoodie.keygen.timebased.timestamp.type": "UNIX_TIMESTAMP",
        "hoodie.keygen.timebased.output.dateformat": "yyyy/MM",
        "hoodie.index.type": "BLOOM",
    }
    rows = {"id": [1], "at": [40 * 86400]}
    with pytest.raises(weir.InvalidInputError, match='other_writers="none"'):
        weir.upsert("t", rows, options=job)
    weir.upsert("t", rows, options=job, other_writers="none")
    assert weir.upsert("t", rows).updated == 1
    assert [each.partition for each in weir.Table("t").files()] == ["1970/02"]
    assert weir.Table("t").drop_metadata() == []
