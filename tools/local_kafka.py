"""A real Kafka broker on loopback, and a stand-in for a schema registry.

`python -m tools.local_kafka` runs both until Ctrl-C, to try things by hand.
"""

import base64
import contextlib
import http.server
import json
import re
import secrets
import socket
import subprocess
import tempfile
import threading
import time
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from confluent_kafka import KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec
from confluent_kafka.cimpl import NewPartitions, NewTopic

JARS = Path(__file__).resolve().parent.parent / ".env" / "jars" / "kafka"
HOST, USER = "127.0.0.1", "weir"
JAVA = [
    *("java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", f"{JARS}/*"),
    *("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Djava.net.preferIPv4Stack=true"),
]
QUICK_START = ["-XX:TieredStopAtLevel=1"]


def _free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


class Broker:
    """`address` takes any client. `secure_address` needs TLS, and SASL PLAIN as USER."""

    def __init__(self, folder: Path, java_flags: list[str]) -> None:
        self._folder = folder
        self._java = [*JAVA, *java_flags]
        self._server: subprocess.Popen[bytes] | None = None
        self.address, self.secure_address, controller = (f"{HOST}:{n}" for n in _free_ports(3))
        self.password = secrets.token_hex()
        self.certificate = folder / "certificate.pem"
        self._make_certificate()
        listeners = f"PLAINTEXT://{self.address},SASL_SSL://{self.secure_address}"
        login = "org.apache.kafka.common.security.plain.PlainLoginModule required"
        login += f' user_{USER}="{self.password}";'
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,"
            "CONTROLLER:PLAINTEXT",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{controller}",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": folder / "keystore.pem",
            "log.dirs": folder / "data",
            "log.index.size.max.bytes": 1 << 20,
            "log.retention.ms": -1,  # Tests give their messages any times.
            "log.cleaner.backoff.ms": 100,
            "log.cleaner.dedupe.buffer.size": 4 << 20,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "broker.heartbeat.interval.ms": 200,
            "broker.session.timeout.ms": 60_000,
        }
        lines = (f"{name}={value}\n" for name, value in settings.items())
        (folder / "server.properties").write_text("".join(lines))
        cluster = base64.urlsafe_b64encode(b"weir" + secrets.token_bytes(12)).decode().rstrip("=")
        arguments = ["format", "-t", cluster, "-c", "server.properties"]
        command = [*JAVA, *QUICK_START, "kafka.tools.StorageTool", *arguments]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        self.admin = AdminClient(self.settings())

    def _make_certificate(self) -> None:
        command = [
            *("openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN={HOST}"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-keyout", "key.pem"),
            *("-addext", f"subjectAltName=IP:{HOST}", "-out", self.certificate.name),
        ]
        subprocess.run(command, cwd=self._folder, check=True, capture_output=True)
        both = (self._folder / "key.pem").read_text() + self.certificate.read_text()
        (self._folder / "keystore.pem").write_text(both)

    def settings(self) -> dict[str, Any]:
        """For a client of confluent-kafka's."""
        return {
            "bootstrap.servers": self.address,
            "enable.metrics.push": False,
            "log_level": 0,
            "reconnect.backoff.max.ms": 200,
            "retry.backoff.ms": 10,
            "retry.backoff.max.ms": 100,
        }

    def start(self) -> None:
        log = self._folder / "kafka.log"
        with log.open("a") as output:
            command = [*self._java, "kafka.Kafka", "server.properties"]
            self._server = subprocess.Popen(command, cwd=self._folder, stdout=output, stderr=output)
        deadline = time.monotonic() + 180
        while True:
            with contextlib.suppress(KafkaException):
                if self.admin.list_topics(timeout=1).brokers:
                    return
            if self._server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{log} ends with:\n{log.read_text()[-4000:]}")

    def stop(self, kill: bool = False) -> None:
        if self._server is not None:
            self._server.kill() if kill else self._server.terminate()
            self._server.wait()

    def producer(self, settings: dict[str, Any] | None = None) -> Producer:
        """It sends a key to the partition that Java's producer would."""
        usual = {"partitioner": "murmur2_random", "enable.idempotence": True}
        return Producer(self.settings() | usual | (settings or {}))

    def _wait_for(self, topic: str, partitions: int) -> None:
        """Until it has so many partitions, and each of them answers."""
        wanted = {TopicPartition(topic, n): OffsetSpec.latest() for n in range(partitions)}
        for _ in range(3000):
            with contextlib.suppress(KafkaException):
                found = self.admin.list_topics(timeout=60).topics.get(topic)
                if (len(found.partitions) if found else 0) == partitions:
                    for answer in self.admin.list_offsets(wanted).values() if wanted else ():
                        answer.result()
                    return
            time.sleep(0.02)
        raise RuntimeError(f"{topic} does not come to have {partitions} partitions")

    def create(self, topic: str, partitions: int = 1, config: dict[str, str] | None = None) -> str:
        new = NewTopic(topic, partitions, 1, config=config or {})
        self.admin.create_topics([new])[topic].result()
        self._wait_for(topic, partitions)
        return topic

    def grow(self, topic: str, partitions: int) -> None:
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
        self._wait_for(topic, partitions)

    def delete(self, topic: str) -> None:
        self.admin.delete_topics([topic])[topic].result()
        self._wait_for(topic, 0)

    def delete_before(self, topic: str, partition: int, offset: int) -> None:
        """As retention does."""
        (done,) = self.admin.delete_records([TopicPartition(topic, partition, offset)]).values()
        done.result()


@contextlib.contextmanager
def run_kafka(folder: Path, for_speed: bool = False) -> Iterator[Broker]:
    """Unless it is `for_speed`, Java compiles little, which halves the time to start."""
    broker = Broker(folder, [] if for_speed else QUICK_START)
    try:
        broker.start()
        yield broker
    finally:
        broker.stop(kill=True)


class Registry(http.server.ThreadingHTTPServer):
    """The calls of Confluent's API that its serializers and Weir make. No real one is packaged."""

    def __init__(self) -> None:
        super().__init__((HOST, 0), _RegistryCall)
        self.url = f"http://{HOST}:{self.server_port}"
        self.schemas: list[dict[str, Any]] = []
        self.subjects: dict[str, list[int]] = {}
        self.credentials: str | None = None  # USER:PASSWORD, if it is to ask for them.
        self.failures = 0  # So many of the next calls fail as if it were overloaded.

    def register(self, subject: str, schema: dict[str, Any]) -> int:
        if schema not in self.schemas:
            self.schemas.append(schema)
        number = self.schemas.index(schema) + 1
        if number not in self.subjects.setdefault(subject, []):
            self.subjects[subject].append(number)
        return number


class _RegistryCall(http.server.BaseHTTPRequestHandler):
    server: Registry

    def log_message(self, format: str, *arguments: Any) -> None:
        pass

    def _answer(self, code: int, body: object) -> None:
        text = json.dumps(body).encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def do_POST(self) -> None:
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        subject = urllib.parse.unquote(self.path.split("/")[2])
        self._answer(200, {"id": self.server.register(subject, schema)} | schema)

    def do_GET(self) -> None:
        registry = self.server
        basic = "Basic " + base64.b64encode((registry.credentials or "").encode()).decode()
        if registry.credentials and self.headers["Authorization"] != basic:
            self._answer(401, {"error_code": 401, "message": "Unauthorized"})
        elif registry.failures > 0:
            registry.failures -= 1
            self._answer(503, {"error_code": 50003, "message": "Unavailable"})
        elif found := re.fullmatch(r"/subjects/(.+)/versions/(\d+)", self.path):
            number = registry.subjects[urllib.parse.unquote(found[1])][int(found[2]) - 1]
            self._answer(200, registry.schemas[number - 1] | {"id": number})
        elif not (found := re.fullmatch(r"/schemas/ids/(\d+)", self.path)):
            self._answer(404, {"error_code": 404, "message": "HTTP 404 Not Found"})
        elif int(found[1]) <= len(registry.schemas):
            self._answer(200, registry.schemas[int(found[1]) - 1])
        else:
            self._answer(404, {"error_code": 40403, "message": "Schema not found"})


@contextlib.contextmanager
def run_registry() -> Iterator[Registry]:
    with Registry() as registry:
        threading.Thread(target=registry.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield registry
        finally:
            registry.shutdown()


def main() -> None:
    with (
        tempfile.TemporaryDirectory(prefix="kafka-") as folder,
        run_kafka(Path(folder)) as broker,
        run_registry() as registry,
        contextlib.suppress(KeyboardInterrupt),
    ):
        print(f"kafka://{broker.address}/TOPIC --schema-registry {registry.url}", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
