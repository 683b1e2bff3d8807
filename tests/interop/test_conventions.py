"""Weir keys, places and times its writes as the Spark job that owns a table does."""

import contextlib
import datetime
import json
import os
import random
import zoneinfo

import pyarrow as pa
import pytest

from tests.interop.agreement import assert_agree
from tests.interop.owned import ALONE, USUAL_INDEX, assert_refused, properties
from tests.interop.referee import Referee
from tests.interop.spark_tables import WRITE, create, shape
from tests.support.command import SOAK, assert_same_rows, read, run, to_stream, write

TIME = "hoodie.keygen.timebased."
GENERATOR = WRITE + "keygenerator.class"
UTC = datetime.UTC


def rows(ids, ts, key=lambda n: n):
    ids = list(ids)
    times = [
        datetime.datetime(2024, 2, 28, 20, tzinfo=UTC)
        + n * datetime.timedelta(hours=3, milliseconds=120)
        for n in ids
    ]
    return pa.table(
        {
            "id": [key(n) for n in ids],
            "ts": [ts] * len(ids),
            "part": [f"p{n % 2}" for n in ids],
            "level": [n % 2 for n in ids],
            "at": pa.array(times, pa.timestamp("us", "UTC")),
            "seconds": [int(time.timestamp()) for time in times],
            "day": [f"{time:%Y-%m-%d}" for time in times],
        }
    )


def flags_of(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def assert_take_turns(hudi, table, options, *flags, key=lambda n: n):
    """On a table with the rows 0 to 11. Each engine must find the other's rows."""
    write("upsert", table, rows([*range(6), 12, 13], 2, key), *ALONE, *flags)
    hudi.write(table, rows([0, 12], 3, key), options)
    write("delete", table, rows([1, 7], 4, key))
    expected = [
        rows([0, 12], 3, key),
        rows([2, 3, 4, 5, 13], 2, key),
        rows([6, 8, 9, 10, 11], 1, key),
    ]
    # Spark takes a partition column's values from the path.
    columns = ["id", "ts"]
    ours = read(table, "--meta")
    assert_same_rows(ours, pa.concat_tables(expected).select(columns))
    assert_same_rows(
        hudi.read(table), ours.select([*columns, "_hoodie_record_key", "_hoodie_partition_path"])
    )
    return ours


def refuses(table, saying, *flags, key=lambda n: n):
    stream = to_stream(rows([0], 2, key))
    assert_refused(table, "upsert", table, "-", *ALONE, *flags, stdin=stream, saying=saying)


@pytest.mark.parametrize(
    ("release", "version", "more", "first_key"),
    [
        ("0.15.0", 6, {}, "0"),
        ("1.2.0", 8, {"hoodie.write.complex.keygen.validation.enable": "false"}, "id:0"),
    ],
)
def test_a_one_field_complex_key(hudi, release, version, more, first_key, table):
    options = shape(version) | {WRITE + "partitionpath.field": "part,level"} | more
    hudi.write(table, rows(range(12), 1), options)
    other = "VALUE_ONLY" if ":" in first_key else "FIELD_PREFIXED"
    refuses(
        table,
        "would not find the stored rows",
        f"--set=hoodie.table.complex.keygenerator.encoding={other}",
    )
    assert first_key in assert_take_turns(hudi, table, options)["_hoodie_record_key"].to_pylist()


@pytest.mark.parametrize("as_text", ["false", "true"])
def test_a_timestamp_key(hudi, as_text, table):
    options = shape(9) | {WRITE + "recordkey.field": "id,at"}
    options[WRITE + "keygenerator.consistent.logical.timestamp.enabled"] = as_text
    hudi.write(table, rows(range(12), 1), options)
    keys = assert_take_turns(hudi, table, options)["_hoodie_record_key"].to_pylist()
    assert ("id:0,at:2024-02-28 20:00:00.0" in keys) == (as_text == "true")


@pytest.mark.parametrize(("release", "version"), [("0.15.0", 6), ("1.2.0", 9)])
def test_the_custom_generator(hudi, release, version, table):
    settings = {
        WRITE + "partitionpath.field": "part:SIMPLE,seconds:TIMESTAMP",
        TIME + "timestamp.type": "UNIX_TIMESTAMP",
        TIME + "output.dateformat": "yyyy/MM/dd",
        TIME + "output.timezone": "Asia/Kolkata",
    }
    options = shape(version) | settings | {GENERATOR: "org.apache.hudi.keygen.CustomKeyGenerator"}
    options[WRITE + "hive_style_partitioning"] = "true"
    hudi.write(table, rows(range(12), 1), options)
    if version == 6:
        refuses(table, "would go to 'part=p")
        refuses(table, "would go to", *flags_of(settings | {TIME + "output.timezone": "UTC"}))
    paths = assert_take_turns(hudi, table, options, *flags_of(settings))["_hoodie_partition_path"]
    assert "part=p0/seconds=2024/02/29" in paths.to_pylist()


def test_a_table_that_spark_sql_partitions_by_a_timestamp(hudi, table):
    hudi.sql(*create(table, 9, "id BIGINT, ts BIGINT, at TIMESTAMP", "PARTITIONED BY (at)"))
    ours = rows([0, 1], 2).select(["id", "ts", "at"])
    assert_refused(
        table, "upsert", table, "-", *ALONE, stdin=to_stream(ours), saying="no row to tell by"
    )
    hudi.sql("INSERT INTO t VALUES (1, 1, TIMESTAMP '2024-02-28 23:00:00.120')")
    assert write("upsert", table, ours, *ALONE)["updated"] == 1
    hudi.sql("REFRESH TABLE t", "UPDATE t SET ts = 3 WHERE id = 0")
    assert_same_rows(hudi.read(table), pa.table({"id": [0, 1], "ts": [3, 2]}))
    assert (table / "at=2024-02-28 20%3A00%3A00").is_dir()


def test_dates_with_slashes(hudi, table):
    options = shape(9) | {WRITE + "partitionpath.field": "day"}
    options[WRITE + "slash.separated.date.partitioning"] = "true"
    hudi.write(table, rows(range(12), 1), options)
    assert (
        "2024/02/28"
        in assert_take_turns(hudi, table, options)["_hoodie_partition_path"].to_pylist()
    )


TIME_CASES = [
    {"timestamp.type": "UNIX_TIMESTAMP", "output.dateformat": "yyyy/MM/dd/HH"},
    {
        "timestamp.type": "EPOCHMILLISECONDS",
        "output.dateformat": "yy-M-d h.m.s.SS a",
        "timezone": "GMT+8:00",
    },
    {
        "timestamp.type": "EPOCHMICROSECONDS",
        "output.dateformat": "xxxx'W'ww-e EEE EEEE DDD",
        "output.timezone": "America/New_York",
    },
    {
        "timestamp.type": "SCALAR",
        "timestamp.scalar.time.unit": "days",
        "output.dateformat": "'y='YYYY MMM MMMM''Z ZZ",
        "timezone": "Australia/Adelaide",
    },
    {"input.dateformat": "yyyy-MM-dd'T'HH:mm:ss.SSSZ", "output.dateformat": "yyyyMMddHH"},
    {
        "input.dateformat": "yyyyMMddHHmmss, dd/MMM/yy hh:mm a",
        "output.dateformat": "yyyy-MM-dd HH",
        "input.timezone": "Asia/Tokyo",
        "output.timezone": "Europe/Oslo",
    },
    {
        "input.dateformat": "yyyy-MM-dd'T'HH:mm:ssZZ,yyyy-MM-dd",
        "output.dateformat": "yyyy/MM/dd/HH",
        "timezone": "Europe/London",
    },
]
FORMATS = {
    "yyyy-MM-dd'T'HH:mm:ss.SSSZ": "%Y-%m-%dT%H:%M:%S.12%z",
    "yyyyMMddHHmmss": "%Y%m%d%H%M%S",
    "dd/MMM/yy hh:mm a": "%-d/%b/%y %I:%M %p",
    "yyyy-MM-dd'T'HH:mm:ssZZ": "%Y-%m-%dT%H:%M:%SZ",
    "yyyy-MM-dd": "%Y-%m-%d",
}
PER_SECOND = {
    "UNIX_TIMESTAMP": 1,
    "EPOCHMILLISECONDS": 1e3,
    "EPOCHMICROSECONDS": 1e6,
    "SCALAR": 1 / 86400,
}


@pytest.mark.parametrize("case", TIME_CASES, ids=lambda case: case["output.dateformat"])
def test_the_timestamp_generator_names_hudis_folders(hudi, case, table):
    seed = int(os.environ.get("WEIR_SEED", "20130101"))
    print("seed", seed)
    chance = random.Random(seed)
    seconds = [
        chance.uniform(-2e8 if "GMT" in case.get("timezone", "") else 1e8, 2e9)
        for _ in range(2000 if SOAK else 60)
    ]
    if "input.dateformat" in case:
        zones = [datetime.timezone(datetime.timedelta(minutes=m)) for m in (0, -210, 345)]
        formats = [FORMATS[pattern.strip()] for pattern in case["input.dateformat"].split(",")]
        values = [
            datetime.datetime.fromtimestamp(n, chance.choice(zones)).strftime(
                chance.choice(formats)
            )
            for n in seconds
        ]
    else:
        values = [int(n * PER_SECOND[case["timestamp.type"]]) for n in seconds]
    values.append(None)
    settings = {
        TIME + key: value for key, value in ({"timestamp.type": "DATE_STRING"} | case).items()
    }
    fields = {WRITE + "recordkey.field": "id", WRITE + "partitionpath.field": "at"}
    expected = hudi.time_folders(settings | fields, values)

    (table / ".hoodie").mkdir(parents=True)
    (table / ".hoodie/hoodie.properties").write_text(
        "hoodie.table.name=t\nhoodie.table.version=8\nhoodie.table.keygenerator.type=TIMESTAMP\n"
        "hoodie.table.recordkey.fields=id\nhoodie.table.partition.fields=at\n"
    )
    stream = pa.table({"id": range(len(values)), "at": values})
    write("upsert", table, stream, *ALONE, USUAL_INDEX, *flags_of(settings))
    assert read(table, "--meta").sort_by("id")["_hoodie_partition_path"].to_pylist() == expected
    bad = "yesterday" if "input.dateformat" in case else 2**62
    refusal = run("upsert", table, "-", stdin=to_stream(pa.table({"id": [0], "at": [bad]})))
    assert (refusal.returncode, b"cannot read as a time" in refusal.stderr) == (2, True)


@pytest.mark.parametrize(("release", "version"), [("0.15.0", 6), ("1.2.0", 9)])
def test_buckets_that_the_table_does_not_record(hudi, release, version, table):
    """The releases split these keys differently."""

    def key(n):
        return f"x,y{n}" if n % 2 else f"10:{n}"

    hashed = {"hoodie.bucket.index.hash.field": "id"}
    options = shape(version) | hashed | {WRITE + "recordkey.field": "id,day"}
    options |= {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": "5"}
    hudi.write(table, rows(range(12), 1, key), options)
    assert "hoodie.index.type" not in properties(table)
    refuses(table, "with --buckets", key=key)
    assert_refused(table, "cluster", table, *ALONE, saying="with --buckets")
    refuses(table, "does not fit 2 buckets", "--buckets=2", *flags_of(hashed), key=key)
    refuses(table, "but would go to", "--buckets=10", *flags_of(hashed), key=key)
    refuses(table, "but would go to", "--buckets=5", key=key)
    assert_take_turns(hudi, table, options, "--buckets=5", *flags_of(hashed), key=key)


ZONES = [
    ("0.15.0", 6, "America/Los_Angeles"),
    ("1.2.0", 9, "Asia/Kolkata"),
    ("1.0.2", 8, "America/Los_Angeles"),
]


@pytest.mark.spark
@pytest.mark.parametrize(("release", "version", "zone"), ZONES if SOAK else ZONES[:1])
def test_a_timeline_in_sparks_zone(release, version, zone, table, tmp_path):
    def now():
        return f"{datetime.datetime.now(zoneinfo.ZoneInfo(zone)):%Y%m%d%H%M%S}"

    options = shape(version, "COPY_ON_WRITE") | {"hoodie.metadata.enable": "true"}
    with contextlib.closing(Referee(release, tmp_path, zone=zone)) as hudi:
        hudi.write(table, rows(range(4), 1), options)
        alone, stream = "--other-writers=none", to_stream(rows([0], 2))
        ahead = "--set=weir.spark.timezone=Pacific/Auckland"
        assert_refused(table, "upsert", table, "-", alone, ahead, stdin=stream, saying="is ahead")
        for ts, flags in [(2, [alone]), (4, [f"--set=weir.spark.timezone={zone}"])]:
            start, stream = now(), to_stream(rows([0, 1], ts))
            done = run(
                "upsert", table, "-", "--json", *flags, stdin=stream, env=os.environ | {"TZ": "UTC"}
            )
            assert start <= json.loads(done.stdout)["instant"][:14] <= now()
            hudi.write(table, rows([1], ts + 1), options)
        assert_agree(hudi, table, pa.concat_tables([rows([0], 4), rows([1], 5), rows([2, 3], 1)]))
