"""Plain Flight's reads, against `weir read`."""

import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import flight

from tests.flight.clients import SHAPE, fetch, get, load, path, put, rows_of, trips
from tests.support.command import assert_same_rows, read, weir, write
from tests.support.history import changes
from tests.support.samples import every_type
from tools.local_flight import command, ticket


def test_every_type_arrives_as_it_is_read(serve):
    write("upsert", "t", every_type(range(3000), 1), "--key=id")
    write("upsert", "t", every_type(range(0, 3000, 7), 2))
    # Messages of 32 KiB, so that each is a slice from the middle of a chunk.
    client = serve("--set=native.allocator.pool.flight.max=16M").client
    found = fetch(client, client.get_flight_info(path("t")))
    assert found.schema == read("t").schema == client.get_schema(path("t")).schema
    assert found["id"].num_chunks > 5
    assert_same_rows(found, read("t"))


@pytest.mark.sampled(1)
@pytest.mark.parametrize("layout", [("mor", 6), ("mor", 8), ("cow", 9)], ids=str)
def test_each_kind_of_read_equals_the_commands(server, layout):
    first = load("t", 100, f"--table-type={layout[0]}", f"--table-version={layout[1]}")
    second = write("upsert", "t", trips(range(90, 120), fare=2))
    weir("delete", "t", "--where=id < 3")
    start, end = first["completion_time"], second["completion_time"]
    for fields in [
        {},
        {"columns": "fare,id", "where": "part = 1 AND fare > 20"},
        {"where": "id < 0"},
        {"meta": True, "read_optimized": True},
        {"as_of": first["instant"]},
        {"as_of": "2999-01-01"},
        {"since": start},
        {"since": start, "until": end},
    ]:
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in fields.items()]
        expected = read("t", *flags)
        for found in (
            get(server.client, table="t", **fields),
            rows_of(server.client.do_get(ticket(table="t", **fields))),
        ):
            assert found.schema == expected.schema
            assert_same_rows(found, expected)
    feed = get(server.client, table="t", changes=True, since="earliest")
    assert_same_rows(feed, changes("t", "earliest")[0])
    assert feed["_completion_time"].to_pylist() == sorted(feed["_completion_time"].to_pylist())
    limited = [get(server.client, table="t", limit=n).num_rows for n in (0, 33, 1000)]
    assert limited == [0, 33, 117]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("version", [6, 8])
@pytest.mark.parametrize(
    "fields", [{}, {"as_of": "2999-01-01"}, {"since": "earliest", "changes": True}], ids=str
)
def test_tickets_keep_their_snapshot_on_any_connection_and_server(serve, version, fields):
    load("t", 100, f"--table-version={version}")
    write("upsert", "t", trips(range(50), fare=3))
    server = serve()
    info = server.client.get_flight_info(command(table="t", **fields))
    assert len(info.endpoints) == (1 if "changes" in fields else 4)
    before = fetch(server.client, info)
    write("upsert", "t", trips(range(40, 200), fare=7).append_column("new", [["x"] * 160]))
    weir("compact", "t")
    weir("cluster", "t", "--sort-by=fare")
    for client in (server.connect(), serve().client):
        assert_same_rows(fetch(client, info), before)


def test_a_reader_goes_on_from_where_its_snapshot_ends(server):
    load()
    since = get(server.client, table="t").schema.metadata[b"weir.next_since"].decode()
    write("upsert", "t", trips([500]))
    assert get(server.client, table="t", changes=True, since=since)["id"].to_pylist() == [500]


@pytest.mark.parametrize("event", ["clean", "restore", "replace"])
def test_a_ticket_whose_snapshot_is_gone_fails(server, event):
    load("t", 100, "--table-type=cow")
    weir("savepoint", "create", "t")
    write("upsert", "t", trips(range(100), fare=2))
    info = server.client.get_flight_info(path("t"))
    if event == "clean":
        write("upsert", "t", trips(range(100), fare=3))
        weir("clean", "t", "--retain=1", "--yes")
        write("upsert", "t", trips(range(100), fare=4))
        weir("clean", "t", "--retain=1", "--yes")
    elif event == "restore":
        weir("restore", "t", "--yes")
    else:
        shutil.rmtree("t")
        load()
    with pytest.raises(pa.ArrowException, match=event):
        fetch(server.client, info)


def test_a_ticket_for_the_changes_of_a_replaced_table_fails(server):
    load()
    info = server.client.get_flight_info(command(table="t", changes=True, since="earliest"))
    shutil.rmtree("t")
    load()
    with pytest.raises(pa.ArrowException, match="replaced"):
        fetch(server.client, info)


def test_the_listing_has_tables_and_views_in_folders(server):
    for name in ("t", "a/b/deep", "a/é t"):
        load(name, 5)
    weir("view", "create", "v", "--sql=SELECT count(*) AS n FROM t", "--table=t=t")
    Path("empty/folder").mkdir(parents=True)
    Path("broken/.hoodie").mkdir(parents=True)
    Path("broken/.hoodie/hoodie.properties").write_text("hoodie.table.version=99")
    listed = {b"/".join(i.descriptor.path).decode(): i for i in server.client.list_flights()}
    assert list(listed) == ["a/b/deep", "a/é t", "broken", "t", "v"]
    assert listed["a/é t"].schema == read("t").schema
    assert rows_of(server.client.do_get(listed["v"].endpoints[0].ticket))["n"].to_pylist() == [5]
    assert rows_of(server.client.do_get(flight.Ticket("a/b/deep"))).num_rows == 5
    assert len(list(server.client.list_flights(b"a/"))) == 2


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    ("request_text", "error", "words"),
    [
        ('{"table": "nope"}', pa.ArrowKeyError, "nope"),
        ('{"table": "t", "colums": ["id"]}', pa.ArrowInvalid, "it takes table, columns"),
        ('{"table": "t", "columns": ["nope"]}', pa.ArrowInvalid, "its columns are id"),
        ('{"table": "t", "columns": [1]}', pa.ArrowInvalid, "list of one or more names"),
        ('{"table": "t", "where": ""}', pa.ArrowInvalid, "is empty"),
        ('{"table": "t", "where": "id >"}', pa.ArrowInvalid, "the filter"),
        ('{"table": "t", "limit": -1}', pa.ArrowInvalid, "whole number"),
        ('{"table": "t", "changes": true}', pa.ArrowInvalid, "a time to start after"),
        ('{"table": "t", "pin": 2}', pa.ArrowInvalid, "pin"),
        ('{"table": "t"', pa.ArrowInvalid, "JSON object"),
        ("{}", pa.ArrowInvalid, "table"),
        ("", pa.ArrowInvalid, "not a table's name"),
        ('{"table": ' + "[" * 1_000_000, pa.ArrowInvalid, "plain values"),
        ('{"table": "' + "x" * 5_000_000 + '"}', pa.ArrowInvalid, "may have 4.0 MiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_says_what_is_wrong(server, request_text, error, words):
    load()
    with pytest.raises(error, match=words):
        rows_of(server.client.do_get(flight.Ticket(request_text)))
    with pytest.raises(error, match=words):
        server.client.get_flight_info(flight.FlightDescriptor.for_command(request_text))


def test_a_prefix_on_s3_is_served(serve, s3):
    write("upsert", "s3://lake/served/db/t", trips(range(100)), *SHAPE)
    write("upsert", "s3://lake/served-not/t", trips(range(3)), *SHAPE)
    server = serve(root="s3://lake/served")
    assert put(server.client, trips(range(90, 110), 2), table="db/t")["updated"] == 10
    assert [info.descriptor.path for info in server.client.list_flights()] == [[b"db", b"t"]]
    assert_same_rows(get(server.client, table="db/t"), read("s3://lake/served/db/t"))
    assert get(server.client, sql="SELECT count(*) FROM db.t")[0].to_pylist() == [110]
    s3.forget()
    with pytest.raises(pa.ArrowInvalid):
        get(server.client, table="../served-not/t")
    assert s3.requests == []
