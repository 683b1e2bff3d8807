"""What the server has from the table of options."""

import pyarrow as pa
import pytest

from tests.flight.clients import load, put, trips
from tests.support.command import files_under


def test_a_dry_run_counts_and_writes_nothing(server):
    load()
    before = files_under(".")
    report = put(server.client, trips(range(90, 120)), table="t", dry_run=True)
    assert (report["instant"], report["updated"], report["inserted"]) == (None, 10, 20)
    assert put(server.client, trips([1]), table="new", key="id", dry_run=True)["inserted"] == 1
    assert files_under(".") == before


@pytest.mark.parametrize("name", ["bad_rows", "catalog", "threads", "other_writers", "spill_dir"])
def test_a_client_has_no_say_in_the_servers_files_and_connections(server, name):
    load()
    with pytest.raises(pa.ArrowInvalid, match=f"takes no '{name}'"):
        put(server.client, trips([1]), table="t", **{name: "x"})


def test_a_remedy_names_the_fields_of_a_request(server):
    load()
    with pytest.raises(pa.ArrowInvalid, match='give "missing_columns": "keep"'):
        put(server.client, pa.table({"id": [1], "part": [1]}), table="t")
