"""Uploads whose columns are given types."""

import pyarrow as pa
import pytest

from tests.flight.clients import put
from tests.support.command import read


def test_an_upload_gets_the_declared_types(server):
    rows = pa.table({"id": [1, 2], "n": [float("nan"), 2.0], "ts": ["2024-12-31 10:00", None]})
    shape = {"table": "t", "key": ["id"], "partition_by": ["day(ts)"]}
    put(server.client, rows, **shape, schema="n int, ts timestamp")
    found = read("t", "--meta").sort_by("id")
    assert (found["n"].type, found["n"].to_pylist()) == (pa.int32(), [None, 2])
    assert found["_hoodie_partition_path"].to_pylist() == ["2024-12-31", "1970-01-01"]
    with pytest.raises(pa.ArrowInvalid, match="row 2: column n is int32"):
        put(server.client, rows.set_column(1, "n", [[1.0, 2.5]]), table="t", schema="n int")
