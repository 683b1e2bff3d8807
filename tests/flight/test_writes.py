"""Uploads, which commit whole or not at all, and the actions."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import flight

from tests.flight.clients import IS_SANITIZED, SHAPE, budget, get, load, path, put, rows_of, trips
from tests.support.command import assert_same_rows, files_under, holding_the_lock, read, weir, write
from tests.support.history import writes
from tests.support.samples import every_type
from tools.local_flight import command, ticket, wait_until


def test_each_upload_is_one_commit(server):
    rows = pa.Table.from_batches(every_type(range(100), 1).to_batches(max_chunksize=7))
    report = put(server.client, rows, table="db/t", key=["id"], ordering_by=["ts"])
    assert (report["inserted"], report["service_error"]) == (100, None)
    assert put(server.client, every_type(range(5), 2), table="db/t")["updated"] == 5
    put(server.client, every_type([100], 1), table="db/t", operation="append")
    gone = pa.table({"id": range(5, 50)})
    assert put(server.client, gone, table="db/t", operation="delete")["deleted"] == 45
    expected = pa.concat_tables([every_type(range(5), 2), every_type(range(50, 101), 1)])
    assert_same_rows(read("db/t"), expected)
    assert len(writes("db/t")) == 4
    assert report["instant"] in [event.get("instant") for event in server.events()]


def test_a_path_takes_its_options_from_headers(server):
    options = flight.FlightCallOptions(headers=[(b"weir-key", b"id"), (b"weir-table-type", b"cow")])
    with server.client.do_put(path("t"), trips([0]).schema, options)[0] as writer:
        writer.write_table(trips(range(9)))
        writer.write_metadata(b"commit")
    assert_same_rows(read("t"), trips(range(9)))
    assert list(Path("t/.hoodie/timeline").glob("*.commit"))


def test_dictionaries_compression_and_idempotency(server):
    rows = pa.table({"id": [1, 2], "s": pa.array(["a", "b"]).dictionary_encode()})
    ipc = pa.ipc.IpcWriteOptions(compression="zstd")
    fields = {"table": "t", "key": "id", "idempotency_key": "k"}
    assert [put(server.client, rows, ipc=ipc, **fields)["repeated"] for _ in "12"] == [False, True]
    assert read("t")["s"].to_pylist() == ["a", "b"]


def test_uploads_to_one_table_take_turns(server):
    def upload(n):
        return put(server.connect(), trips([0, n], n), table="t", key="id")["retries"]

    with ThreadPoolExecutor(12) as pool:
        assert sum(pool.map(upload, range(1, 25))) == 0
    assert (read("t").num_rows, len(writes("t"))) == (25, 24)


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    ("fields", "rows", "words"),
    [
        ({"table": "new"}, trips([1]), "needs a key"),
        ({"table": "new", "operation": "delete"}, trips([1]), "no table new"),
        ({"table": "db/t/part=0", "key": "id"}, trips([1]), "within the table db/t"),
        ({"table": "db", "key": "id"}, trips([1]), "would hold the table db/t"),
        ({"table": "db/t", "operation": "merge"}, trips([1]), "one of append, delete, upsert"),
        ({"table": "db/t", "key": "fare"}, trips([1]), "key"),
        ({"table": "db/t", "hoodie.x": "1"}, trips([1]), "takes no"),
        ({"table": "db/t"}, pa.table({"id": [7, None], "part": [1, 1], "fare": [1, 1]}), "row 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_says_why_and_leaves_nothing(server, fields, rows, words):
    load("db/t")
    before = files_under(".")
    with pytest.raises(pa.ArrowException, match=words):
        put(server.client, rows, **fields)
    assert files_under(".") == before


def of_size(mib):
    return pa.table(
        {"id": range(mib * 1024), "part": [1] * mib * 1024, "s": ["a" * 1010] * mib * 1024}
    )


@pytest.mark.sampled(1)
@pytest.mark.parametrize("mib", [17, 30, 300])
def test_too_large_a_batch_ends_its_upload_and_no_other_stream(serve, mib):
    write("upsert", "t", of_size(12), *SHAPE)
    server = serve(*budget(256))
    assert server.started["max_message_bytes"] == 16 << 20
    readers = [server.connect(small_window=True).do_get(ticket(table="t")) for _ in range(5)]
    rows = pa.concat_tables([of_size(1), of_size(mib)])
    for _ in range(5):
        with (
            pytest.raises(pa.ArrowException, match=r"may have 16\.0 MiB .* max_chunksize"),
            server.client.do_put(path("t"), rows.schema)[0] as writer,
        ):
            writer.write_table(rows)
    assert [rows_of(reader).num_rows for reader in readers] == [12 * 1024] * 5
    assert len(writes("t")) == 1
    assert IS_SANITIZED or server.status("VmHWM") < 256 * 1024


def test_batches_at_the_limit_pass_beside_each_other(serve):
    server = serve(*budget(256))
    rows = pa.concat_tables([of_size(15)] * 3)
    clients = [server.client] * 3 + [server.connect() for _ in range(3)]
    with ThreadPoolExecutor(6) as pool:
        reports = pool.map(lambda client: put(client, rows, table="t", key="id"), clients)
        assert [report["input_rows"] for report in reports] == [rows.num_rows] * 6


def test_a_batch_may_not_expand_beyond_the_budget(serve):
    load()
    large = pa.table({"id": [1], "part": [1], "s": ["a" * (300 << 20)]})
    zstd = pa.ipc.IpcWriteOptions(compression="zstd")
    with pytest.raises(pa.ArrowException, match="memory budget"):
        put(serve("--memory=256M").client, large, table="t", ipc=zstd)
    assert len(writes("t")) == 1


@pytest.mark.parametrize("by_path", [False, True])
def test_a_producer_that_raises_commits_nothing(server, by_path):
    def upload():
        with server.client.do_put(descriptor, trips([0]).schema)[0] as writer:
            for n in range(3):
                writer.write_table(trips([200 + 2 // (2 - n)]))

    load()
    descriptor = path("t") if by_path else command(table="t")
    with pytest.raises(pa.ArrowInvalid, match="without its end marker"):
        upload()
    assert len(writes("t")) == 1


def test_a_header_does_without_the_end_marker_unless_the_server_insists(serve):
    def upload(server):
        options = flight.FlightCallOptions(headers=[(b"weir-end-marker", b"false")])
        with server.client.do_put(path("t"), trips([0]).schema, options)[0] as writer:
            writer.write_table(trips([100]))

    load()
    with pytest.raises(pa.ArrowInvalid, match="without its end marker"):
        upload(serve("--set=weir.flight.require_end_marker=true"))
    upload(serve())
    assert_same_rows(read("t"), trips(range(101)))


UPLOADER = """
import sys, time, pyarrow as pa, pyarrow.flight as flight
rows = pa.table({"id": [500], "part": [0], "fare": [0]})
client = flight.connect(sys.argv[1], generic_options=[("grpc.enable_http_proxy", 0)])
writer, _ = client.do_put(flight.FlightDescriptor.for_path("t"), rows.schema)
writer.write_table(rows)
if sys.argv[2] == "whole":
    writer.write_metadata(b"commit")
    writer.done_writing()
print(flush=True)
time.sleep(600)
"""


def ended_uploads(server):
    return [event["outcome"] for event in server.events() if event.get("method") == "DoPut"]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("sent", ["half", "whole"])
def test_a_killed_uploader_commits_nothing(server, sent):
    """The whole upload is kept from its commit by the table's lock, and stops waiting for it."""
    load()
    with holding_the_lock("t"):
        arguments = [sys.executable, "-c", UPLOADER, server.url, sent]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE) as uploader:
            uploader.stdout.readline()
            wait_until(lambda: server.metrics()["weir_streams_active"] == 1)
            uploader.kill()
        wait_until(lambda: ended_uploads(server))
    assert (ended_uploads(server), len(writes("t"))) == (["cancelled"], 1)
    weir("check", "t")


def test_uploads_that_their_clients_cancel_commit_nothing(server):
    load()
    for n in range(40):
        options = flight.FlightCallOptions(timeout=0.02 + n / 1000)
        writer, results = server.client.do_put(path("t"), trips([0]).schema, options)
        with pytest.raises(flight.FlightError), writer:  # noqa: PT012
            writer.write_table(trips([500]))
            results.read()
    wait_until(lambda: server.metrics()["weir_streams_active"] == 0)
    assert (set(ended_uploads(server)), len(writes("t"))) == ({"cancelled"}, 1)


@pytest.mark.slow
def test_stalled_uploads_time_out_and_keep_nobody_waiting(serve):
    load()
    server = serve("--set=arrow.flight.channel.ready_timeout=5s")
    stalled = [server.client.do_put(path("t"), trips([0]).schema) for _ in range(50)]
    for writer, _ in stalled:
        writer.write_table(trips([500]))
    assert put(server.client, trips([600]), table="t")["inserted"] == 1
    wait_until(lambda: len(ended_uploads(server)) == 51)
    assert ended_uploads(server) == ["ok"] + ["timed_out"] * 50
    for writer, _ in stalled:
        with pytest.raises(flight.FlightTimedOutError, match="sent no whole message in 5000 ms"):
            writer.close()
    assert (len(writes("t")), server.metrics()["weir_stream_pool_bytes"]) == (2, 0)


def test_a_stalled_upload_leaves_memory_and_can_go_on(server):
    rows = of_size(20)
    writer, _ = server.client.do_put(command(table="t", key="id", end_marker=False), rows.schema)
    with writer:
        writer.write_table(rows)
        wait_until(lambda: server.metrics()["weir_spill_bytes"] > 16 << 20)
        assert server.metrics()["weir_memory_used_bytes"] < 8 << 20
    assert_same_rows(read("t"), rows)


def test_the_actions_run_the_services(server):
    load()
    weir("view", "create", "v", "--sql=SELECT sum(fare) AS total FROM t", "--table=t=t")
    savepoint = server.act("create_savepoint", table="t", comment="c")
    write("upsert", "t", trips(range(100), fare=2))
    assert server.act("refresh", table="v", rebuild=False)["source_rows"] == 200
    assert get(server.client, table="v")["total"].to_pylist() == [9900]
    assert server.act("compact", table="t", dry_run=True)["instant"] is None
    assert server.act("compact", table="t")["file_groups"] == 5
    assert server.act("cluster", table="t", sort_by=["fare"])["file_groups"] == 5
    assert server.act("savepoints", table="t") == [savepoint]
    named = {"table": "t", "savepoint": savepoint["instant"]}
    for action, fields in [
        ("restore", named),
        ("drop_savepoint", named),
        ("clean", {"table": "t", "retain": "1"}),
        ("purge", {"table": "t"}),
    ]:
        with pytest.raises(pa.ArrowInvalid, match="destroys history"):
            server.act(action, **fields)
        server.act(action, yes=True, **fields)
    assert server.act("archive", table="t")["service"] == "archive"
    assert (
        server.act("check", table="t")["faults"]
        == json.loads(weir("savepoint", "list", "t", "--json"))
        == []
    )
    assert_same_rows(read("t"), trips(range(100)))
    assert {"health", "compact"} < {action.type for action in server.client.list_actions()}
    with pytest.raises(pa.ArrowNotImplementedError, match="ListActions"):
        server.act("vacuum", table="t")
