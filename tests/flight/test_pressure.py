"""Clients that are slow, stall or leave, on a table that is larger than the server's memory."""

import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import flight

from tests.flight.clients import IS_SANITIZED, budget, path, rows_of
from tests.support import sized_rows
from tests.support.command import SOAK, WEIR, write
from tests.support.limited import MIB, Limited, fingerprint
from tools.cgroup import memory_cgroup
from tools.local_flight import ticket, wait_until

ROW_BYTES = 1000
ROWS = 5_000_000 if SOAK else 200_000
BUDGET = budget(512)


def timeout(text):
    return f"--set=arrow.flight.channel.ready_timeout={text}"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A folder with `t`, which has base files and logs, and `small`, which is a tenth of that."""
    folder = tmp_path_factory.mktemp("large")
    for name, count in (("t", ROWS), ("small", 20_000)):
        for command, rows in (
            ("append", sized_rows.batches(count, ROW_BYTES)),
            ("upsert", sized_rows.batches(count // 50, ROW_BYTES, version=1)),
        ):
            arguments = [WEIR, command, folder / name, "-", *sized_rows.SHAPE, "-q", "--memory=8G"]
            with subprocess.Popen(arguments, stdin=subprocess.PIPE) as weir:
                rows = sized_rows.stream(rows)
                with pa.ipc.new_stream(weir.stdin, rows.schema) as writer:
                    for batch in rows:
                        writer.write_batch(batch)
            assert weir.returncode == 0
    return folder


@pytest.fixture(scope="module")
def expected(large):
    """The fingerprint of what `weir read` gives."""
    arguments = [WEIR, "read", large / "t", "--format=arrow"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as weir:
        return fingerprint(pa.ipc.open_stream(weir.stdout))


def open_stream(server, wanted=None, small_window=True):
    return server.connect(small_window=small_window).do_get(wanted or ticket(table="t"))


def rows_made(server):
    return server.metrics()["weir_scan_rows_total"]


def wait_until_all_is_back(server):
    names = ["streams_active", "queries_active", "stream_pool_bytes", "memory_used_bytes"]
    wait_until(lambda: not any(server.metrics()[f"weir_{name}"] for name in names), 300)
    assert server.metrics()["weir_spill_bytes"] == 0


def outcomes(server):
    return [event["outcome"] for event in server.events() if event.get("method") == "DoGet"]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("threshold", [1, 8 * MIB])
def test_the_producer_keeps_the_pace_of_a_slow_consumer(serve, large, threshold):
    """With a threshold of one byte, every batch is larger, and still ships."""
    setting = f"--set=arrow.flight.channel.outbound_buffer_threshold={threshold}"
    server = serve(*BUDGET, setting, timeout("10s"), root=large)
    taken, leads = 0, []
    for number, chunk in enumerate(open_stream(server)):
        taken += chunk.data.num_rows
        if number < 300 and number % 10 == 0:
            time.sleep(0.05)
            leads.append((rows_made(server) - taken) * ROW_BYTES)
    assert taken == rows_made(server) == ROWS
    assert threshold / 2 < max(leads) < threshold + (12 if IS_SANITIZED else 6) * MIB


@pytest.mark.parametrize("sql", [None, "SELECT * FROM t", "SELECT * FROM small ORDER BY id"])
def test_a_stalled_stream_times_out_and_a_cancelled_one_ends(serve, large, sql):
    wanted = ticket(sql=sql) if sql else None
    impatient, patient = (serve(*BUDGET, timeout(text), root=large) for text in ("100ms", "1h"))
    stalled, cancelled = open_stream(impatient, wanted), open_stream(patient, wanted)
    cancelled.read_chunk()
    wait_until(lambda: outcomes(impatient))
    assert patient.metrics()["weir_memory_used_bytes"] > MIB
    cancelled.cancel()
    for server, outcome in ((impatient, "timed_out"), (patient, "cancelled")):
        wait_until_all_is_back(server)
        assert outcomes(server) == [outcome]
        assert server.metrics()["weir_streams_timed_out_total"] == (server is impatient)
    with pytest.raises(flight.FlightTimedOutError, match="taken no whole message in 100 ms"):
        rows_of(stalled)


def test_a_cancel_ends_a_query_that_has_no_row_yet(server):
    write("append", "t", pa.table({"id": range(300_000), "k": [1] * 300_000}), "--key=id")
    endless = ticket(sql="SELECT max(a.id + b.id) FROM t a JOIN t b ON a.k = b.k")
    stream = server.client.do_get(endless)
    wait_until(lambda: server.metrics()["weir_queries_active"] == 1)
    stream.cancel()
    wait_until_all_is_back(server)


def test_a_cancel_ends_a_filter_that_lets_nothing_through(server):
    write("append", "t", pa.table({"id": range(300_000), "s": ["a" * 100] * 300_000}), "--key=id")
    longer = "replace(replace(s, 'a', 'bbbbbbbbbb'), 'b', 'cccccccccc')"
    endless = " + ".join(f"length(replace({longer}, 'c', '{n}'))" for n in range(200))
    stream = server.client.do_get(ticket(sql=f"SELECT id FROM t WHERE {endless} = 0"))
    time.sleep(0.2)
    stream.cancel()
    wait_until_all_is_back(server)


def test_stalled_streams_of_large_rows_make_way(serve):
    values = [random.randbytes(MIB) for _ in range(8)]
    write("append", "t", pa.table({"id": range(8), "value": values}), "--key=id")
    server = serve(*budget(512, pool=16), timeout("1h"))
    stalled = [open_stream(server) for _ in range(20)]
    time.sleep(0.5)
    assert sorted(rows_of(open_stream(server))["value"].to_pylist()) == sorted(values)
    assert "unavailable" in outcomes(server)
    for stream in stalled:
        stream.cancel()
    wait_until_all_is_back(server)


def test_stalled_queries_run_no_further_than_the_threshold_and_make_way(serve, large):
    threshold = "--set=arrow.flight.channel.outbound_buffer_threshold=4M"
    server = serve(*budget(512, threads=2), threshold, timeout("1h"), root=large)
    stalled = [open_stream(server, ticket(sql="SELECT * FROM small OFFSET 1")) for _ in range(2)]
    answer = rows_of(open_stream(server, ticket(sql="SELECT count(*) FROM small")))
    assert answer[0].to_pylist() == [20_000]
    assert 0 < server.metrics()["weir_spilled_bytes_total"] < 10 * MIB
    with pytest.raises(flight.FlightUnavailableError, match="others need what its stream holds"):
        list(map(rows_of, stalled))


@pytest.mark.slow
def test_cancels_that_race_with_readiness_and_time_outs_leave_nothing(serve, large):
    seed = int(os.environ.get("WEIR_SEED", random.randrange(2**32)))
    print(f"WEIR_SEED={seed}")
    server = serve(*BUDGET, timeout("100ms"), root=large)

    def race(number):
        draw = random.Random(seed + number)
        sql = draw.choice(["SELECT * FROM small", "SELECT DISTINCT value FROM small"])
        try:
            stream = open_stream(server, draw.choice([ticket(table="small"), ticket(sql=sql)]))
            for _ in range(draw.randrange(4)):
                stream.read_chunk()
            time.sleep(draw.choice([0, draw.uniform(0.09, 0.13)]))
            stream.cancel()
        except (flight.FlightTimedOutError, flight.FlightUnavailableError):
            pass

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(race, range(2000 if SOAK else 200)))
    wait_until_all_is_back(server)
    assert {"cancelled"} <= set(outcomes(server)) <= {"cancelled", "timed_out", "unavailable"}


@pytest.mark.parametrize("stalls", [False, True])
def test_a_producers_error_reaches_its_client(serve, stalls):
    rows = sized_rows.stream(sized_rows.batches(20_000, ROW_BYTES, partitions=2)).read_all()
    write("append", "t", rows, *sized_rows.SHAPE)
    (file,) = Path("t/part=1").glob("*.parquet")
    os.truncate(file, file.stat().st_size // 2)
    server = serve("--threads=1", timeout("1s"))
    stream = open_stream(server)
    if stalls:
        wait_until(lambda: outcomes(server))
    with pytest.raises(pa.ArrowException, match=file.name):
        rows_of(stream)
    wait_until_all_is_back(server)


def test_streams_past_the_limit_wait_and_then_are_told_to_retry(serve, large):
    server = serve(*BUDGET, "--set=weir.flight.max_streams=2", root=large)
    running = [open_stream(server) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        waiting = [pool.submit(open_stream, server, ticket(table="small")) for _ in range(2)]
        wait_until(lambda: server.metrics()["weir_streams_waiting"] == 2)
        with pytest.raises(flight.FlightUnavailableError, match="try again later"):
            open_stream(server)
        assert server.client.get_flight_info(path("t")).endpoints
        for stream in running:
            stream.cancel()
        assert [rows_of(each.result()).num_rows for each in waiting] == [20_000] * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "fields",
    [
        {"table": "small"},
        {"table": "small", "limit": 12_345},
        {"table": "small", "changes": True, "since": "earliest"},
        {"sql": "SELECT id, value || '!' AS value FROM small WHERE id % 3 > 0"},
        {"sql": "SELECT * FROM small ORDER BY id"},
    ],
    ids=["read", "limit", "changes", "filter", "sort"],
)
def test_streams_that_give_way_resume_where_they_were(serve, large, fields):
    server = serve(*budget(512, pool=16, threads=2), root=large)
    alone = rows_of(open_stream(server, ticket(**fields)))
    streams = [open_stream(server, ticket(**fields)) for _ in range(12)]
    batches = [[] for _ in streams]
    for count in (3, 40, 1):
        time.sleep(0.3)
        for stream, taken in zip(streams, batches, strict=True):
            taken += [stream.read_chunk().data for _ in range(count)]
    order = [(name, "ascending") for name in alone.column_names]
    for stream, taken in zip(streams, batches, strict=True):
        found = pa.Table.from_batches(taken + rows_of(stream).to_batches())
        first = alone.column_names[:1] if "ORDER" in str(fields) else ["_completion_time"]
        if first[0] in alone.column_names:
            assert found.select(first) == alone.select(first)
        assert found.sort_by(order) == alone.sort_by(order)
    metrics = server.metrics()
    assert metrics["weir_stream_pool_peak_bytes"] <= 16 * MIB
    assert (metrics["weir_scan_rewinds_total"] > 0) == ("ORDER" not in str(fields))


@pytest.mark.slow
def test_200_stalled_streams_starve_nobody_and_leave_nothing(serve, large, expected):
    with memory_cgroup(512 * MIB, required=SOAK and not IS_SANITIZED) as prefix:
        patience = timeout(f"{15 * (4 if SOAK else 1) * (4 if IS_SANITIZED else 1)}s")
        server = serve(*BUDGET, patience, root=large, prefix=[] if IS_SANITIZED else prefix)
        try:
            assert rows_of(open_stream(server, ticket(table="small"))).num_rows == 20_000
            wait_until_all_is_back(server)
            threads, idle_kib = server.status("Threads"), server.status("VmRSS")

            stalled = [open_stream(server, small_window=not SOAK) for _ in range(200)]
            server.wait_until_still()
            before = rows_made(server)
            assert server.metrics()["weir_streams_active"] == 200
            assert fingerprint(open_stream(server, small_window=False).to_reader()) == expected
            assert outcomes(server)[1] == "ok"  # Before any has timed out.
            assert rows_made(server) - before < 1.2 * ROWS

            wait_until_all_is_back(server)
            metrics = server.metrics()
            print(metrics, "peak KiB", server.status("VmHWM"), "idle", threads, idle_kib)
            assert metrics["weir_streams_timed_out_total"] == len(stalled)
            assert metrics["weir_stream_pool_peak_bytes"] <= 128 * MIB
            # gRPC's own pool of threads shrinks slowly.
            wait_until(lambda: server.status("Threads") <= threads + 8)
            if not IS_SANITIZED:
                assert server.status("VmHWM") < 512 * 1024
                wait_until(lambda: server.status("VmRSS") < idle_kib + 32 * 1024)
        finally:
            server.process.terminate()
            server.process.wait(60)


@pytest.mark.slow
@pytest.mark.disk
def test_uploads_larger_than_memory_beside_stalled_readers(serve, large, lake):
    count = 1_000_000 if SOAK else 100_000
    shutil.copytree(large / "small", lake / "small")
    server = serve(*budget(256))
    stalled = [open_stream(server, ticket(table="small")) for _ in range(30)]

    def upload(name):
        rows = sized_rows.stream(sized_rows.batches(count, ROW_BYTES))
        options = flight.FlightCallOptions(headers=[(b"weir-key", b"id")])
        with server.connect().do_put(path(name), rows.schema, options)[0] as writer:
            for batch in rows:
                writer.write_batch(batch)
            writer.write_metadata(b"commit")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(upload, "abc"))
    for stream in stalled:
        stream.cancel()
    if not IS_SANITIZED:
        assert server.status("VmHWM") < 256 * 1024
        assert server.metrics()["weir_spilled_bytes_total"] > 0
        sent = fingerprint(sized_rows.stream(sized_rows.batches(count, ROW_BYTES)))
        assert [Limited(256, 2).fingerprint(name) for name in "abc"] == [sent] * 3


FROZEN_READER = """
import os, signal, sys, pyarrow.flight as flight
window = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", int(sys.argv[2]))]
client = flight.connect(sys.argv[1], generic_options=[("grpc.enable_http_proxy", 0), *window])
for chunk in client.do_get(flight.Ticket("t")):
    os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.mark.slow
@pytest.mark.parametrize("window", [MIB // 16, 64 * MIB], ids=["window_full", "socket_full"])
def test_a_drain_lets_streams_end_and_cuts_off_those_that_do_not(serve, large, expected, window):
    is_long = SOAK or IS_SANITIZED
    deadline = "--set=weir.flight.drain_timeout=" + ("60s" if is_long else "8s")
    server = serve(*BUDGET, deadline, timeout("1h"), root=large)
    with subprocess.Popen([sys.executable, "-c", FROZEN_READER, server.url, str(window)]) as frozen:
        try:
            assert os.WIFSTOPPED(os.waitpid(frozen.pid, os.WUNTRACED)[1])
            healthy = open_stream(server, small_window=False)
            server.process.terminate()
            wait_until(lambda: server.events()[-1]["event"] == "draining")
            assert fingerprint(healthy.to_reader()) == expected
            with pytest.raises(flight.FlightUnavailableError):
                open_stream(server)
            assert server.process.wait(90) == 0
        finally:
            frozen.kill()
    # In a long drain either may end first: gRPC gives a frozen client only 20 s.
    ends = sorted(outcomes(server), reverse=True) if is_long else outcomes(server)
    assert ends == ["ok", "cancelled"]
