"""Who may do what, what stays out of reach, and what an operator sees."""

import json
import os
import shutil
import socket
import subprocess
import urllib.request
from pathlib import Path

import grpc
import pyarrow as pa
import pytest
from pyarrow import flight

from tests.flight.clients import adbc, get, load, path, put, rows_of, trips
from tests.support.command import files_under, run, weir
from tests.support.history import writes
from tools.local_flight import parse_metrics, ticket, wait_until

READER, WRITER = "reader-0123456789", "writer-0123456789"


def bearer(token):
    return flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {token}".encode())])


@pytest.fixture
def tokens(tmp_path):
    file = tmp_path / "tokens"
    file.write_bytes(f"\ufeff# Who may\r\nread {READER}\r\n\r\nwrite\t{WRITER}".encode())
    return file


def channel(server):
    return grpc.insecure_channel(
        server.url.removeprefix("grpc://"), [("grpc.enable_http_proxy", 0)]
    )


def test_every_call_needs_a_token_and_a_write_the_right_one(serve, tokens):
    load()
    server = serve("--tokens", tokens)
    client = server.client
    reads = [
        lambda options: list(client.list_flights(options=options)),
        lambda options: client.get_flight_info(path("t"), options),
        lambda options: client.get_schema(path("t"), options),
        lambda options: rows_of(client.do_get(ticket(table="t"), options)),
        lambda options: client.list_actions(options),
        lambda options: list(client.do_action("metrics", options)),
    ]
    changes = [
        lambda options: put(client, trips([500]), options, table="t"),
        lambda options: list(client.do_action(("compact", b'{"table": "t"}'), options)),
    ]
    for call in reads + changes:
        for options in (None, bearer(""), bearer(WRITER[:-1]), bearer(WRITER + "0")):
            with pytest.raises((flight.FlightError, OSError), match="unauthenticated error"):
                call(options)
    for call in changes:
        with pytest.raises(flight.FlightUnauthorizedError):
            call(bearer(READER))
    header = {"adbc.flight.sql.authorization_header": f"Bearer {READER}"}
    with (
        adbc(server, **header) as connection,
        connection.cursor() as cursor,
        pytest.raises(connection.Error, match="read-write token"),
    ):
        cursor.adbc_ingest("t", trips([500]), "append")
    assert len(writes("t")) == 1
    assert all(call(bearer(READER)) for call in reads)
    assert all(call(bearer(WRITER)) for call in reads + changes)
    assert client.authenticate_basic_token("anyone", READER)[1] == f"Bearer {READER}".encode()
    assert "0123456789" not in json.dumps(server.events())


def test_a_read_only_server_refuses_every_writer(serve, tokens):
    with pytest.raises(flight.FlightUnauthorizedError):
        put(serve("--read-only", "--tokens", tokens).client, trips([1]), bearer(WRITER), table="t")


def test_tls(serve, tmp_path):
    load()
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=weir"
    making += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*making.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    server = serve("--tls-cert", cert, "--tls-key", key)
    assert get(server.connect(tls_root_certs=cert.read_bytes()), table="t").num_rows == 100
    server.url = server.url.replace("+tls", "")
    with pytest.raises(flight.FlightUnavailableError):
        get(server.connect(), table="t")
    refusal = run("serve", ".", "--listen=127.0.0.1:0", "--tls-cert", cert, "--tls-key", cert)
    assert (refusal.returncode, b"the key fits the certificate" in refusal.stderr) == (1, True)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--listen=0.0.0.0:0", "--allow-anonymous"),
        ("--listen=[::]:0", "--allow-anonymous"),
        ("--listen=127.example:0", "--allow-anonymous"),
        ("--listen=0.0.0.0:0 --allow-anonymous", "--tls-cert: cannot read"),
        ("--listen=0.0.0.0:0 --tokens=../tokens", "--tls-cert: cannot read"),
    ],
)
@pytest.mark.usefixtures("lake", "tokens")
def test_another_address_needs_tokens_or_a_flag(flags, words):
    """The missing certificate keeps the server from listening, whatever the guard says."""
    done = run("serve", ".", *flags.split(), "--tls-cert=missing", "--tls-key=missing")
    assert (done.returncode, words in done.stderr.decode()) == (2, True), done.stderr


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("missing", "no folder missing"),
        ("t", "give the folder that holds it"),
        (". --memory=128M", "256M or more"),
        (". --tokens=short", "line 1 must be"),
        (". --tokens=empty", "no token"),
        (". --set=arrow.flight.channel.ready_timeout=99ms", "from 100ms"),
        (". --set=arrow.flight.channel.ready_timeout=60", "with its unit"),
        (". --memory=1G --set=native.allocator.pool.flight.max=1G", "to 256.0 MiB"),
        (". --set=weir.flight.max_stream=1", "it has arrow.flight"),
        (". --set=hoodie.nonsense=1", "hoodie.nonsense"),
    ],
)
@pytest.mark.usefixtures("lake")
def test_a_bad_start_says_why(arguments, words):
    load()
    Path("short").write_text("write secret")
    Path("empty").write_text("# nobody")
    done = run("serve", *arguments.split(), "--listen=127.0.0.1:0")
    assert (done.returncode, words in done.stderr.decode()) == (2, True), done.stderr
    assert b"secret" not in done.stderr


def test_a_port_is_not_shared(server):
    done = run("serve", ".", "--listen", server.url.removeprefix("grpc://"))
    assert (done.returncode, b"check that it is free" in done.stderr) == (1, True)


def test_no_name_reaches_outside(server, tmp_path):
    load(tmp_path / "outside")
    load("t")
    before = files_under(tmp_path)
    for name in ["../outside", f"{tmp_path}/outside", "t/../../outside", ".", "t/.hoodie", "t\0"]:
        for call in (
            lambda n: get(server.client, table=n),
            lambda n: server.client.get_schema(flight.FlightDescriptor.for_path(n)),
            lambda n: put(server.client, trips([1]), table=n, key="id"),
            lambda n: server.act("compact", table=n),
            lambda n: get(server.client, sql=f'SELECT * FROM "{n}"'),
        ):
            with pytest.raises(pa.ArrowException, match=r"not a table's name|no table"):
                call(name)
    assert files_under(tmp_path) == before


@pytest.mark.parametrize("linked", ["", "part=1", "part=1/*.parquet", ".hoodie", ".hoodie/weir"])
def test_no_link_leads_outside(server, tmp_path, linked):
    load("t", 100, "--table-type=cow")
    (inside,) = Path().glob(f"t/{linked}")
    outside = tmp_path / "lake-outside/moved"
    outside.parent.mkdir()
    shutil.move(inside, outside)
    inside.symlink_to(outside)
    before = files_under(outside.parent)
    for call in (
        lambda: get(server.client, table="t"),
        lambda: get(server.client, sql="SELECT max(id) FROM t"),
        lambda: put(server.client, trips([1], 2), table="t"),
        lambda: server.act("cluster", table="t", sort_by="id"),
    ):
        with pytest.raises(pa.ArrowException, match="leads out of"):
            call()
    assert files_under(outside.parent) == before
    assert not any(len(info.schema) for info in server.client.list_flights()) or "part" in linked


def test_a_link_to_a_plain_folder_outside_is_left_out_of_the_listing(server, tmp_path):
    load("t", 10)
    (tmp_path / "lake-outside").mkdir()
    Path("link").symlink_to(tmp_path / "lake-outside")
    assert [info.descriptor.path for info in server.client.list_flights()] == [[b"t"]]


def test_a_folder_that_the_server_may_not_enter_is_not_listed(serve):
    load("t", 10)
    Path("lost+found").mkdir(mode=0)
    like_any_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    server = serve(prefix=like_any_user if os.geteuid() == 0 else [])
    assert [info.descriptor.path for info in server.client.list_flights()] == [[b"t"]]
    assert any("Permission denied" in event.get("message", "") for event in server.events())


@pytest.mark.parametrize("loop", ["team/.hoodie", "team/loop"])
def test_a_listing_fails_rather_than_lack_a_table(server, loop):
    load("team/t", 10)
    Path(loop).symlink_to(Path(loop).name)
    with pytest.raises((pa.ArrowException, OSError), match=f"{loop}: Too many levels"):
        list(server.client.list_flights())


def test_links_within_are_followed_and_values_and_views_stay_within(server, tmp_path):
    load("t")
    Path("alias").symlink_to("t")
    assert get(server.client, table="alias").num_rows == 100
    load(tmp_path / "outside")
    weir("view", "create", "v", "--sql=SELECT id FROM t", "--table=t=../outside")
    with pytest.raises(pa.ArrowException, match="is outside"):
        server.act("refresh", table="v", rebuild=True)
    climbing = pa.table({"id": [1, 2], "p": ["../../escaped", "/escaped"]})
    put(server.client, climbing, table="u", key="id", partition_by="p")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["lake", "outside"]
    assert get(server.client, table="u").num_rows == 2


def test_health_metrics_and_the_log(serve):
    load()
    server = serve("--metrics-listen=127.0.0.1:0")
    with channel(server) as raw:
        assert raw.unary_unary("/grpc.health.v1.Health/Check")(b"") == b"\x08\x01"  # SERVING
    assert server.act("health") == {"status": "serving"}
    rows_of(server.client.do_get(ticket(table="t")))
    with pytest.raises(pa.ArrowException):
        get(server.client, table="\x1b[2J\n")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    metrics = parse_metrics(opener.open(server.started["metrics"]).read().decode())
    assert metrics['weir_calls_total{method="DoGet",outcome="ok"}'] == 1
    assert metrics['weir_rows_total{method="DoGet"}'] == 100
    assert metrics['weir_client_wait_seconds_total{method="DoGet"}'] > 0
    assert (metrics["weir_memory_pressure"], metrics["weir_spill_bytes"]) == (0, 0)
    assert metrics["weir_memory_resident_bytes"] < metrics["weir_memory_limit_bytes"]
    started, read, refused = server.events()
    assert (started["event"], read["table"], read["rows"]) == ("started", "t", 100)
    assert (refused["level"], refused["table"]) == ("warning", "\x1b[2J\n")


def test_bytes_that_are_no_request_are_refused(server):
    load()
    descriptor = path("t").serialize()
    start = b"\x0a" + bytes([len(descriptor)]) + descriptor
    with channel(server) as raw:
        for method, messages in [
            *((name, [b"\xff\xff"]) for name in ("DoGet", "GetFlightInfo", "DoAction", "DoPut")),
            ("DoGet", []),
            ("DoPut", []),
            ("DoPut", [start]),
            ("DoPut", [start, b"\x12\x04junk"]),
            ("DoPut", [start, b"\xc2\x3e\xff\xff\xff\xff\x0f"]),
        ]:
            call = raw.stream_stream(f"/arrow.flight.protocol.FlightService/{method}")
            with pytest.raises(grpc.RpcError) as refusal:
                list(call(iter(messages)))
            assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT, (method, messages)
        call = raw.stream_stream("/arrow.flight.protocol.FlightService/DoPut")
        with pytest.raises(grpc.RpcError, match="'gzip' is disabled"):
            list(call(iter([start]), compression=grpc.Compression.Gzip))
    with socket.create_connection(("127.0.0.1", server.url.rsplit(":", 1)[1])) as plain:
        plain.sendall(b"GET / HTTP/1.1\r\n\r\n")
    wait_until(lambda: server.metrics()["weir_streams_active"] == 0)
    assert len(writes("t")) == 1
