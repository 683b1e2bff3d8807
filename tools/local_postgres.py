"""A real PostgreSQL on loopback."""

import contextlib
import json
import os
import pwd
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

PEERS = Path(__file__).resolve().parent.parent / ".env" / "peers"
HOST, USER = "127.0.0.1", "postgres"
SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "wal_level": "logical",
    "max_slot_wal_keep_size": "10GB",
    "fsync": "off",
    "shared_buffers": "16MB",
    "dynamic_shared_memory_type": "mmap",
    "timezone": "UTC",
}


def wait(is_ready: Callable[[], bool], process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + 180
    while not is_ready():
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"{log} ends with:\n{log.read_text()[-4000:]}")
        time.sleep(0.05)


def environment() -> dict[str, str]:
    """Nothing in it leads to a database of the user's own."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    return kept | {"LC_ALL": "C.UTF-8"}


def _finish(psql: subprocess.Popen[str], script: str) -> str:
    output, errors = psql.communicate(script, timeout=180)
    if psql.returncode:
        raise RuntimeError(errors)
    return output


class Postgres:
    """One database of a server, as its superuser."""

    def __init__(self, server: "Server", name: str = "postgres") -> None:
        self.server = server
        self.name = name
        self.port = server.port
        self.password = server.password

    @property
    def address(self) -> str:
        """Without the password."""
        return f"postgresql://{USER}@{HOST}:{self.port}/{self.name}"

    def psql(self) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [
                *("psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only"),
                *("--set=ON_ERROR_STOP=1", "-h", HOST, "-p", str(self.port), self.name, USER),
            ],
            env=environment() | {"PGPASSWORD": self.password},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def run(self, script: str) -> str:
        """Each statement outside BEGIN and COMMIT is a transaction. Returns what they select."""
        return _finish(self.psql(), script)

    def begin(self, statement: str) -> Callable[[], object]:
        """Runs it in a transaction that stays open, and returns the function that commits."""
        psql = self.psql()
        assert psql.stdin
        assert psql.stdout
        print(f"BEGIN; {statement};\n\\echo ran", file=psql.stdin, flush=True)
        if "ran\n" not in psql.stdout:
            raise RuntimeError(psql.communicate()[1])
        return lambda: _finish(psql, "COMMIT")

    def rows(self, query: str) -> list[dict[str, Any]]:
        """The values are as PostgreSQL puts them in JSON."""
        found = self.run(f"SELECT json_agg(found) FROM ({query}) AS found")
        return list(json.loads(found.strip() or "[]"))


def _copy_postgres(target: Path) -> None:
    """The files of its conda packages, and the libraries that its programs load."""
    names = []
    for package in ("postgresql", "libpq"):
        (record,) = (PEERS / "conda-meta").glob(f"{package}-[0-9]*.json")
        names += json.loads(record.read_text())["files"]
    programs = [PEERS / "bin/postgres", PEERS / "bin/initdb"]
    loaded = subprocess.check_output(["ldd", *programs], text=True)
    names += [f"lib/{name}" for name in re.findall(r"(\S+) => ", loaded)]
    for name in set(names):
        if (PEERS / name).is_file() and not name.startswith("include/"):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PEERS / name, target / name)
    shutil.copytree(PEERS / "share/zoneinfo", target / "share/zoneinfo")

    # conda wrote its prefix into their strings, and left zeros after each for a longer one.
    def move(found: re.Match[bytes]) -> bytes:
        text = found[0].rstrip(b"\0").replace(bytes(PEERS), bytes(target))
        return text.ljust(len(found[0]), b"\0")

    for program in programs:
        moved = re.sub(re.escape(bytes(PEERS)) + rb"[^\0]*\0+", move, program.read_bytes())
        (target / "bin" / program.name).write_bytes(moved)


class Server:
    """Only its log is outside `home`. PostgreSQL does not run as root, so root runs a copy of it as
    the user nobody, to whom this checkout may be closed."""

    def __init__(self, home: Path, log: Path, settings: Mapping[str, str]) -> None:
        with socket.create_server((HOST, 0)) as free:
            self.port: int = free.getsockname()[1]
        self.password = secrets.token_hex()
        self.data = home / "data"
        self._log = log
        self._how: dict[str, Any] = {"cwd": home, "env": environment()}
        self._programs = PEERS / "bin"
        self._process: subprocess.Popen[bytes] | None = None
        (home / "password").write_text(self.password)
        if os.geteuid() == 0:
            self._programs = home / "bin"
            _copy_postgres(home)
            nobody = pwd.getpwnam("nobody")
            self._how |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (home, *home.rglob("*")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        flags = ["--no-sync", "--encoding=UTF8", "--locale=C", f"--username={USER}"]
        flags += ["--auth=password", "--pwfile=password"]
        flags += [f"--set={name}={value}" for name, value in {**SETTINGS, **settings}.items()]
        if self._launch("initdb", *flags, "data").wait():
            raise RuntimeError(log.read_text())

    def _launch(self, program: str, *flags: str) -> subprocess.Popen[bytes]:
        with self._log.open("a") as log:
            return subprocess.Popen(
                [self._programs / program, *flags], stdout=log, stderr=log, **self._how
            )

    def _is_ready(self) -> bool:
        command = ["pg_isready", "--quiet", "-h", HOST, "-p", str(self.port), "-U", USER]
        return subprocess.run(command, env=environment()).returncode == 0

    def start(self) -> None:
        self._process = self._launch("postgres", "-D", "data", f"--port={self.port}")
        wait(self._is_ready, self._process, self._log)

    def stop(self, *, crashes: bool = False) -> None:
        """It ends its children. Unless it `crashes`, it waits for its replication clients."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT if crashes else signal.SIGINT)
            self._process.wait(timeout=60)
            self._process = None

    def restart(self, *, crashes: bool = False) -> None:
        self.stop(crashes=crashes)
        self.start()


@contextlib.contextmanager
def run_postgres(folder: Path, **settings: str) -> Iterator[Postgres]:
    """Its log is in `folder`."""
    with tempfile.TemporaryDirectory(prefix="postgres-") as home:
        server = Server(Path(home), folder / "postgres.log", settings)
        try:
            server.start()
            yield Postgres(server)
        finally:
            server.stop(crashes=True)
