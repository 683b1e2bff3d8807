"""The SQL that the package writes for `filters`."""

import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.support.command import read, write
from weir._filters import condition as in_sql

START = datetime(2024, 2, 28, 23, tzinfo=UTC)


@pytest.mark.parametrize(
    "values",
    [
        pa.array([False, True]),
        pa.array([-(2**63), 2**63 - 1]),
        pa.array([1e-05, 0.1], pa.float32()),
        pa.array([-math.inf, math.nan]),
        pa.array([Decimal("1e-30"), Decimal("12345678.5")], pa.decimal128(38, 30)),
        pa.array(["it's", "é\\"]),
        pa.array([b"", b"\xff"]),
        pa.array([date(1, 1, 1), date(9999, 12, 31)]),
        pa.array([START, START + timedelta(microseconds=1)]),
    ],
    ids=lambda values: str(values.type),
)
def test_the_sql_of_pythons_filters_is_exact(values):
    write("upsert", "t", pa.table({"id": [0, 1], "end": values}), "--key=id")
    low, high = values.to_pylist()
    for sign, value, ids in [("=", low, [0]), (">", low, [1]), ("not in", [high], [0])]:
        assert read("t", "--where", in_sql("end", sign, value))["id"].to_pylist() == ids
