"""Topics to fill, and ways to ingest them."""

import contextlib
import json
import signal
import subprocess
import time
import uuid

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.support.command import WEIR, read, run, weir


def unique(prefix="topic"):
    return f"{prefix}-{uuid.uuid4().hex[:12]}"


def as_bytes(value):
    if value is None or isinstance(value, bytes):
        return value
    return (value if isinstance(value, str) else json.dumps(value)).encode()


class Topic:
    def __init__(self, broker, producer, partitions=1, name=None, config=None):
        self.name = broker.create(name or unique(), partitions, config)
        self.url = f"kafka://{broker.address}/{self.name}"
        self._producer = producer

    def queue(self, key, value, producer=None, **place):
        """`place` may have a partition and a timestamp."""
        producer = self._producer if producer is None else producer
        while True:
            with contextlib.suppress(BufferError):
                return producer.produce(self.name, as_bytes(value), as_bytes(key), **place)
            producer.poll(0.01)

    def flush(self):
        assert self._producer.flush(120) == 0

    def send(self, *messages, **place):
        """Each is a key and a value."""
        for key, value in messages:
            self.queue(key, value, **place)
        self.flush()

    def ingest(self, *flags, table="t"):
        """Returns the report of each commit."""
        lines = weir("ingest", table, self.url, "--json", *flags).splitlines()
        return [report for report in map(json.loads, lines) if report["instant"]]

    def refusal(self, *flags):
        return refusal("t", self.url, *flags)


def refusal(*arguments):
    done = run("ingest", *arguments)
    assert done.returncode > 0, done.stdout
    return (done.stdout + done.stderr).decode()


def rows(table="t"):
    """As tuples of all but the position, with the columns by name, in order."""
    found = read(table)
    names = sorted(set(found.column_names) - {"_weir_position"})
    return sorted((tuple(row.values()) for row in found.select(names).to_pylist()), key=repr)


def bad_rows(path="bad.jsonl"):
    with open(path) as lines:
        return [json.loads(line) for line in lines]


def avro(registry, schema, subject="s"):
    """Confluent's own serializer, as a function of the value."""
    serialize = AvroSerializer(SchemaRegistryClient({"url": registry.url}), json.dumps(schema))
    return lambda value: serialize(value, SerializationContext(subject, MessageField.VALUE))


def record(name="Row", **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": field, "type": kind} for field, kind in fields.items()],
    }


def eventually(check):
    """Returns its first result that is true. The limit only keeps a fault from hanging the run."""
    deadline = time.monotonic() + 120
    while not (result := check()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


class Follower:
    def __init__(self, process):
        self.process = process

    def wait_for(self, event, saying=""):
        """Returns the next such event of its log."""
        seen = []
        for line in self.process.stderr:
            seen.append(found := json.loads(line))
            if found["event"] == event and saying in line:
                return found
        raise AssertionError(seen)

    def wait_for_messages(self, count):
        while count > 0:
            count -= self.wait_for("commit")["input_messages"]

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait() == 0, self.process.stderr.read()


@contextlib.contextmanager
def following(table, url, *flags, every="20ms"):
    command = [WEIR, "ingest", table, url, "--follow", "--commit-every", every, *flags]
    with subprocess.Popen(
        ["timeout", "--foreground", "180", *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield Follower(process)
        finally:
            process.terminate()
