"""Real Debezium, writing the changes of a local PostgreSQL to files."""

import contextlib
import secrets
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from tools import hudi_spark
from tools.local_postgres import HOST, USER, Postgres, environment, wait

LAUNCHER = Path(__file__).with_name("debezium") / "Capture.java"
JARS = hudi_spark.JARS / "debezium"
TOPIC_PREFIX = "shop"

Form = Literal["wrapped", "bare"]  # With and without the schema beside each payload.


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
        wait(done.exists, self._engine, self._folder / "debezium.log")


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
        "database.dbname": database.name,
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
            command, cwd=folder, env=environment(), stdout=output, stderr=output
        ) as engine,
    ):

        def wait_for_slot(condition: str) -> None:
            query = (
                "SELECT FROM pg_replication_slots LEFT JOIN pg_stat_replication ON pid = active_pid"
                f" WHERE slot_name = '{slot}' AND {condition}"
            )
            wait(lambda: bool(database.rows(query)), engine, log)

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
