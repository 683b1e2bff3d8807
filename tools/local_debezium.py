"""A real PostgreSQL on loopback, and real Debezium writing its changes to files."""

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
from typing import Any, Literal

from tools import hudi_spark

LAUNCHER = Path(__file__).with_name("debezium") / "Capture.java"
PEERS = Path(__file__).resolve().parent.parent / ".env" / "peers"
JARS = hudi_spark.JARS / "debezium"
HOST, USER, DATABASE, TOPIC_PREFIX = "127.0.0.1", "postgres", "postgres", "shop"

Form = Literal["wrapped", "bare"]  # With and without the schema beside each payload.


def _wait(is_ready: Callable[[], bool], process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + 180
    while not is_ready():
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"{log} ends with:\n{log.read_text()[-4000:]}")
        time.sleep(0.05)


def _environment() -> dict[str, str]:
    """Nothing in it leads to a database of the user's own."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    return kept | {"LC_ALL": "C.UTF-8"}


def _finish(psql: subprocess.Popen[str], script: str) -> str:
    output, errors = psql.communicate(script, timeout=180)
    if psql.returncode:
        raise RuntimeError(errors)
    return output


class Postgres:
    def __init__(self, port: int, password: str) -> None:
        self.port = port
        self.password = password

    def _psql(self) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [
                *("psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only"),
                *("--set=ON_ERROR_STOP=1", "-h", HOST, "-p", str(self.port), DATABASE, USER),
            ],
            env=_environment() | {"PGPASSWORD": self.password},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def run(self, script: str) -> str:
        """Each statement outside BEGIN and COMMIT is a transaction. Returns what they select."""
        return _finish(self._psql(), script)

    def begin(self, statement: str) -> Callable[[], object]:
        """Runs it in a transaction that stays open, and returns the function that commits."""
        psql = self._psql()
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

    def is_ready(self) -> bool:
        command = ["pg_isready", "--quiet", "-h", HOST, "-p", str(self.port), "-U", USER]
        return subprocess.run(command, env=_environment()).returncode == 0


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


@contextlib.contextmanager
def run_postgres(folder: Path) -> Iterator[Postgres]:
    """Only its log is in `folder`. PostgreSQL does not run as root, so root runs a copy of it as
    the user nobody, to whom this checkout and `folder` may be closed."""
    with socket.create_server((HOST, 0)) as free:
        database = Postgres(free.getsockname()[1], secrets.token_hex())
    settings = {
        "listen_addresses": HOST,
        "port": database.port,
        "unix_socket_directories": "",
        "wal_level": "logical",
        "fsync": "off",
        "shared_buffers": "16MB",
        "dynamic_shared_memory_type": "mmap",
        "timezone": "UTC",
    }
    log = folder / "postgres.log"
    with tempfile.TemporaryDirectory(prefix="postgres-") as home, log.open("w") as output:
        how: dict[str, Any] = {"cwd": home, "env": _environment()}
        how |= {"stdout": output, "stderr": output}
        Path(home, "password").write_text(database.password)
        programs = PEERS / "bin"
        if os.geteuid() == 0:
            programs = Path(home, "bin")
            _copy_postgres(Path(home))
            nobody = pwd.getpwnam("nobody")
            how |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (Path(home), *Path(home).rglob("*")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        flags = ["--no-sync", "--encoding=UTF8", "--locale=C", f"--username={USER}"]
        flags += ["--auth=password", "--pwfile=password"]
        if subprocess.run([programs / "initdb", *flags, "data"], **how).returncode:
            raise RuntimeError(log.read_text())
        flags = [f"--{name}={value}" for name, value in settings.items()]
        with subprocess.Popen([programs / "postgres", "-D", "data", *flags], **how) as server:
            try:
                _wait(database.is_ready, server, log)
                yield database
            finally:
                server.send_signal(signal.SIGQUIT)  # It ends its children, and writes nothing.


class Debezium:
    def __init__(self, folder: Path, database: Postgres, engine: subprocess.Popen[bytes]) -> None:
        self._folder = folder
        self._database = database
        self._engine = engine
        self._barriers = 0

    def events(self, table: str, form: Form) -> Path:
        """The folder with a file for each `catch_up` that found the table changed. Each line is
        a record's value, which for a tombstone is null."""
        return self._folder / form / f"{TOPIC_PREFIX}.public.{table}"

    def catch_up(self) -> None:
        """Returns once all that has been committed is in the files."""
        self._database.run("SELECT pg_logical_emit_message(false, 'barrier', '', flush => true)")
        done = self._folder / f"{self._barriers:04}.done"
        self._barriers += 1
        _wait(done.exists, self._engine, self._folder / "debezium.log")


@contextlib.contextmanager
def run_debezium(
    folder: Path,
    database: Postgres,
    settings: Mapping[str, str] | None = None,
    in_flight: str = "SELECT",
) -> Iterator[Debezium]:
    """It has written the snapshot of every table by the time it is given. The statement `in_flight`
    runs before the snapshot and commits after it, so it is streamed with a lower LSN."""
    slot = f"slot_{secrets.token_hex(4)}"
    wanted = {
        "name": slot,
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "plugin.name": "pgoutput",
        "slot.name": slot,
        "topic.prefix": TOPIC_PREFIX,
        "database.hostname": HOST,
        "database.port": str(database.port),
        "database.user": USER,
        "database.password": database.password,
        "database.dbname": DATABASE,
        "offset.storage": "org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
        "record.processing.threads": "1",
        "poll.interval.ms": "10",
        "errors.max.retries": "0",
        **(settings or {}),
    }
    command = [
        *("java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"),
        *("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{JARS}/*", str(LAUNCHER)),
        *(f"{name}={value}" for name, value in wanted.items()),
    ]
    log = folder / "debezium.log"
    commit_first = database.begin("SELECT pg_current_xact_id()")
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, cwd=folder, env=_environment(), stdout=output, stderr=output
        ) as engine,
    ):

        def wait_for_slot(condition: str) -> None:
            query = (
                "SELECT FROM pg_replication_slots LEFT JOIN pg_stat_replication ON pid = active_pid"
                f" WHERE slot_name = '{slot}' AND {condition}"
            )
            _wait(lambda: bool(database.rows(query)), engine, log)

        try:
            # A new slot waits twice for the transactions that are open, but not for later ones.
            wait_for_slot("pg_blocking_pids(active_pid) <> '{}'")
            commit_second = database.begin("SELECT pg_current_xact_id()")
            commit_first()
            wait_for_slot("pg_blocking_pids(active_pid) <> '{}'")
            commit_third = database.begin(in_flight)
            commit_second()
            wait_for_slot("confirmed_flush_lsn IS NOT NULL")
            commit_third()
            debezium = Debezium(folder, database, engine)
            debezium.catch_up()
            yield debezium
        finally:
            engine.kill()
