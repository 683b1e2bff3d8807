"""Filters of Polars, pyarrow and DuckDB give their own rows, and skip what they can."""

import operator
import os
import random
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import weir
from tests.python.rows import ids, load

VALUES = {
    "n": [-1, 0, 7],
    "real": [-0.0, 0.1, float("nan"), float("inf")],
    "small": [0.1, 2.5],
    "text": ["", "it's", "é"],
    "flag": [False, True],
    "money": [Decimal("0.10"), Decimal("-3.50")],
    "day": [date(1969, 1, 1), date(2024, 12, 31)],
    "at": [datetime(1969, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, 0, 0, 0, 1, UTC)],
}
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def condition(draw, column_of, is_in, depth=0):
    if depth < 3 and draw.random() < 0.5:
        left, right = (condition(draw, column_of, is_in, depth + 1) for _ in "12")
        return draw.choice([left & right, left | right, ~left])
    name = draw.choice(list(VALUES))
    column, value = column_of(name), draw.choice(VALUES[name])
    if draw.random() < 0.3:
        return draw.choice([column.is_null(), is_in(column, [value]), is_in(column, [value, None])])
    return draw.choice(COMPARISONS)(column, value)


def test_random_filters_give_what_their_library_gives():
    seed = int(os.environ.get("WEIR_SEED", random.randrange(2**32)))
    print(f"WEIR_SEED={seed}")
    draw = random.Random(seed)
    columns = {name: draw.choices([*values, None], k=300) for name, values in VALUES.items()}
    columns |= {"id": range(300), "small": pa.array(columns["small"], pa.float32())}
    weir.upsert("t", columns, key="id")
    table = weir.Table("t")
    rows, frame = table.to_arrow(), table.read().to_polars()
    dataset, lazy = table.to_pyarrow_dataset(), table.scan_polars()
    for _ in range(150):
        test = condition(draw, pc.field, lambda column, values: column.isin(values))
        assert ids(dataset.to_table(["id"], test)) == ids(rows.filter(test)), test
        test = condition(
            draw,
            pl.col,
            lambda column, values: (
                pl.any_horizontal(column == v for v in values if v is not None)
                if len(values) > 1
                else column.is_between(*map(pl.lit, values * 2))
            ),
        )
        assert ids(lazy.filter(test).select("id").collect()) == ids(frame.filter(test)), test


@pytest.fixture
def table():
    """Only a scan that leaves out partition 0 can succeed."""
    table = load()
    os.truncate(Path("t", table.files(where="part = 0")[0].base_file), 100)
    return table


@pytest.mark.parametrize(
    "where", ["part = 1", "part IN (1, 7)", "part > 0 AND part < 2 AND id % 5 = 1"]
)
def test_filters_reach_the_scan(table, where):
    dataset, expected = table.to_pyarrow_dataset(), list(range(1, 100, 5))  # noqa: F841
    assert ids(duckdb.sql(f"SELECT id FROM dataset WHERE {where}")) == expected
    assert ids(table.scan_polars().filter(pl.sql_expr(where)).select("id").collect()) == expected
    with pytest.raises(duckdb.Error, match="part=0"):
        duckdb.sql("SELECT id FROM dataset").fetchall()


def test_columns_reach_the_scan(s3):
    noise = [random.randbytes(1000) for _ in range(5000)]
    weir.upsert("s3://lake/pushed", {"id": range(5000), "noise": noise}, key="id")
    table = weir.Table("s3://lake/pushed")
    s3.forget()
    dataset = table.to_pyarrow_dataset()
    assert duckdb.sql("SELECT max(id) FROM dataset").fetchall() == [(4999,)]
    assert table.scan_polars().select(pl.col("id").max()).collect().item() == 4999
    assert dataset.count_rows() == table.scan_polars().select(pl.len()).collect().item() == 5000
    assert sum(request.bytes_received for request in s3.requests) < 2_500_000


def test_lazy_scans_keep_their_options_and_snapshot():
    table = load()
    options = {"where": "id < 10", "meta": True}
    lazy, dataset = table.scan_polars(**options), table.to_pyarrow_dataset(**options)
    table.delete(where="TRUE")
    assert lazy.head(3).collect().shape == dataset.head(3).shape == (3, 8)
    assert lazy.filter(pl.col("id") > 5).head(2).collect().height == 2
    assert lazy.head(4).filter(pl.col("id") >= 0).collect().height == 4
    keys = dataset.filter(pc.field("id") > 7).to_table(["_hoodie_record_key"])
    assert sorted(keys[0].to_pylist()) == ["8", "9"]
    assert dataset.to_table({"twice": pc.field("id") * 2}).num_rows == 10
    with pytest.raises(NotImplementedError, match="to_table"):
        dataset.get_fragments()
    with pytest.raises(OSError, match="own methods"):
        pa.dataset.Scanner.from_dataset(dataset).to_table()
