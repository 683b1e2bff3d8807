"""The first rows of a table do not fix a type that they cannot know."""

import io
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

import weir
from tests.support.command import read

ROWS = [
    {"id": 1, "n": None, "tags": [], "price": Decimal("1.5")},
    {"id": 2, "n": 5, "tags": [7], "price": Decimal("123.25")},
]


@pytest.mark.parametrize("form", [list, pd.DataFrame], ids=["records", "frame"])
def test_later_rows_bring_types_and_digits(form):
    for row in (*ROWS, ROWS[0]):
        weir.upsert("t", form([row]), key="id")
    assert read("t").sort_by("id").to_pylist() == ROWS


def test_a_table_is_created_without_what_has_no_type():
    frame = pd.DataFrame([ROWS[0]], index=["x"]).rename(columns={"id": "Order ID"})
    table = weir.create("t", pa.Schema.from_pandas(frame), key="Order ID")
    assert table.schema().names == ["Order_ID", "price"]
    table.upsert(pd.DataFrame([ROWS[1]]).rename(columns={"id": "Order ID"}))
    assert read("t").to_pylist() == [
        {"Order_ID": 2, "price": Decimal("123.25"), "n": 5, "tags": [7]}
    ]


def test_a_column_that_pandas_has_read_empty_waits_for_its_type():
    weir.upsert("t", pd.read_csv(io.StringIO("id,note\n1,\n")), key="id")
    weir.upsert("t", pd.read_csv(io.StringIO("id,note\n2,hi\n")))
    assert weir.Table("t").read().to_arrow().sort_by("id")["note"].to_pylist() == [None, "hi"]
