"""Statements over Flight SQL, and undoing by actions."""

import json

import adbc_driver_manager
import pyarrow as pa
import pytest
from pyarrow import flight

from tests.flight.clients import adbc, load, put, trips
from tests.support.command import assert_same_rows, read


@pytest.fixture
def cursor(server):
    with adbc(server) as connection, connection.cursor() as cursor:
        yield cursor


def test_each_way_of_adbc_runs_a_statement_once(cursor):
    load(count=4)
    load("db/u", 6)
    cursor.execute("UPDATE t SET fare = fare + ? WHERE id < ?", (10, 2))
    cursor.fetchall()
    cursor.adbc_prepare("DELETE FROM t")
    cursor.executemany("INSERT INTO t VALUES (?, 0, ?)", [(7, 70), (8, 80)])
    assert cursor.rowcount == 2
    cursor.executescript(
        "MERGE INTO t USING db.u ON t.id = u.id WHEN NOT MATCHED AND u.id = 5 THEN INSERT *"
    )
    cursor.execute("DELETE FROM t WHERE id = 3")  # A client need not fetch the answer.
    assert read("t").sort_by("id")["fare"].to_pylist() == [10, 11, 2, 5, 70, 80]


def test_headers_are_a_statements_options(server):
    def add_one(header, value):
        headers = {f"adbc.flight.sql.rpc.call_header.weir-{header}": value}
        with adbc(server, **headers) as connection, connection.cursor() as cursor:
            cursor.execute(
                "MERGE INTO t USING (VALUES (?, ?)) s(id, n) ON t.id = s.id"
                " WHEN MATCHED THEN UPDATE SET fare = fare + s.n",
                (0, 1),
            )

    load(count=1)
    add_one("dry-run", "true")
    for _ in range(2):
        add_one("idempotency-key", "once")
    with pytest.raises(adbc_driver_manager.Error, match="has changed since"):
        add_one("if-unchanged-since", "2020-01-01")
    with pytest.raises(adbc_driver_manager.Error, match="dryrun"):
        add_one("dryrun", "true")
    assert read("t")["fare"].to_pylist() == [1]


def test_a_server_that_only_reads_runs_none(serve):
    load()
    with adbc(serve("--read-only")) as connection, connection.cursor() as cursor:
        for run in (cursor.execute, cursor.executescript):
            with pytest.raises(adbc_driver_manager.Error, match="read-only"):
                run("DELETE FROM t")
    assert read("t").num_rows == 100


def test_an_ingest_without_a_key_keeps_every_row(cursor):
    for mode in ("create", "append"):
        cursor.adbc_ingest("log", trips([1, 1]), mode=mode)
    assert_same_rows(read("log"), trips([1] * 4))


def test_actions_undo_an_upload(server):
    def act(name, **fields):
        (result,) = client.do_action(flight.Action(name, json.dumps(fields).encode()))
        return json.loads(result.body.to_pybytes())

    first, client = load(count=4), flight.connect(server.url)
    bad = put(client, trips(range(6), fare=9), table="t")
    with pytest.raises(pa.ArrowException, match="has changed since"):
        put(client, trips([1]), table="t", if_unchanged_since=first["instant"])
    assert act("revert", table="t", instant=bad["instant"])["deleted"] == 2
    assert_same_rows(read("t"), trips(range(4)))
    act("restore", table="t", to=bad["instant"])
    assert_same_rows(read("t"), trips(range(6), fare=9))
