import pytest

from tests.kafka.topics import Topic
from tools import local_kafka


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="session")
def producer(broker):
    with broker.producer({"linger.ms": 2, "message.max.bytes": 4 << 20}) as shared:
        yield shared


@pytest.fixture
def new_topic(broker, producer):
    return lambda *arguments, **more: Topic(broker, producer, *arguments, **more)


@pytest.fixture
def topic(new_topic):
    return new_topic(partitions=3)


@pytest.fixture
def registry():
    with local_kafka.run_registry() as running:
        yield running
