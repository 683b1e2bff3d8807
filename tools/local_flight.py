"""Runs `weir serve` on loopback, and talks to it with pyarrow."""

import contextlib
import json
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pyarrow import flight

# gRPC's client otherwise takes in tens of megabytes for each stream that nobody reads.
SMALL_WINDOW = [("grpc.http2.bdp_probe", 0)]


def ticket(**fields: object) -> flight.Ticket:
    return flight.Ticket(json.dumps(fields))


def command(**fields: object) -> flight.FlightDescriptor:
    return flight.FlightDescriptor.for_command(json.dumps(fields))


def wait_until(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} did not come true")
        time.sleep(0.02)


def parse_metrics(text: str) -> dict[str, float]:
    samples = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, value in samples}


class Server:
    def __init__(self, process: subprocess.Popen[bytes], started: Any, log: Path) -> None:
        self.process = process
        self.started = started
        self.url: str = started["url"]
        self._log = log
        self.client = self.connect()

    def connect(self, **options: object) -> flight.FlightClient:
        own_connection = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        more = SMALL_WINDOW if options.pop("small_window", False) else []
        return flight.connect(self.url, generic_options=own_connection + more, **options)

    def act(self, action: str, **fields: object) -> Any:
        (result,) = self.client.do_action((action, json.dumps(fields).encode()))
        return json.loads(result.body.to_pybytes())

    def metrics(self) -> dict[str, float]:
        (result,) = self.client.do_action("metrics")
        return parse_metrics(result.body.to_pybytes().decode())

    def wait_until_still(self) -> None:
        """Until no scan has made a row for half a second."""

        def is_still() -> bool:
            before = self.metrics()["weir_scan_rows_total"]
            time.sleep(0.5)
            return self.metrics()["weir_scan_rows_total"] == before

        wait_until(is_still, 300)

    def events(self) -> list[Any]:
        return [json.loads(line) for line in self._log.read_text().splitlines()]

    def status(self, name: str) -> int:
        """The kernel's figure, such as Threads, or VmHWM in KiB."""
        words = Path(f"/proc/{self.process.pid}/status").read_text().split()
        return int(words[words.index(f"{name}:") + 1])


@contextlib.contextmanager
def serve(weir: str, root: object, *flags: object, prefix: Sequence[str] = ()) -> Iterator[Server]:
    """The server must end in order, on SIGTERM."""
    arguments = [*prefix, weir, "serve", root, "--listen=127.0.0.1:0", "--json", *flags]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(list(map(str, arguments)), stdout=subprocess.PIPE, stderr=log) as process,
    ):
        try:
            assert process.stdout is not None
            if started := process.stdout.readline():
                yield Server(process, json.loads(started), Path(log.name))
                process.send_signal(signal.SIGTERM)
            process.wait(60)
        finally:
            ended = process.poll()
            process.kill()
            if ended != 0:
                print(Path(log.name).read_text()[-20_000:])
        if ended != 0:
            raise RuntimeError(f"the server has ended with {ended}")
