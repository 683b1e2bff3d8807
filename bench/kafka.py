"""Ingests 30 topics, against the same events from 30 folders."""

import json
import os
import random
import resource
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bench.race import Timings

TABLES, PARTITIONS = 30, 3
LIMITS = ["--memory", "256M", "--quiet"]
Event = tuple[int, dict[str, Any]]


def _rows(count: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """The first half are inserts. Of the rest, one in ten deletes and the others update."""
    draw = random.Random(1)
    for n in range(count):
        is_new = n < count // 2
        row = {
            "id": n if is_new else draw.randrange(count // 2),
            "customer": f"customer {draw.randrange(100_000)}",
            "status": draw.choice(["new", "paid", "sent"]),
            "items": draw.randrange(20),
            "total": draw.randrange(100_000) / 100,
            "note": f"{draw.getrandbits(128):032x}",
            "changed": n,
        }
        yield "c" if is_new else "d" if draw.random() < 0.1 else "u", row


def _debezium(count: int) -> Iterator[Event]:
    for n, (op, row) in enumerate(_rows(count)):
        time, lsn = 1_700_000_000_000 + n, 1000 + 100 * n
        source = {"version": "3.6.1.Final", "connector": "postgresql", "name": "shop"}
        source |= {"db": "shop", "schema": "public", "table": "orders", "snapshot": "false"}
        place = {"sequence": f'["{lsn - 50}","{lsn}"]', "txId": n, "lsn": lsn, "ts_ms": time}
        rows = {"before": row, "after": None} if op == "d" else {"before": None, "after": row}
        yield row["id"], rows | {"source": source | place, "op": op, "ts_ms": time}


def _with_op_column(count: int) -> Iterator[Event]:
    return ((row["id"], row | {"op": op}) for op, row in _rows(count))


KINDS: dict[str, tuple[Callable[[int], Iterator[Event]], list[str]]] = {
    "Debezium's JSON": (_debezium, ["--envelope", "debezium", "--schema", "total double"]),
    "plain JSON": (_with_op_column, ["--op-column", "op"]),
}


def _weir(*arguments: object) -> str:
    return subprocess.check_output([os.environ["WEIR"], *map(str, arguments)], text=True)


def _from_files(lake: Path, folder: Path, flags: list[str]) -> None:
    for n in range(TABLES):
        _weir("ingest", lake / str(n), folder / str(n), "--key", "id", *flags, *LIMITS)


def _summary(table: Path) -> str:
    return _weir("query", "SELECT count(*), sum(changed), sum(id) FROM t", "--table", f"t={table}")


def _time(timings: Timings, action: Callable[..., object], *arguments: object) -> None:
    def processor_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = processor_seconds()
    timings.time("wall", action, *arguments)
    timings.samples.setdefault("processor", []).append(processor_seconds() - before)


def report_kafka(scratch: Path, rows: int, runs: int, threads: int) -> None:
    """The broker has the same cores as Weir. The files come from the page cache."""
    from tools import local_kafka  # It needs confluent-kafka.

    each = rows // TABLES
    (scratch / "kafka").mkdir()
    print(f"\n{TABLES} tables of {each:,} events each, {' '.join(LIMITS[:2])}, {threads} cores")
    print(
        "| Events | Files | Kafka | Kafka's speed | By Weir's processor time |\n" + "|---" * 5 + "|"
    )
    with local_kafka.run_kafka(scratch / "kafka", for_speed=True) as broker:
        for number, (kind, (make, flags)) in enumerate(KINDS.items()):
            events = [(json.dumps({"id": key}), json.dumps(value)) for key, value in make(each)]
            folder, lake = scratch / f"events{number}", scratch / "lake"
            with broker.producer({"linger.ms": 20, "queue.buffering.max.messages": 0}) as producer:
                for n in range(TABLES):
                    (folder / str(n)).mkdir(parents=True)
                    (folder / f"{n}/events.jsonl").write_text("".join(f"{e[1]}\n" for e in events))
                    topic = broker.create(f"race{number}.{n}", PARTITIONS)
                    for key, value in events:
                        producer.produce(topic, value, key)
                    producer.flush()
            files, kafka = Timings(), Timings()
            source = f"kafka://{broker.address}/race{number}.*"
            for _ in range(runs):
                shutil.rmtree(lake, ignore_errors=True)
                _time(files, _from_files, lake, folder, flags)
                _time(kafka, _weir, "ingest", lake, source, *flags, *LIMITS)
                for n in range(TABLES):
                    if _summary(lake / str(n)) != _summary(lake / f"race{number}.{n}"):
                        raise AssertionError(f"table {n} differs between files and Kafka")
            (wall, processor), (our_wall, our_processor) = (
                [side.seconds(step) or 0 for step in ("wall", "processor")]
                for side in (files, kafka)
            )
            shares = f"{wall / our_wall:.0%} | {processor / our_processor:.0%}"
            print(f"| {kind} | {wall:.2f} s | {our_wall:.2f} s | {shares} |", flush=True)
