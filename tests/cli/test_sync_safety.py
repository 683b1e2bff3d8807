"""What a sync gives away, and how it names partitions. These need no Hive."""

import contextlib
import socketserver
import threading
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.command import run, weir, write

ONE_TRY = "--set=weir.sync.retries=0"


class Login(socketserver.BaseRequestHandler):
    """Takes the two messages of a SASL PLAIN login, and hangs up."""

    def handle(self):
        with contextlib.suppress(OSError), self.request.makefile("rb") as stream:
            for _ in range(2):
                self.server.heard += stream.read(int.from_bytes(stream.read(5)[1:], "big"))


@pytest.fixture
def server():
    with socketserver.TCPServer(("127.0.0.1", 0), Login) as listening:
        listening.heard = b""
        listening.address = f"127.0.0.1:{listening.server_address[1]}"
        threading.Thread(target=listening.serve_forever, args=(0.02,), daemon=True).start()
        yield listening
        listening.shutdown()


def load(*flags):
    rows = pa.table({"id": [1], "p": ["it's"]})
    write("upsert", "t", rows, "--key=id", "--partition-by=p", "--table-type=cow", *flags)


@pytest.mark.parametrize("variable", ["WEIR_HIVE_PASSWORD", "WEIR_HIVE_PASSWORD_FILE"])
def test_the_password_goes_only_where_its_owner_names(server, monkeypatch, variable):
    load()
    url = f"jdbc:hive2://{server.address}"
    weir("config", "t", f"hoodie.datasource.hive_sync.jdbcurl={url}")
    Path("s3cret").write_text("s3cret")
    monkeypatch.setenv(variable, "s3cret")
    monkeypatch.setenv("WEIR_HIVE_SERVERS", "127.0.0.1:1")
    for command, code in [(["sync", "t"], 2), (["delete", "t", "--where=id = 2"], 4)]:
        done = run(*command, ONE_TRY)
        assert (done.returncode, server.heard) == (code, b"")
        assert f"WEIR_HIVE_SERVERS={server.address}" in done.stderr.decode()

    run("sync", "t", "--catalog", url, ONE_TRY)
    assert server.heard.count(b"s3cret") == 1
    monkeypatch.setenv("WEIR_HIVE_SERVERS", f"127.0.0.1:1, {server.address}")
    run("sync", "t", ONE_TRY)
    assert server.heard.count(b"s3cret") == 2


def test_a_table_with_other_writers_is_registered_in_hudis_form():
    load("--other-writers=locked", "--set=weir.spark.start.wait_ms=0")
    assert b"='it%27s'" in weir("sync", "t", "--script=-").replace(b" ", b"")
    plain = weir("sync", "t", "--script=-", "--set=hoodie.meta.sync.decode_partition=true")
    assert b"='it%27s'" not in plain.replace(b" ", b"")
