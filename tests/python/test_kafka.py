"""Ingesting a topic from Python."""

import pytest

import weir
from tests.kafka.topics import Topic


def test_a_topic_is_followed_over_tls_and_sasl(broker):
    secure = {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": str(broker.certificate),
        "sasl.mechanism": "PLAIN",
        "sasl.username": "weir",
        "sasl.password": broker.password,
    }
    table, commits = weir.Table("t"), []
    with broker.producer() as producer:
        topic = Topic(broker, producer, partitions=2)
        url = f"kafka://{broker.secure_address}/{topic.name}"
        topic.send(({"id": 1}, {"v": "a"}), ({"id": 2}, {"v": "b"}))
        assert [commit.inserted for commit in table.ingest(url, kafka_options=secure)] == [2]
        topic.send(({"id": 2}, None))
    table.ingest(
        url,
        kafka_options=secure,
        follow=True,
        on_commit=commits.append,
        should_stop=commits.__len__,
    )
    assert table.to_arrow().select(["id", "v"]).to_pylist() == [{"id": 1, "v": "a"}]
    with pytest.raises(weir.WeirError, match="kafka_config") as refusal:
        table.ingest(url, kafka_options=secure | {"sasl.password": "wr0ng"})
    assert "wr0ng" not in str(refusal.value)
