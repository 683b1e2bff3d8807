"""A real MinIO, and a proxy that watches, delays or spoils its requests. Both are on loopback."""

import contextlib
import http.client
import math
import os
import socket
import ssl
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from pyarrow import fs

BUCKET = "lake"
KEY, SECRET, REGION = "testkey", "testsecret123", "us-east-1"


def client_environment(port: int) -> dict[str, str]:
    """What an S3 client needs, and nothing of the user's own."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    return kept | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": REGION,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "127.0.0.1",
    }


class Minio:
    def __init__(self, port: int) -> None:
        self.port = port
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        self.files = fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region=REGION,
            endpoint_override=f"http://127.0.0.1:{port}",
            allow_bucket_creation=True,
            allow_delayed_open=True,
        )
        self.files.create_dir(BUCKET)

    def put(self, key: str, content: bytes) -> None:
        with self.files.open_output_stream(f"{BUCKET}/{key}", compression=None) as out:
            out.write(content)

    def upload(self, folder: Path, prefix: str) -> str:
        """Returns the copy's URI."""

        def copy(path: Path) -> None:
            self.put(f"{prefix}/{path.relative_to(folder)}", path.read_bytes())

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(copy, (path for path in folder.rglob("*") if path.is_file())))
        return f"s3://{BUCKET}/{prefix}"

    def download(self, prefix: str, folder: Path) -> None:
        for info in self.files.get_file_info(fs.FileSelector(f"{BUCKET}/{prefix}", recursive=True)):
            if info.is_file:
                path = folder / info.path.removeprefix(f"{BUCKET}/{prefix}/")
                path.parent.mkdir(parents=True, exist_ok=True)
                with self.files.open_input_file(info.path) as source:
                    path.write_bytes(source.read())


def _is_ready(port: int) -> bool:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@contextlib.contextmanager
def run_minio(folder: Path) -> Iterator[Minio]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(folder)}
    settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    # Its own limit follows from free memory, and makes requests wait.
    settings["MINIO_API_REQUESTS_MAX"] = "1000"
    command = ["minio", "server", "--quiet", "--address", f"127.0.0.1:{port}", str(folder / "data")]
    with subprocess.Popen(command, env=os.environ | settings) as server:
        try:
            deadline = time.monotonic() + 60
            while not _is_ready(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("MinIO did not start")
                time.sleep(0.05)
            yield Minio(port)
        finally:
            server.kill()


@dataclass
class Request:
    method: str
    key: str
    query: dict[str, str]
    headers: dict[str, str]  # By their names in lower case.
    body: bytes = field(repr=False)  # Until it is answered.
    bytes_received: int = 0
    began: float = field(default_factory=time.monotonic)
    ended: float = math.inf

    @property
    def listed(self) -> str | None:
        """The prefix, if it is a listing."""
        return self.query.get("prefix", "") if "list-type" in self.query else None


@dataclass
class Answer:
    status: int
    content: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    # Without a length, the content ends with the connection, and may be cut short unseen.
    has_length: bool = True


def error(status: int, code: str, headers: dict[str, str] | None = None) -> Answer:
    content = f"<Error><Code>{code}</Code><Message>{code} here</Message></Error>"
    return Answer(status, content.encode(), headers or {})


# What to do to a request: "busy" answers 503, "hang up" does not pass it on, "lose" passes it on
# but not its answer, and "cut" passes on half of the answer. An Answer is given in MinIO's place.
Fault = Callable[[Request], str | Answer | None]


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, upstream: int, delay: float) -> None:
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.upstream = upstream
        self.delay = delay
        self.fault: Fault = lambda _: None
        self.rewrite: Callable[[Request, Answer], Answer] = lambda _, answer: answer
        self.lock = threading.Lock()
        self.requests: list[Request] = []
        self.in_flight = self.most_in_flight = 0

    def forget(self) -> None:
        self.requests, self.most_in_flight = [], 0

    def round_trips(self) -> int:
        """The most requests that came one after another. It needs a delay to tell them apart."""
        trips, free_at = 0, 0.0
        for request in sorted(self.requests, key=lambda each: each.ended):
            if request.began >= free_at:
                trips, free_at = trips + 1, request.ended
        return trips

    def bytes_fetched(self) -> int:
        return sum(request.bytes_received for request in self.requests)


class _Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def handle(self) -> None:
        self.upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
        with contextlib.closing(self.upstream), contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def forward(self) -> None:
        proxy, url = self.server, urlsplit(self.path)
        key = unquote(url.path).removeprefix(f"/{BUCKET}").removeprefix("/")
        request = Request(
            self.command,
            key,
            dict(parse_qsl(url.query, keep_blank_values=True)),
            {name.lower(): value for name, value in self.headers.items()},
            self.rfile.read(int(self.headers.get("Content-Length", 0))),
        )
        with proxy.lock:
            proxy.requests.append(request)
            proxy.in_flight += 1
            proxy.most_in_flight = max(proxy.most_in_flight, proxy.in_flight)
            fault = proxy.fault(request)
        time.sleep(proxy.delay)
        if isinstance(fault, Answer):
            answer = fault
        elif fault in ("busy", "hang up"):
            answer = Answer(503)
        else:
            self.upstream.request(self.command, self.path, request.body, dict(self.headers))
            real = self.upstream.getresponse()
            answer = proxy.rewrite(request, Answer(real.status, real.read(), dict(real.headers)))
        if answer.status == 412:
            self.upstream.close()  # MinIO has closed its end, without saying so.
        content = answer.content
        request.body, request.bytes_received, request.ended = b"", len(content), time.monotonic()
        with proxy.lock:
            proxy.in_flight -= 1
        self.close_connection = fault in ("hang up", "lose", "cut") or not answer.has_length
        if fault in ("hang up", "lose"):
            return
        self.send_response_only(answer.status)
        for name, value in answer.headers.items():
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        if answer.has_length:
            # That of a HEAD is the object's.
            stated = answer.headers.get("Content-Length", "0")
            self.send_header(
                "Content-Length", stated if self.command == "HEAD" else str(len(content))
            )
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward


@contextlib.contextmanager
def run_proxy(minio: Minio, delay: float = 0) -> Iterator[Proxy]:
    with Proxy(minio.port, delay) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


def speak_tls(proxy: Proxy, certificate: Path, key: Path) -> None:
    """From its next connection on."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    proxy.socket = context.wrap_socket(proxy.socket, server_side=True)
