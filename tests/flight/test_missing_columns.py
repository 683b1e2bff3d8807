"""Uploads that lack columns."""

import pyarrow as pa
import pytest

from tests.flight.clients import put
from tests.support.command import read


def test_an_upload_erases_no_value_unasked(server):
    put(server.client, pa.table({"id": [1], "name": ["Ann"]}), table="t", key=["id"])
    tiers = pa.table({"id": [1, 1], "tier": ["free", "gold"]})
    with pytest.raises(pa.ArrowInvalid, match="lacks name"):
        put(server.client, tiers, table="t")
    report = put(server.client, tiers, table="t", missing_columns="keep")
    assert (report["skipped"], report["column_changes"][0]["name"]) == (1, "tier")
    assert read("t").to_pylist() == [{"id": 1, "name": "Ann", "tier": "gold"}]
