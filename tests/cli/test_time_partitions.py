"""`--partition-by 'day(ts)'` and the like, without Spark."""

import json
import os
import re
from pathlib import Path

import pytest

from tests.support.command import assert_same_rows, read, run, weir
from tests.support.refusals import refusal, rows_of_table, write_text
from tests.support.sample_tables import SAMPLE_NAMES, each_sample, unpack_sample

ROWS = """id,city,ts,d,n
1,Oslo,2024-12-31T23:30:00Z,2024-12-31,1
2,Oslo,2025-01-01T00:30:00+02:00,2025-01-01,1
3,Lima,1969-12-31T22:00:00Z,1969-12-31,1
4,Lima,,,1
"""
BY_DAY = ["--key", "id", "--partition-by", "day(ts)"]


def folders():
    return [path for _, path in sorted(zip(*places().values(), strict=True))]


def places():
    return read("t", "--meta").select(["id", "_hoodie_partition_path"]).to_pydict()


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("year(ts)", ["2024", "2024", "1969", "1970"]),
        ("month(d)", ["2024-12", "2025-01", "1969-12", "1970-01"]),
        ("day(d)", ["2024-12-31", "2025-01-01", "1969-12-31", "1970-01-02"]),
        ("hour(ts)", ["2024-12-31-23", "2024-12-31-22", "1969-12-31-22", "1970-01-01-00"]),
        ("city,year(ts),n", ["Oslo/2024/1", "Oslo/2024/1", "Lima/1969/1", "Lima/1970/1"]),
    ],
)
def test_folders_are_in_utc_whatever_the_zone(terms, expected):
    flags = ["--key", "id", "--partition-by", terms]
    zone = os.environ | {"TZ": "Asia/Tokyo"}
    assert run("upsert", "t", "-", *flags, stdin=ROWS.encode(), env=zone).returncode == 0
    assert folders() == expected
    assert json.loads(weir("info", "t", "--json"))["partition_by"] == terms.split(",")
    assert f"by {terms.replace(',', ', ')}" in weir("info", "t").decode()


def test_later_writes_may_repeat_the_flag_but_not_change_it():
    write_text("upsert", ROWS, *BY_DAY)
    assert write_text("upsert", ROWS, "--partition-by", "DAY( TS )")["inserted"] == 0
    for other in ("ts", "month(ts)", "day(d)"):
        said = refusal("upsert", "t", "-", "--partition-by", other, stdin=ROWS)
        assert f"partitioning is day(ts), not {other}" in said


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["day(city)"], "but city is string; convert it, or give --schema 'city timestamp'"),
        (["day(n)"], "day(n) needs a timestamp or a date, but n is int64"),
        (["hour(d)"], "d is a date; partition by day(d)"),
        (["week(ts)"], "give a column, or year, month, day or hour of one"),
        (["day(time)"], "there is no partition column 'time'"),
        (["year(ts),month(ts)"], "cannot have both year(ts) and month(ts)"),
        (["day(d),d"], "is named twice"),
        (["ts"], "partition by day(ts)"),
        (
            ["day(ts)", "--set", "hoodie.datasource.write.hive_style_partitioning=true"],
            "hive_style_partitioning=true does not go with day(ts)",
        ),
    ],
)
def test_what_cannot_be_right_is_refused_at_the_start(flags, message):
    assert message in refusal(
        "upsert", "t", "-", "--key", "id", "--partition-by", *flags, stdin=ROWS
    )
    assert not Path("t/.hoodie/hoodie.properties").exists()


def test_values_without_a_folder_are_refused():
    write_text("upsert", ROWS, "--key", "id", "--partition-by", "city,day(ts)")
    late = ROWS.replace("2024-12-31T", "10000-01-01T")
    assert "line 2: day(ts) has no folder" in refusal("upsert", "t", "-", stdin=late)
    nested = ROWS.replace("Lima", "Lima/2024-01-01")
    assert "would pass for the folder of the next" in refusal("upsert", "t", "-", stdin=nested)
    assert "has a ':'" in refusal("upsert", "t", "-", stdin=ROWS.replace("Lima", "a:b"))
    retype = ["overwrite", "t", "-", "--scope", "table", "--schema", "ts string"]
    assert "day(ts)" in refusal(*retype, stdin="id,city,ts,d,n\n1,Oslo,12,2024-12-31,1\n")


@pytest.mark.parametrize(
    "shape", [[], ["--table-type", "cow"], ["--buckets", "2"], ["--global-key"]]
)
def test_rows_are_updated_deleted_and_overwritten(shape):
    write_text("upsert", ROWS, *BY_DAY, *shape)
    write_text("upsert", "id,city,ts,d,n\n1,Oslo,2024-12-31T01:00:00Z,,2\n3,Lima,2020-01-01,,2\n")
    stayed = [] if "--global-key" in shape else [(3, 1)]
    assert rows_of_table("id", "n") == [(1, 2), (2, 1), *stayed, (3, 2), (4, 1)]
    write_text("delete", "id\n3\n4\n")
    assert rows_of_table("id") == [(1,), (2,)]
    write_text("upsert", "id,city,ts,d,n\n5,Rome,2025-02-02,,3\n")
    write_text("overwrite", "id,city,ts,d,n\n6,Rome,2024-12-31,,3\n", "--scope", "partitions")
    assert rows_of_table("id") == [(5,), (6,)]
    weir("delete", "t", "--where", "ts < '2025-01-01'")
    assert rows_of_table("id") == [(5,)]
    weir("check", "t")


def test_a_view_can_have_them():
    write_text("upsert", ROWS, "--key", "id")
    query = "SELECT id, ts FROM t"
    weir("view", "create", "v", "--sql", query, "--table", "t=t", "--partition-by", "year(ts)")
    write_text("upsert", "id,city,ts,d,n\n3,Lima,2020-01-01,,2\n")
    weir("view", "refresh", "v")
    assert_same_rows(read("v"), read("t").select(["id", "ts"]))
    assert read("v", "--where", "_hoodie_partition_path = '2020'")["id"].to_pylist() == [3]


@each_sample(*(name for name in SAMPLE_NAMES if "timebased" not in name))
def test_a_filter_on_a_sample_finds_each_value_and_skips_the_rest(name, tmp_path):
    table = unpack_sample(name, tmp_path)
    properties = table / ".hoodie/hoodie.properties"
    # With a record index, a row may have been updated in the folder of its former time.
    properties.write_text(properties.read_text().replace(",record_index", ""))
    (column,) = re.findall(r"partition\.fields=(\w+)", properties.read_text())
    values = read(table)[column].to_pylist()
    for value in values:
        for test, passes in (("=", value.__eq__), ("<", value.__gt__), (">=", value.__le__)):
            found = read(table, "--where", f"{column} {test} {value!r}")[column].to_pylist()
            assert sorted(found) == sorted(filter(passes, values))
    for file in table.glob("2*/**/*.parquet"):
        file.write_bytes(b"?" * file.stat().st_size)
    earlier = "1999-01-01"
    assert read(table, "--where", f"{column} = {earlier!r}").num_rows == 0
