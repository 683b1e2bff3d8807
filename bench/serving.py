"""Races DoGet against the same scan in process and against pyarrow's server over hudi-rs."""

import contextlib
import dataclasses
import multiprocessing
import os
import subprocess
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import flight

from bench import engines, workload
from bench.race import Timings
from tools.cgroup import memory_cgroup
from tools.local_flight import serve, ticket, wait_until

STALLED_STREAMS = 200
STALLED_MEMORY = 512 << 20
ROW_BYTES = 1000
LAST = b"last"


class _OverHudiRs(flight.FlightServerBase):  # type: ignore[misc]
    """The ticket LAST gets the last table again, from memory, at the cost of Flight alone."""

    def do_get(self, context: Any, wanted: flight.Ticket) -> flight.FlightDataStream:
        if wanted.ticket != LAST:
            self.rows = engines.scan_with_hudi_rs(Path(wanted.ticket.decode()))
        return flight.RecordBatchStream(self.rows)


def _run_peer(pipe: Connection) -> None:
    server = _OverHudiRs("grpc://127.0.0.1:0")
    pipe.send(server.port)
    server.serve()


@contextlib.contextmanager
def _peer() -> Iterator[flight.FlightClient]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_run_peer, args=(theirs,))
    process.start()
    try:
        yield flight.connect(
            ("127.0.0.1", ours.recv()), generic_options=[("grpc.enable_http_proxy", 0)]
        )
    finally:
        process.kill()
        process.join()


def _count(client: flight.FlightClient, wanted: flight.Ticket) -> int:
    return sum(chunk.data.num_rows for chunk in client.do_get(wanted))


def _race_scans(setup: engines.Setup, work: workload.Workload, runs: int) -> Timings:
    root, weir, timings = setup.scratch / setup.layout, engines.Weir(setup), Timings()
    table = root / "trips"
    weir.load(table, work.load)
    for source in (*work.small, work.large):
        weir.upsert(table, source)
    weir.delete(table, work.delete)
    expected = workload.expected_fingerprint(work)
    # Fewer cores for the scan, which leaves one to the client, as if it were on another machine.
    fewer = max(setup.threads - 1, 1)
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:fewer]))
    confined = engines.Weir(dataclasses.replace(setup, threads=fewer))
    arguments, wanted = (os.environ["WEIR"], root, "--memory=unlimited"), ticket(table="trips")
    with (
        serve(*arguments) as server,
        serve(*arguments, f"--threads={fewer}", prefix=["taskset", "-c", cores]) as apart,
        _peer() as peer,
    ):
        found = workload.fingerprint(server.client.do_get(wanted).read_all())
        for _ in range(runs):
            counts = {
                timings.time("in process", weir.decode, table),
                timings.time("DoGet", _count, server.client, wanted),
                timings.time("hudi-rs", _count, peer, flight.Ticket(str(table))),
                timings.time("Flight alone", _count, peer, flight.Ticket(LAST)),
                timings.time("in process, a core less", confined.decode, table),
                timings.time("DoGet, a core less", _count, apart.client, wanted),
            }
            if (found, counts) != (expected, {expected[0]}):
                raise AssertionError(f"read {found} and {counts}, but DuckDB gives {expected}")
    return timings


def _load_noise(table: Path, rows: int) -> None:
    """Rows that do not compress."""
    schema, step = pa.schema({"id": pa.int64(), "value": pa.binary(ROW_BYTES)}), 10_000
    random = np.random.default_rng(1)
    command = [os.environ["WEIR"], "append", str(table), "-", "--key=id", "--quiet"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE) as weir,
        pa.ipc.new_stream(weir.stdin, schema) as writer,
    ):
        for first in range(0, rows, step):
            noise = [None, pa.py_buffer(random.bytes(step * ROW_BYTES))]
            values = pa.Array.from_buffers(schema.types[1], step, noise)
            writer.write_batch(pa.record_batch([np.arange(first, first + step), values], schema))


def _race_stalls(root: Path, rows: int, runs: int) -> Timings:
    _load_noise(root / "noise", rows)
    timings, wanted = Timings(), ticket(table="noise")
    flags = [f"--memory={STALLED_MEMORY}", "--set=arrow.flight.channel.ready_timeout=10m"]
    with (
        memory_cgroup(STALLED_MEMORY, required=True) as prefix,
        serve(os.environ["WEIR"], root, *flags, prefix=prefix) as server,
    ):
        for _ in range(runs):
            alone = timings.time("alone", _count, server.client, wanted)
            stalled = [server.connect().do_get(wanted) for _ in range(STALLED_STREAMS)]
            server.wait_until_still()
            if timings.time("beside stalled", _count, server.client, wanted) != alone:
                raise AssertionError("rows are missing beside the stalled streams")
            for stream in stalled:
                stream.cancel()
            wait_until(lambda: server.metrics()["weir_streams_active"] == 0)
        timings.peak_bytes = server.status("VmHWM") * 1024
    return timings


def race_serving(scratch: Path, rows: int, runs: int, threads: int) -> dict[str, Timings]:
    # Flight's client leaves buffers where they arrive, and Acero would warn of each.
    os.environ["ACERO_ALIGNMENT_HANDLING"] = "reallocate"
    work = workload.generate(scratch / "input", rows)
    results = {
        layout: _race_scans(engines.Setup(layout, threads, scratch), work, runs)
        for layout in ("mor", "cow")
    }
    return results | {"stalls": _race_stalls(scratch / "stalls", rows, runs)}
