"""Hudi reads and writes the tables that Weir partitions by time."""

from datetime import UTC, datetime

import pyarrow as pa
import pytest

from tests.interop.agreement import assert_agree, assert_hudi_rs_reads
from tests.interop.judges import judged
from tests.support.command import SOAK, assert_same_rows, read, write

TIMES = [
    datetime(2024, 1, 2, 3, 4, 5, 6, UTC),
    datetime(2024, 1, 2, 15, tzinfo=UTC),
    datetime(2024, 2, 3, 11, tzinfo=UTC),
    None,
    datetime(1969, 12, 31, 23, 59, 59, 999_999, UTC),
    datetime(1950, 5, 5, 5, tzinfo=UTC),
]
CITIES = ["Oslo", "Europe/Oslo", None, "_50%41 a=b #?*[{ø"]
LAYOUTS = {
    "day": ["--key", "id", "--partition-by", "day(at)"],
    "mixed": ["--key", "id,n", "--partition-by", "city,hour(at)", "--buckets", "2"],
    "dates": ["--key", "id", "--partition-by", "month(on_day),city", "--global-key"],
}
FILTERS = [
    "at >= timestamp '2024-01-02 10:00:00'",
    "at < timestamp '2024-01-02 10:00:00' and city = 'Oslo'",
    "at = timestamp '2024-01-02 15:00:00' or on_day = date '2024-02-03'",
    "at is null",
]


def events(ids, v, shift=0):
    times = [TIMES[(i + shift) % len(TIMES)] for i in ids]
    return pa.table(
        {
            "id": ids,
            "n": [7] * len(ids),
            "city": pa.array([CITIES[i % len(CITIES)] for i in ids], pa.string()),
            "at": pa.array(times, pa.timestamp("us", "UTC")),
            "on_day": pa.array([time and time.date() for time in times], pa.date32()),
            "v": [v] * len(ids),
        }
    )


def create(table, version, layout, kind="mor"):
    flags = ["--table-version", version, "--table-type", kind, "--ordering-by", "v"]
    write("upsert", table, events([0, 1, 2, 3, 4, 5], 1), *flags, *LAYOUTS[layout])
    write("upsert", table, events([1], 2))


@judged(
    [("1.2.0", 9, "mor", "mixed"), ("1.0.2", 8, "mor", "dates"), ("0.15.0", 6, "cow", "day")],
    kind=["cow", "mor"],
    layout=list(LAYOUTS),
)
def test_hudi_reads_filters_and_goes_on_writing(hudi, table, release, version, kind, layout):
    create(table, version, layout, kind)
    ours = assert_agree(hudi, table, pa.concat_tables([events([0, 2, 3, 4, 5], 1), events([1], 2)]))
    assert_hudi_rs_reads(table, read(table))
    folder = ours["_hoodie_partition_path"][0]
    for where in [*FILTERS[: None if SOAK else 2], f"_hoodie_partition_path = '{folder}'"]:
        expected = read(table, "--where", where)
        assert expected.num_rows > 0
        assert_same_rows(hudi.read(table, where=where), expected)

    # Under the global key, each row moves to another folder.
    changed = events([0, 1, 2, 3, 4, 5, 6], 3, shift=2 if layout == "dates" else 0)
    # Hudi 1.0's column statistics fail on a null date in a log, whatever the partitioning.
    no_statistics = {"hoodie.metadata.index.column.stats.enable": "false"}
    hudi.write_on_defaults(
        table, changed, no_statistics if (release, kind) == ("1.0.2", "mor") else {}
    )
    assert_agree(hudi, table, changed)
    changed = changed.set_column(5, "v", pa.array([4] * 7))
    write("upsert", table, changed)
    assert_agree(hudi, table, changed)


def test_bulk_inserts_and_deletes_find_the_folders(hudi, table, release, version):
    create(table, version, "day")
    added = events([6, 7, 8, 9, 10, 11], 1)
    hudi.write(table, added, {"hoodie.datasource.write.operation": "bulk_insert"})
    hudi.write(
        table, events([0, 1, 2, 3, 4, 5], 2), {"hoodie.datasource.write.operation": "delete"}
    )
    assert_agree(hudi, table, added)
    assert write("upsert", table, events([6, 7, 8, 9, 10, 11], 2))["updated"] == 6


@pytest.mark.parametrize(
    ("release", "version"), [("1.0.2", 8), *([("1.2.0", 9), ("0.15.0", 6)] if SOAK else [])]
)
def test_spark_sql_reads_but_refuses_to_write(hudi, table, release, version):
    create(table, version, "day")
    before = read(table)
    hudi.sql("DROP TABLE IF EXISTS by_day", f"CREATE TABLE by_day USING hudi LOCATION '{table}'")
    found = hudi.query(f"SELECT * FROM by_day WHERE {FILTERS[0]}")
    assert_same_rows(found, read(table, "--where", FILTERS[0]))
    with pytest.raises(RuntimeError, match=r"partition path in proper format|Config conflict"):
        hudi.sql("INSERT INTO by_day SELECT 0, 7, 'Oslo', current_timestamp(), current_date(), 9")
    hudi.sql("DROP TABLE by_day")
    assert_same_rows(read(table), before)

    # CREATE TABLE has dropped properties in the older releases, and this write puts them back.
    write("upsert", table, events([0], 2))
    hudi.write(table, events([0, 1, 2, 3, 4, 5], 3))
    assert_agree(hudi, table, events([0, 1, 2, 3, 4, 5], 3))
