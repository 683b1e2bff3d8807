"""What librdkafka holds counts against --memory."""

import json

import pytest

from tests.kafka.topics import unique
from tests.support.command import SOAK, weir
from tests.support.limited import Limited

pytestmark = pytest.mark.disk


def assert_limit_holds(mebibytes, table, url):
    limited = Limited(mebibytes, threads=2)
    code, output, errors = limited.run("ingest", table, url)
    assert code == 0, errors
    reports = [json.loads(line) for line in output.splitlines()]
    assert max(report["peak_memory_bytes"] for report in reports) <= limited.limit
    return sum(report["inserted"] for report in reports)


def test_thirty_topics_that_unpack_to_more_than_the_limit(broker, new_topic):
    prefix, each = unique(), 20_000 if SOAK else 300
    topics = [new_topic(2, f"{prefix}.{n}") for n in range(30)]
    counts = [100 * each, *[each] * 29]
    with broker.producer({"compression.type": "zstd", "linger.ms": 50}) as producer:
        for topic, count in zip(topics, counts, strict=True):
            for n in range(count):
                topic.queue(str(n), b'{"text": "%s"}' % (b"%08d" % n * 1250), producer)
    url = f"kafka://{broker.address}/{prefix}.*"
    assert assert_limit_holds(256, "lake", url) == sum(counts)
    assert weir("ingest", "lake", url).startswith(b"Nothing to commit")


def test_many_tiny_messages(broker, new_topic):
    topic, count = new_topic(8), 10_000_000 if SOAK else 500_000
    with broker.producer({"compression.type": "zstd", "linger.ms": 50}) as producer:
        for _ in range(count):
            topic.queue(None, b'{"n":1}', producer)
    assert assert_limit_holds(128, "t", topic.url) == count
