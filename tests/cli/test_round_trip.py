"""CSV and JSON Lines say exactly what the table holds."""

import csv
import io
import json
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.support.command import read, weir, write

MUST_BE_QUOTED = [
    *["", " a", "a ", "\ta", "a,b", "a;b", "a|b", 'a"b', "a'b", "a\rb", "a\nb", "\r\n", "\ufeffa"],
    *["NA", "N/A", "n/a", "NULL", "null", "Null", "None", "\\N", "#N/A", "value", 'a\\"', "a,\\"],
]
BARE = ["a b", "a\\", "\\n", "a\x00b", "\x1b[0m", "é日本😀", "007", "true", "NaN", "#a", "nulls"]
DAYS = {
    0: "1970-01-01",
    -1: "1969-12-31",
    11_016: "2000-02-29",
    -719_162: "0001-01-01",
    -719_528: "0000-01-01",
    -719_529: "-0001-12-31",
    2_932_897: "10000-01-01",
    2**31 - 1: "5881580-07-11",
    -(2**31): "-5877641-06-23",
}
MICROS = {
    -1: "1969-12-31 23:59:59.999999Z",
    1_700_000_000_000_001: "2023-11-14 22:13:20.000001Z",
    2**63 - 1: "294247-01-10 04:00:54.775807Z",
    -(2**63): "-290308-12-21 19:59:05.224192Z",
}
DECIMALS = [
    "0.0000000000",
    "0.0000000001",
    "-0.0000000001",
    "-0.5000000000",
    "9" * 28 + "." + "9" * 10,
]
FLOATS = [float("nan"), float("inf"), float("-inf"), -0.0, 0.0, 0.1, 2.0**63, 1e22]
SINGLES = [*FLOATS, 3.4028234663852886e38, 1e-45, 7.038531e-26]
DOUBLES = [*FLOATS, 1.7976931348623157e308, 5e-324, 2.2250738585072014e-308, 1.2345678901234568e20]

AWKWARD = {
    "text": pa.array(MUST_BE_QUOTED + BARE),
    # The last two are "NULL" and "None" in base64.
    "bytes": pa.array([b"", b"\x00", b"\xff\xfe", b"5B\xcb", b"6\x89\xde"]),
    "int": pa.array([-(2**31), 2**31 - 1], pa.int32()),
    "long": pa.array([-(2**63), 2**63 - 1]),
    "single": pa.array(SINGLES, pa.float32()),
    "double": pa.array(DOUBLES),
    "decimal": pa.array(map(Decimal, DECIMALS), pa.decimal128(38, 10)),
    "date": pa.array(DAYS, pa.int32()).cast(pa.date32()),
    "timestamp": pa.array(MICROS, pa.timestamp("us", "UTC")),
}


def store(values):
    """The values, and then a null."""
    values = pa.concat_arrays([values, pa.nulls(1, values.type)])
    write(
        "upsert",
        "t",
        pa.table({"id": range(100, 100 + len(values)), "value": values}),
        "--key",
        "id",
    )


def test_csv_quotes_whatever_a_reader_could_take_for_something_else():
    store(AWKWARD["text"])
    cells = ['"' + text.replace('"', '""') + '"' for text in MUST_BE_QUOTED] + BARE + [""]
    lines = "".join(f"{n},{cell}\n" for n, cell in enumerate(cells, 100))
    assert weir("read", "t").decode() == "id,value\n" + lines


@pytest.mark.parametrize(
    ("kind", "texts"),
    [("date", DAYS.values()), ("timestamp", MICROS.values()), ("decimal", DECIMALS)],
)
def test_extremes_are_written_in_full(kind, texts):
    store(AWKWARD[kind])
    assert [line[4:] for line in weir("read", "t").decode().splitlines()[1:]] == [*texts, ""]


def test_any_column_name_survives():
    store(pa.array([1]))
    names = ["a,b", 'say "hi"', " padded", "two\nlines", "null", "back\\slash"]
    columns = ", ".join('id AS "' + name.replace('"', '""') + '"' for name in names)
    query = ["query", f"SELECT {columns} FROM t LIMIT 1", "--table", "t=t"]
    assert next(csv.reader(io.StringIO(weir(*query).decode(), newline=""))) == names
    assert list(json.loads(weir(*query, "--format", "jsonl"))) == names


def test_columns_of_one_name_are_told_apart():
    store(pa.array([1]))
    query = ["query", "SELECT id, value AS id, 3 AS id_2 FROM t WHERE id = 100", "--table", "t=t"]
    assert weir(*query) == b"id,id_3,id_2\n100,1,3\n"
    assert json.loads(weir(*query, "--format", "jsonl")) == {"id": 100, "id_3": 1, "id_2": 3}


def exactly(values):
    """Python has no such dates, and its == tells neither NaN nor -0."""
    if pa.types.is_temporal(values.type):
        values = values.cast(pa.int32() if values.type.bit_width == 32 else pa.int64())
    return repr(values.to_pylist())


def nest(values):
    """As a struct of a list of maps."""
    count = len(values)
    maps = pa.MapArray.from_arrays(range(count + 1), ['k "\n'] * count, values)
    return pa.StructArray.from_arrays([pa.ListArray.from_arrays(range(count + 1), maps)], ["all"])


@pytest.mark.sampled(3)
@pytest.mark.parametrize("extension", ["csv", "jsonl"])
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_values_read_back(kind, extension):
    values = pa.concat_arrays([AWKWARD[kind], pa.nulls(1, AWKWARD[kind].type)])
    rows = pa.table({"id": range(len(values)), "value": values, "nested": nest(values)})
    write("upsert", "t", rows, "--key", "id")
    weir("read", "t", "-o", f"out.{extension}")
    weir("delete", "t", "--where", "id >= 0")
    weir("upsert", "t", f"out.{extension}")
    found = read("t").sort_by("id").combine_chunks()
    assert exactly(found["value"]) == exactly(values)
    assert exactly(found["nested"].chunk(0).field("all").values.items) == exactly(values)
