"""`schema` for data frames."""

from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import weir
from tests.support.command import read

COLUMNS = {"id": [1, 2], "n": [7.0, float("nan")], "note": [None, None], "fare": [1.5, 2.25]}
FRAMES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "duckdb": lambda columns: duckdb.from_arrow(pa.table(columns)),
    "columns": dict,
    "records": lambda columns: iter(pa.table(columns).to_pylist()),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_a_frame_gets_the_declared_types(frame):
    weir.upsert(
        "t", frame(COLUMNS), key="id", schema="id int, n int, note date, fare decimal(9, 2)"
    )
    found = read("t").sort_by("id")
    assert found.schema.types == [pa.int32(), pa.int32(), pa.date32(), pa.decimal128(9, 2)]
    assert found["n"].to_pylist() == [7, None]
    assert found["fare"].to_pylist() == [Decimal("1.50"), Decimal("2.25")]


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_a_value_that_does_not_fit_is_refused(frame):
    with pytest.raises(weir.InvalidInputError, match=r"row 2: column fare .* declare another type"):
        weir.upsert("t", frame(COLUMNS), key="id", schema="fare decimal(9, 1)")


def test_dates_of_pandas_can_partition_by_month():
    frame = pd.DataFrame({"id": [1], "day": pd.to_datetime(["2024-12-31"])})
    weir.upsert("t", frame, key="id", partition_by="month(day)", schema="day date")
    assert weir.Table("t").info().partition_by == ["month(day)"]
    assert read("t", "--meta")["_hoodie_partition_path"].to_pylist() == ["2024-12"]
