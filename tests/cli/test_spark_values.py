"""Values that Spark and Hudi read otherwise than the Parquet types alone would say."""

import io
import math
import struct
from datetime import UTC, date, datetime
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.command import read, run, weir, write
from tests.support.damage import edit_commits

INSTANT = pa.timestamp("us", "UTC")
DAY = 86_400 * 10**6
NOON = DAY // 2
LEGACY = {
    "org.apache.spark.version": "3.5.5",
    "org.apache.spark.legacyDateTime": "",
    "org.apache.spark.legacyINT96": "",
    "org.apache.spark.timeZone": "UTC",
}
# The days that Spark stores in the Julian calendar, and the dates that it reads them as.
JULIAN = {
    -719_164: date(1, 1, 1),
    -682_946: date(100, 3, 1),  # 29 February, which that year has only in the Julian calendar.
    -682_945: date(100, 3, 1),
    -171_586: date(1500, 3, 10),
    -141_428: date(1582, 10, 4),
    -141_427: date(1582, 10, 15),
    19_849: date(2024, 5, 6),
}


def noon(day):
    return datetime(day.year, day.month, day.day, 12, tzinfo=UTC)


def julian_rows():
    days = pa.array(JULIAN, pa.date32())
    times = pa.array([day * DAY + NOON for day in JULIAN], INSTANT)
    both = pa.StructArray.from_arrays([days, times], ["d", "t"])
    nested = pa.ListArray.from_arrays(range(len(JULIAN) + 1), both)
    return pa.table({"id": range(len(JULIAN)), "d": days, "t": times, "nested": nested})


def assert_has_sparks_values():
    assert read("t").sort_by("id").to_pylist() == [
        {"id": n, "d": day, "t": noon(day), "nested": [{"d": day, "t": noon(day)}]}
        for n, day in enumerate(JULIAN.values())
    ]


def refusal(*arguments):
    done = run(*arguments)
    assert done.returncode == 1
    return done.stderr.decode()


@pytest.mark.parametrize("as_int96", [False, True])
def test_parquet_input_in_the_legacy_calendar_gives_sparks_values(as_int96):
    rows = julian_rows().replace_schema_metadata(LEGACY)
    pq.write_table(rows, "in.parquet", use_deprecated_int96_timestamps=as_int96)
    weir("upsert", "t", "in.parquet", "--key=id")
    assert_has_sparks_values()


def test_avro_input_in_the_legacy_calendar_gives_sparks_values():
    day = {"name": "d", "type": {"type": "int", "logicalType": "date"}}
    schema = {"type": "record", "name": "r", "fields": [{"name": "id", "type": "long"}, day]}
    with Path("in.avro").open("wb") as file:
        fastavro.writer(file, schema, [{"id": 1, "d": -719_164}], metadata=dict(LEGACY))
    weir("upsert", "t", "in.avro", "--key=id")
    assert read("t")["d"].to_pylist() == [date(1, 1, 1)]


@pytest.mark.parametrize(("version", "expected"), [("2.4.8", 10), ("3.0.0", 20)])
def test_spark_2_has_the_legacy_calendar_without_saying_so(version, expected):
    rows = pa.table({"id": [1], "d": pa.array([-171_586], pa.date32())})
    pq.write_table(
        rows.replace_schema_metadata({"org.apache.spark.version": version}), "in.parquet"
    )
    weir("upsert", "t", "in.parquet", "--key=id")
    assert read("t")["d"].to_pylist() == [date(1500, 3, expected)]


@pytest.mark.parametrize("zone", [{"org.apache.spark.timeZone": "Europe/Oslo"}, {}])
def test_a_legacy_time_that_depends_on_the_writers_zone_is_refused(zone):
    footer = {key: value for key, value in LEGACY.items() if "timeZone" not in key} | zone
    for year in [1899, 1900]:
        rows = pa.table({"id": [1], "t": pa.array([noon(date(year, 6, 1))], INSTANT)})
        pq.write_table(rows.replace_schema_metadata(footer), f"{year}.parquet")
    assert "column t: it has a timestamp before 1900" in refusal(
        "upsert", "t", "1899.parquet", "--key=id"
    )
    weir("upsert", "t", "1900.parquet", "--key=id")
    assert read("t")["t"].to_pylist() == [noon(date(1900, 6, 1))]


def test_an_int96_that_has_wrapped_is_refused_but_the_end_of_time_is_read():
    last = datetime(9999, 12, 31, 23, 59, 59, 999_999, tzinfo=UTC)
    far = pa.array([10**16], pa.timestamp("ms", "UTC"))
    for name, times in [("far", far), ("last", pa.array([last], INSTANT))]:
        rows = pa.table({"id": [1], "t": times})
        pq.write_table(rows, f"{name}.parquet", use_deprecated_int96_timestamps=True)
    assert "INT96" in refusal("upsert", "t", "far.parquet", "--key=id")
    weir("upsert", "t", "last.parquet", "--key=id")
    assert read("t")["t"].to_pylist() == [last]


def as_legacy_parquet(base):
    out = io.BytesIO()
    pq.write_table(pq.ParquetFile(base).read().replace_schema_metadata(LEGACY), out)
    return out.getvalue()


def test_a_legacy_base_file_is_filtered_and_rewritten_by_sparks_values():
    write("upsert", "t", julian_rows(), "--key=id", "--table-type=cow")
    [base] = Path("t").glob("*.parquet")
    base.write_bytes(as_legacy_parquet(base))
    assert_has_sparks_values()
    write("upsert", "t", julian_rows().slice(6))
    assert_has_sparks_values()


def test_statistics_in_the_legacy_calendar_skip_no_row():
    write("upsert", "t", julian_rows().slice(3, 1), "--key=id")
    [base] = Path("t").glob("*.parquet")
    base.write_bytes(as_legacy_parquet(base))
    for where in ["d = '1500-03-10'", "t < '1500-03-11'"]:
        assert read("t", "--where", where)["id"].to_pylist() == [3]


def test_a_parquet_log_block_in_the_legacy_calendar_gives_sparks_values():
    write("upsert", "t", julian_rows(), "--key=id")
    instant = write("upsert", "t", julian_rows())["instant"].encode()
    [base], [log] = Path("t").glob("*.parquet"), Path("t").glob(".*.log.*")
    schema, content = (
        pq.read_metadata(base).metadata[b"parquet.avro.schema"],
        as_legacy_parquet(base),
    )
    body = struct.pack(">iiiii", 1, 5, 2, 0, len(instant)) + instant
    body += struct.pack(">ii", 2, len(schema)) + schema
    body += struct.pack(">q", len(content)) + content + struct.pack(">i", 0)
    log.write_bytes(
        b"#HUDI#" + struct.pack(">q", len(body) + 8) + body + struct.pack(">q", len(body) + 14)
    )
    assert_has_sparks_values()


def test_milliseconds_that_hudi_labelled_as_microseconds_are_repaired():
    moment = datetime(2024, 5, 6, 7, 8, 9, 123_000, tzinfo=UTC)
    number = 1_714_979_289_123

    def rows(ids, value):
        times = [value] * len(ids)
        return pa.table(
            {
                "id": ids,
                "t": pa.array(times, INSTANT),
                "s": pa.array([{"t": [t]} for t in times], pa.struct([("t", pa.list_(INSTANT))])),
                "m": pa.array([[("k", t)] for t in times], pa.map_(pa.string(), INSTANT)),
            }
        )

    write("upsert", "t", rows([1, 2], number), "--key=id", "--table-version=6")
    write("upsert", "t", rows([2], number))
    edit_commits("t", lambda text: text.replace("timestamp-micros", "timestamp-millis"))
    expected = rows([1, 2], moment).to_pylist()
    assert read("t").sort_by("id").to_pylist() == expected
    assert read("t", "--where", "t > '2024-01-01'").num_rows == 2
    weir("compact", "t")
    assert read("t").sort_by("id").to_pylist() == expected


def test_files_have_no_bounds_that_leave_nan_out_and_name_their_calendar():
    rows = pa.table({"id": [1, 2], "d": [1.0, math.nan], "f": [[math.nan], [1.0]], "x": [1.0, 2.0]})
    write("upsert", "t", rows, "--key=id")
    weir("read", "t", "-o", "out.parquet")
    [base] = Path("t").glob("*.parquet")
    for path in (base, "out.parquet"):
        footer = pq.read_metadata(path)
        chunks = [footer.row_group(0).column(n) for n in range(footer.num_columns)][-4:]
        assert {
            c.path_in_schema for c in chunks if c.is_stats_set and c.statistics.has_min_max
        } == {"id", "x"}
        assert footer.metadata[b"org.apache.spark.version"] >= b"3.1.0"
    assert read("t", "--where", "d > 100")["id"].to_pylist() == [2]
