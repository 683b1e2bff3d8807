"""`--schema` for input that has types of its own."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.command import read, run, to_stream, weir, write
from tests.support.refusals import rows_of_table, write_text

NAN = float("nan")
MIDNIGHT = datetime(2024, 12, 31, tzinfo=UTC)
TIMESTAMP = pa.timestamp("us", "UTC")


def with_ids(values):
    return pa.table({"id": range(len(values)), "v": values})


def refusal(rows, *flags, command="upsert"):
    done = run(command, "t", "-", "--key", "id", *flags, stdin=to_stream(rows))
    assert done.returncode == 2, done.stdout + done.stderr
    return done.stderr.decode()


@pytest.mark.parametrize(
    ("values", "declared", "kind", "expected"),
    [
        (pa.nulls(2), "date", pa.date32(), [None, None]),
        (pa.nulls(1), "array<int>", pa.list_(pa.int32()), [None]),
        ([1, None, -(2**31)], "int", pa.int32(), [1, None, -(2**31)]),
        (pa.array([7], pa.uint64()), "long", pa.int64(), [7]),
        ([1.0, NAN, None, 2.0**53], "long", pa.int64(), [1, None, None, 2**53]),
        ([12.34, NAN], "decimal(9, 2)", pa.decimal128(9, 2), [Decimal("12.34"), None]),
        ([0.5, 0.1], "float", pa.float32(), pa.array([0.5, 0.1], pa.float32()).to_pylist()),
        ([100000.0, NAN, 1.5], "string", pa.string(), ["100000", None, "1.5"]),
        ([Decimal("-0.05"), Decimal("0.00")], "string", pa.string(), ["-0.05", "0.00"]),
        ([Decimal("3.00")], "int", pa.int32(), [3]),
        ([0, 1], "boolean", pa.bool_(), [False, True]),
        (pa.array(["07", None]).dictionary_encode(), "int", pa.int32(), [7, None]),
        (["2024-12-31T01:00:00+01:00"], "timestamp", TIMESTAMP, [MIDNIGHT]),
        (pa.array([MIDNIGHT], pa.timestamp("ns")), "date", pa.date32(), [date(2024, 12, 31)]),
        ([date(2024, 12, 31)], "timestamp", TIMESTAMP, [MIDNIGHT]),
        ([[1.0, NAN], None, []], "array<int>", pa.list_(pa.int32()), [[1, None], None, []]),
        (
            pa.array([[("a", NAN), ("b", 2.0)]], pa.map_(pa.string(), pa.float64())),
            "map<string, int>",
            pa.map_(pa.string(), pa.int32()),
            [[("a", None), ("b", 2)]],
        ),
        (
            [{"a": 1.0}, None],
            "struct<a int, b date>",
            pa.struct({"a": pa.int32(), "b": pa.date32()}),
            [{"a": 1, "b": None}, None],
        ),
    ],
)
def test_a_column_gets_the_declared_type(values, declared, kind, expected):
    write("upsert", "t", with_ids(values), "--key", "id", "--schema", f"v {declared}")
    found = read("t").sort_by("id")["v"]
    assert found.type == kind
    assert found.to_pylist() == expected


@pytest.mark.parametrize(
    ("values", "declared"),
    [
        ([1, 2**31], "int"),
        ([NAN, 1.5], "long"),
        ([1.0, float("inf")], "long"),
        ([1.25, 1.255], "decimal(9, 2)"),
        ([1, 1000], "decimal(3, 1)"),
        ([0.5, 0.123456789], "float"),
        ([1, 2**53 + 1], "double"),
        (["1", "0.12345678901234567890123"], "double"),
        ([Decimal("1.0"), Decimal("1.5")], "int"),
        ([1, 2], "boolean"),
        (["2024-12-31", "03/04/2025"], "date"),
        ([MIDNIGHT, MIDNIGHT.replace(microsecond=1)], "date"),
        (pa.array([1000, 1001], pa.timestamp("ns")), "timestamp"),
        ([None, 20241231], "date"),
        ([[1.0], [2.0, 2.5]], "array<int>"),
        ([b"a", b"\xff"], "string"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_by_its_row(values, declared):
    said = refusal(with_ids(values), "--schema", f"v {declared}")
    assert "row 2: column v is " in said
    assert "correct the value, or declare another type" in said
    assert not Path("t/.hoodie/hoodie.properties").exists()


def test_files_of_each_format_and_their_folders_take_it():
    Path("in/m=01").mkdir(parents=True)
    pq.write_table(pa.table({"id": [1], "V": [1.0]}), "in/m=01/a.parquet")
    Path("in/m=01/b.arrow").write_bytes(to_stream(pa.table({"id": [2], "v": ["2"]})))
    fields = [{"name": "id", "type": "long"}, {"name": "v", "type": "long"}]
    with open("in/m=01/c.avro", "wb") as file:
        fastavro.writer(
            file, {"type": "record", "name": "r", "fields": fields}, [{"id": 3, "v": 3}]
        )
    Path("in/m=01/d.csv").write_text("id,v\n4,4\n")
    weir("upsert", "t", "in/*/*", "--key", "id", "--schema", "id int, v int, m int")
    assert set(read("t").schema.types) == {pa.int32()}
    assert rows_of_table("id", "v", "m") == [(n, n, 1) for n in (1, 2, 3, 4)]


def test_bad_rows_are_set_aside_under_their_own_numbers():
    values = [n + (0.5 if n in (0, 1, 4999, 7000) else 0.0) for n in range(9000)]
    ids = [None if n == 8000 else n for n in range(9000)]
    pq.write_table(pa.table({"id": ids, "v": values}), "in.parquet", row_group_size=2500)
    weir("upsert", "t", "in.parquet", "--key", "id", "--schema", "v int", "--bad-rows", "bad")
    numbers = [json.loads(line)["row"] for line in Path("bad").read_text().splitlines()]
    assert sorted(numbers) == [1, 2, 5000, 7001, 8001]
    assert sorted(read("t")["v"].to_pylist()) == sorted(set(range(9000)) - {n - 1 for n in numbers})


def test_names_and_the_table_must_agree_with_it():
    rows = pa.table({"id": [1], "fare": [1]})
    assert "names fares (did you mean" in refusal(rows, "--schema", "fares int")
    write("upsert", "t", rows, "--key", "id", "--schema", "fare int")
    wide = rows.set_column(1, "fare", pa.array([2**40]))
    assert "cannot take '1099511627776'" in refusal(wide, "--schema", "fare int")
    assert "but in the table it is int32" in refusal(rows, "--schema", "fare double")
    write("overwrite", "t", rows, "--scope", "table", "--schema", "fare double")
    assert read("t").schema.field("fare").type == pa.float64()
    write("delete", "t", pa.table({"id": ["1"], "fare": ["?"]}), "--schema", "id long, fare double")
    assert read("t").num_rows == 0


def test_a_decimal_of_pandas_keeps_the_declared_digits():
    frame = pa.table({"id": [1], "v": [Decimal("1.5")]}).to_pandas()
    write("upsert", "t", pa.Table.from_pandas(frame), "--key", "id", "--schema", "v decimal(5, 2)")
    assert read("t").schema.field("v").type == pa.decimal128(5, 2)


def test_a_field_that_the_input_lacks_still_counts_as_missing():
    write("upsert", "t", with_ids([{"a": 1, "b": 2}]), "--key", "id")
    flags = ["--schema", "v struct<a long, b long>", "--missing-columns", "keep"]
    write("upsert", "t", with_ids([{"a": 3.0}]), *flags)
    assert rows_of_table("v") == [({"a": 3, "b": 2},)]
    assert "also has the field 'c'" in refusal(with_ids([{"c": 1}]), *flags)


def test_a_declared_type_is_no_longer_a_guess():
    write_text("upsert", "id,v\n0,1\n", "--key", "id")
    write("upsert", "t", with_ids([2.0]), "--schema", "v long")
    write_text("upsert", "id,v\n0,007\n")
    assert rows_of_table("v") == [(7,)]
