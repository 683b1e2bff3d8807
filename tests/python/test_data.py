"""What goes in and comes out, for each library."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import weir
from tests.python.rows import SHAPE, commits, ids, load, trips
from tests.support.command import assert_same_rows, files_under, read
from tests.support.samples import every_type


def saved(rows):
    pq.write_table(rows, "in.parquet")
    return "in.parquet"


class OnlyAStream:
    def __init__(self, rows):
        self.__arrow_c_stream__ = rows.__arrow_c_stream__


FORMS = {
    "table": lambda rows: rows,
    "batch": lambda rows: rows.to_batches()[0],
    "reader": lambda rows: rows.to_reader(max_chunksize=7),
    "dataset": pyarrow.dataset.dataset,
    "pandas": lambda rows: rows.to_pandas(),
    "polars": pl.from_arrow,
    "lazy": lambda rows: pl.from_arrow(rows).lazy(),
    "duckdb": lambda rows: duckdb.connect().from_arrow(rows),
    "stream": OnlyAStream,
    "columns": lambda rows: rows.to_pydict(),
    "records": lambda rows: rows.to_pylist(),
    "arrays": lambda rows: [{name: rows[name].to_numpy() for name in rows.column_names}],
    "mixed": lambda rows: iter(
        [rows[:9].to_pandas(), *rows[9:20].to_pylist(), pl.from_arrow(rows[20:])]
    ),
    "path": saved,
    "paths": lambda rows: [saved(rows)],
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_input(form):
    assert weir.upsert("t", FORMS[form](trips(range(50))), key="id").inserted == 50
    assert read("t").sort_by("id") == trips(range(50))


def test_every_type_comes_back_as_the_command_reads_it():
    weir.upsert("t", every_type(range(300), 1), key="id")
    rows = weir.Table("t").read()
    assert rows.schema == read("t").schema == weir.Table("t").schema()
    for found in (rows.to_arrow(), pa.table(rows), pa.Table.from_batches(rows)):
        found.validate(full=True)
        assert_same_rows(found, every_type(range(300), 1))
    assert rows.to_polars().shape == rows.to_pandas().shape == read("t").shape
    assert duckdb.sql("SELECT count(*) FROM rows a JOIN rows b USING (id)").fetchall() == [(300,)]
    weir.upsert("copy", rows, key="id")
    assert_same_rows(read("copy"), read("t"))


NOON = datetime(2024, 6, 1, 12, 0, 0, 1, UTC)


@pytest.mark.parametrize(
    ("given", "kind", "value"),
    [
        (pa.array(["é"], pa.large_string()), pa.string(), "é"),
        (pa.array(["é" * 20], pa.string_view()), pa.string(), "é" * 20),
        (pd.Categorical(["b"], ["a", "b"], ordered=True), pa.string(), "b"),
        (pl.Series(["b"], dtype=pl.Categorical), pa.string(), "b"),
        (pl.Series(["b"], dtype=pl.Enum(["a", "b"])), pa.string(), "b"),
        (pl.Series([["a"]]), pa.list_(pa.string()), ["a"]),
        (np.array([255], np.uint8), pa.int32(), 255),
        (np.array([2**32 - 1], np.uint32), pa.int64(), 2**32 - 1),
        (np.array([2**64 - 1], np.uint64), pa.decimal128(20, 0), Decimal(2**64 - 1)),
        (np.array(["2024-06-01T12:00:00.000001"], "M8[ns]"), pa.timestamp("us", "UTC"), NOON),
        (pd.Series([NOON]).dt.tz_convert("Asia/Tokyo"), pa.timestamp("us", "UTC"), NOON),
        (np.array([np.nan], np.float32), pa.float32(), None),
        (pd.array([None], "Int64"), pa.int64(), None),
    ],
    ids=lambda value: str(value) if isinstance(value, pa.DataType) else "",
)
def test_types_follow_the_rules(given, kind, value):
    make = {pl.Series: pl.DataFrame}.get(type(given), pd.DataFrame)
    weir.upsert(
        "t", (pa.table if isinstance(given, pa.Array) else make)({"id": [1], "x": given}), key="id"
    )
    assert (read("t")["x"].type, read("t")["x"].to_pylist()) == (kind, [value])


@pytest.mark.parametrize(
    ("column", "words"),
    [
        (np.array([0, 1001], "M8[ns]"), "row 2: column x"),
        (np.array([1, 2], "m8[s]"), "no type for duration"),
        ([1, "a"], "column x has int and str"),
        ([date(2024, 1, 1), NOON], "date and datetime"),
        ([NOON, 5], "datetime and int"),
        ([1.5, True], "bool and float"),
        ([[1.5], [True]], "bool and float"),
        ([{"a": NOON}, {"a": 5}], "x.a has"),
        (pd.Series([pd.Timestamp(1000), pd.Timestamp(1001)], dtype=object), "finer"),
        (pd.period_range("2024-01", periods=2, freq="M"), "no type for period"),
        ([1, 2**70], "of one type"),
    ],
)
def test_what_would_lose_a_value_is_refused(column, words):
    columns = {"id": [1, 2], "x": column}
    records = [[{"id": n, "x": x} for n, x in enumerate(column)]] if type(column) is list else []
    for data in (pd.DataFrame(columns), columns, *records):
        with pytest.raises(weir.InvalidInputError, match=words):
            weir.upsert("t", data, key="id")
    assert files_under(".") == []


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ({"id": "12"}, "one str"),
        ({"id": 12}, "one int"),
        ({"id": ["1"], "x": []}, "differ in length"),
        ([{"id": "1"}, {}], "empty dict"),
        (pl.DataFrame({"id": ["1"], "x": pl.Series([object()], dtype=pl.Object)}), "objects"),
    ],
)
def test_what_only_looks_like_rows_is_refused(data, words):
    weir.upsert("t", {"id": ["1", "2", "12"]}, key="id")
    for write in (weir.upsert, weir.delete):
        with pytest.raises(weir.InvalidInputError, match=words):
            write("t", data)
    assert len(commits()) == 1


def test_a_pandas_column_of_only_nan_waits_for_its_type():
    weir.upsert("t", pd.DataFrame({"id": [1], "x": [np.nan]}), key="id")
    assert read("t").column_names == ["id"]
    weir.upsert("t", pd.DataFrame({"id": [2, 3], "x": [np.nan, 0.5]}))
    rows = read("t").sort_by("id")
    assert (rows["x"].type, rows["x"].to_pylist()) == (pa.float64(), [None, None, 0.5])


def test_pandas_nulls_and_maps_go_back_in():
    tags = pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int64()))
    rows = pa.table({"id": [1, 2], "at": [NOON, None], "n": [1, None], "tags": tags})
    weir.upsert("t", rows, key="id")
    frame = weir.Table("t").to_pandas()
    for number, data in enumerate((frame, [dict(row) for _, row in frame.iterrows()])):
        weir.upsert(f"copy{number}", data, key="id")
        assert read(f"copy{number}").sort_by("id").to_pylist() == rows.to_pylist()


@pytest.mark.parametrize("form", ["arrays", "frame", "row"])
def test_a_generator_may_fill_its_buffer_again(form):
    def items():
        buffer, row = np.zeros(100, np.int64), {"tags": []}
        frame = pd.DataFrame({"id": buffer}, copy=False)
        for start in range(0, 5000, 100):
            buffer[:] = range(start, start + 100)
            if form != "row":
                yield frame if form == "frame" else {"id": buffer}
            for number in buffer.tolist() if form == "row" else ():
                row["id"], row["tags"][:] = number, [number]
                yield row

    weir.upsert("t", items(), key="id")
    assert ids(weir.Table("t")) == list(range(5000))
    assert all(row.get("tags", [row["id"]]) == [row["id"]] for row in read("t").to_pylist())


def test_a_list_of_rows_is_typed_by_all_of_them():
    weir.upsert("t", [{"id": n, "x": n // 19_999 or None} for n in range(20_000)], key="id")
    assert read("t")["x"].drop_null().to_pylist() == [1]


def test_threads_that_share_an_iterator_get_each_row_once():
    weir.upsert("t", {"id": range(20_000), "part": [n % 200 for n in range(20_000)]}, **SHAPE)
    batches = iter(weir.Table("t").read())
    with ThreadPoolExecutor(4) as pool:
        shares = list(pool.map(lambda _: list(batches), range(4)))
    assert ids(pa.Table.from_batches(b for share in shares for b in share)) == list(range(20_000))


def test_only_an_index_with_a_name_is_data():
    frame = trips(range(9)).to_pandas()
    weir.upsert("t", frame[frame.id.isin([1, 2, 7])], key="id")
    weir.upsert("t", frame.set_index("id"))
    assert read("t").sort_by("id") == trips(range(9))


def test_records_keep_members_that_the_first_lacks():
    weir.upsert("t", [{"id": 1}, {"id": 2, "tags": ["a"]}], key="id")
    assert read("t").sort_by("id")["tags"].to_pylist() == [None, ["a"]]


def test_pandas_gets_large_integers_beside_nulls_unrounded():
    weir.upsert("t", {"id": [1, 2], "n": [2**53 + 1, None], "b": [True, None]}, key="id")
    frame = weir.Table("t").to_pandas().sort_values("id")
    assert list(map(str, frame.dtypes)) == ["int64", "Int64", "boolean"]
    assert frame.n.iloc[0] == 2**53 + 1


def test_no_rows_still_have_their_columns():
    rows = weir.create("t", trips([1]).schema, key="id").read()
    assert list(rows.to_pandas()) == rows.to_polars().columns == rows.to_arrow().column_names
    assert repr(rows) == "<weir.Rows (id: int64, part: int64, fare: int64)>"
    assert weir.upsert("t", []).instant is None


def test_rows_are_read_without_a_copy():
    table = load(count=100_000)
    before = pa.total_allocated_bytes()
    rows = table.to_arrow()
    assert pa.total_allocated_bytes() - before < rows.nbytes / 100


def test_a_generator_runs_on_its_own_thread():
    cursor = sqlite3.connect(":memory:").execute("SELECT 1 UNION SELECT 2")
    weir.upsert("t", ({"id": number} for (number,) in cursor), key="id")
    assert ids(weir.Table("t")) == [1, 2]


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_generators_exception_arrives_as_it_is(wrapped):
    def batches():
        yield from trips([500]).to_batches()
        raise ZeroDivisionError("mine")

    table, data = load(), batches()
    with pytest.raises(ZeroDivisionError, match="mine"):
        table.upsert(
            pa.RecordBatchReader.from_batches(trips([0]).schema, data) if wrapped else data
        )
    assert len(commits()) == 1


def test_a_stream_that_fails_commits_nothing():
    # With more threads, DuckDB may report only that the failure has interrupted another.
    connection = duckdb.connect(config={"threads": 1})
    failing = connection.sql("SELECT if(n < 3e6, n, error('mine')) AS id FROM range(4000000) t(n)")
    with pytest.raises((weir.WeirError, duckdb.Error), match="mine"):
        weir.upsert("t", failing, key="id")
    assert files_under(".") == []


@pytest.mark.parametrize("data", [5, None, [1, 2], [("a", 1)], b"bytes"], ids=repr)
def test_what_is_no_rows_is_named(data):
    with pytest.raises(TypeError, match=r"rows cannot be .*pandas"):
        weir.upsert("t", data, key="id")


def test_files_are_read_as_their_arguments_say():
    text = "Export\n1|'a|b'|03/04/2025|1.234|-\n2| é |04/03/2025|x|-\n3| ü |05/03/2025|7|z\n"
    Path("in.txt").write_text(text, encoding="cp850")
    layout = {"input_format": "csv", "encoding": "cp850", "separator": "|", "quoting": "single"}
    layout |= {"skip_lines": 1, "header": ["id", "name", "day", "n", "note"], "key": "id"}
    values = {"schema": "n int", "decimal_mark": "comma", "null": "-", "trim": True}
    with pytest.raises(weir.InvalidInputError, match='date_order="dmy"'):
        weir.upsert("t", "in.txt", **layout, **values, bad_rows="bad.jsonl")
    done = weir.upsert("t", "in.txt", **layout, **values, date_order="dmy", bad_rows=Path("bad"))
    assert (done.inserted, done.bad_rows) == (2, 1)
    assert json.loads(Path("bad").read_text())["line"] == 3
    assert read("t").sort_by("id").to_pylist() == [
        {"id": 1, "name": "a|b", "day": date(2025, 4, 3), "n": 1234, "note": None},
        {"id": 3, "name": "ü", "day": date(2025, 3, 5), "n": 7, "note": "z"},
    ]


@pytest.mark.parametrize("arguments", [{"separator": ";"}, {"skip_lines": 0}, {"null": ""}])
def test_arguments_for_files_are_refused_for_rows(arguments):
    with pytest.raises(weir.InvalidInputError, match="is for the paths of files"):
        weir.upsert("t", {"id": [1]}, key="id", **arguments)


def test_rows_without_a_key_are_set_aside():
    done = weir.upsert("t", {"Order ID": [1, None], "v": [1, 2]}, key="Order ID", bad_rows="bad")
    assert (done.inserted, done.bad_rows) == (1, 1)
    assert json.loads(json.loads(Path("bad").read_text())["text"]) == {"Order_ID": None, "v": "2"}
