"""Each committed message counts once, whatever happens to the topic, the broker or Weir."""

import itertools
import os
import random
import subprocess
import threading
import time
import urllib.request
from pathlib import Path

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions

from tests.kafka.topics import eventually, following, refusal, rows, unique
from tests.support.command import SOAK, WEIR, files_under, run, weir


def transactional(broker):
    producer = broker.producer({"transactional.id": unique(), "linger.ms": 0})
    producer.init_transactions(120)
    return producer


def transact(topic, producer, messages, end):
    producer.begin_transaction()
    for key, value, *place in messages:
        topic.queue(key, value, producer, **dict(place))
    producer.flush()
    if end:
        getattr(producer, f"{end}_transaction")()


def group_offsets(broker, group, topic):
    asked = broker.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])
    found = asked[group].result().topic_partitions
    return {each.partition: each.offset for each in found if each.topic == topic.name}


class Model:
    """The latest value of each key, and each message for a table that keeps them all."""

    def __init__(self):
        self.latest, self.log = {}, []

    def apply(self, key, value):
        self.latest.pop(key, None)
        if value is not None:
            self.latest[key] = value["n"]
            self.log.append((value["n"],))


def test_kills_aborts_and_new_partitions_leave_the_models_tables(broker, new_topic):
    seed = int(os.environ.get("WEIR_SEED", random.randrange(1 << 32)))
    print("seed", seed)
    draw, numbers, model = random.Random(seed), itertools.count(1), Model()
    prefix = unique()
    keyed, keyless = new_topic(1, f"{prefix}.keyed"), new_topic(1, f"{prefix}.keyless")
    producer, partitions = transactional(broker), 1
    command = [WEIR, "ingest", "lake", f"kafka://{broker.address}/{prefix}.*", "--json"]
    command += ["--follow", "--commit-every", "10ms,4K"]

    def produce(aborts):
        messages = []
        producer.begin_transaction()
        for n in itertools.islice(numbers, draw.randrange(1, 200)):
            key, value = draw.randrange(300), None if draw.random() < 0.2 else {"n": n}
            # The clocks of producers differ, but by less than it takes to add a partition.
            at = partitions * 1_000_000 + draw.randrange(900_000)
            keyed.queue(f"k{key}", value, producer, partition=key % partitions, timestamp=at)
            if value is not None:
                keyless.queue(None, value, producer, partition=n % partitions)
            messages.append((f"k{key}", value))
        producer.flush()
        producer.abort_transaction() if aborts else producer.commit_transaction()
        for message in [] if aborts else messages:
            model.apply(*message)

    for kill in range(300 if SOAK else 50):
        if kill in (12, 25, 38):
            partitions += draw.randint(1, 2)
            for topic in (keyed, keyless):
                broker.grow(topic.name, partitions)
            producer.list_topics(timeout=60)
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            for aborts in (False, draw.random() < 0.6):
                produce(aborts)
            # After a commit, the kill falls among those that follow it.
            if draw.random() < 0.7:
                produce(False)
                assert process.stdout.readline(), process.stderr.read()
            time.sleep(draw.random() * 0.02)
            process.kill()
            assert process.wait() == -9, process.stderr.read()
    weir(*command[1:4])
    assert dict(rows(f"lake/{keyed.name}")) == model.latest
    assert sorted(rows(f"lake/{keyless.name}")) == model.log
    weir("check", f"lake/{keyed.name}")


def test_it_ends_before_an_open_transaction_and_after_markers(broker, new_topic):
    topic, producer = new_topic(), transactional(broker)
    transact(topic, producer, [("a", {"n": 1})], "commit")
    transact(topic, producer, [("a", {"n": 2})], "abort")
    transact(topic, producer, [("a", {"n": 3})], None)
    topic.send(("b", {"n": 4}))
    topic.ingest()
    assert rows() == [("a", 1)]
    producer.commit_transaction()
    transact(topic, producer, [("a", None)], "abort")
    transact(topic, producer, [("a", None)], None)
    topic.ingest()
    assert rows() == [("a", 3), ("b", 4)]
    assert group_offsets(broker, "weir-t", topic) == {0: 9}
    producer.abort_transaction()

    # Offsets that hold no message are committed too, or their expiry would pass for a loss.
    eventually(topic.ingest)
    broker.delete_before(topic.name, 0, 11)
    assert topic.ingest() == []
    assert rows() == [("a", 3), ("b", 4)]


def test_a_compacted_topic_has_gaps(broker, new_topic):
    config = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    topic, tables = new_topic(config=config), itertools.count()
    topic.send(*((str(n % 3), {"n": n}) for n in range(100)), timestamp=1000)
    topic.send(("0", None), timestamp=2000)
    topic.send(("last", {"n": 0}), timestamp=3000)
    eventually(lambda: topic.ingest(table=f"t{next(tables)}")[0]["input_messages"] < 10)
    topic.ingest("--commit-every", "200B")
    assert rows() == [("1", 97), ("2", 98), ("last", 0)]


def test_it_stops_if_retention_has_passed_it(broker, topic):
    topic.send(("gone before", {"n": 0}), ("a", {"n": 1}), partition=1)
    broker.delete_before(topic.name, 1, 1)
    topic.ingest()
    topic.send(("lost", {"n": 2}), partition=1)
    broker.delete_before(topic.name, 1, 3)
    said = topic.refusal()
    assert "partition 1: Kafka has deleted offsets 2 to 2" in said
    assert "--skip-lost-messages" in said
    topic.ingest("--skip-lost-messages")
    topic.send(("b", {"n": 3}), partition=1)
    topic.ingest()
    assert rows() == [("a", 1), ("b", 3)]

    broker.grow(topic.name, 4)
    with broker.producer() as producer:
        topic.queue("lost", {"n": 4}, producer, partition=3)
    broker.delete_before(topic.name, 3, 1)
    assert "partition 3: Kafka has deleted offsets 0 to 0" in topic.refusal()


def test_a_topic_that_was_created_again_is_another(broker, new_topic):
    topic = new_topic()
    topic.send(("a", {"n": 1}), ("b", {"n": 1}), timestamp=1000)
    with following("t", topic.url) as follower:
        follower.wait_for_messages(2)
        broker.delete(topic.name)
        assert topic.name in follower.wait_for("failed")["message"]
    broker.create(topic.name)
    with broker.producer() as producer:
        for key in "acd":
            topic.queue(key, {"n": 2}, producer, timestamp=2000)
    said = topic.refusal()
    assert "created again" in said
    assert "--checkpoint" in said
    topic.ingest("--checkpoint", "second")
    assert rows() == [("a", 2), ("b", 1), ("c", 2), ("d", 2)]
    assert topic.ingest() == topic.ingest("--checkpoint", "third") == []


def test_two_ingests_at_once_keep_each_message_once(topic):
    topic.send((None, {"n": 0}))
    topic.ingest()
    topic.send(*((None, {"n": n}) for n in range(1, 200)))
    done = []
    arguments = ["ingest", "t", topic.url, "--commit-every=1K"]
    rivals = [threading.Thread(target=lambda: done.append(run(*arguments))) for _ in range(2)]
    for step in (threading.Thread.start, threading.Thread.join):
        for rival in rivals:
            step(rival)
    assert all(each.returncode == 0 or b"keep coming first" in each.stderr for each in done)
    assert sorted(rows()) == [(n,) for n in range(200)]


def test_a_follower_finds_partitions_and_topics_and_outlasts_the_broker(broker, new_topic):
    prefix = unique()
    first = new_topic(1, f"{prefix}.first")
    first.send(("a", {"n": 1}))
    url = f"kafka://{broker.address}/{prefix}.*"
    with following("lake", url, "--metrics-listen", "127.0.0.1:0") as follower:
        metrics = follower.wait_for("started")["metrics"]
        follower.wait_for_messages(1)
        broker.grow(first.name, 2)
        second = new_topic(1, f"{prefix}.second")
        with broker.producer() as producer:
            first.queue("a", {"n": 2}, producer, partition=1)
        follower.wait_for_messages(1)

        Path("impatient").write_text("socket.timeout.ms=500")
        with following("other", first.url, "--kafka-config=impatient") as other:
            other.wait_for_messages(2)
            broker.stop()
            try:
                assert broker.address in first.refusal("--kafka-config=impatient")
                other.wait_for("remark", "trying again")
                other.stop()
            finally:
                broker.start()
        first.send(("b", {"n": 3}), partition=0)
        second.send(("c", {"n": 4}))
        follower.wait_for_messages(2)
        page = urllib.request.urlopen(metrics).read().decode()
        assert {"weir_lag_messages 0", "weir_lag_seconds 0"} <= set(page.splitlines())
        follower.stop()
    assert rows(f"lake/{first.name}") == [("a", 2), ("b", 3)]
    assert rows(f"lake/{second.name}") == [("c", 4)]
    assert group_offsets(broker, "weir-lake", first) == {0: 2, 1: 1}


def test_the_lag_counts_messages_that_wait_for_their_commit(topic):
    topic.send(("a", {"n": 1}))
    with following("t", topic.url, "--metrics-listen=127.0.0.1:0", every="1h") as follower:
        metrics = follower.wait_for("started")["metrics"]
        follower.wait_for_messages(1)
        topic.send(("b", {"n": 2}), ("c", {"n": 3}))
        eventually(lambda: b"\nweir_lag_messages 2\n" in urllib.request.urlopen(metrics).read())
        follower.stop()
    assert rows() == [("a", 1)]


def test_tls_and_sasl(broker, topic):
    topic.send(("a", {"n": 1}))
    url = f"kafka://{broker.secure_address}/{topic.name}"
    group = unique()
    good = {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": broker.certificate,
        "sasl.mechanism": "PLAIN",
        "sasl.username": "weir",
        "sasl.password": broker.password,
        "group.id": group,
    }

    def flags(settings):
        lines = (f"{name} = {value}\n" for name, value in settings.items() if value)
        Path("kafka.properties").write_text("# For the cluster\n" + "".join(lines))
        return ["t", url, "--kafka-config", "kafka.properties"]

    with_token = {
        "sasl.mechanism": "OAUTHBEARER",
        "enable.sasl.oauthbearer.unsecure.jwt": "true",
        "sasl.oauthbearer.config": f"principal=weir secret={broker.password}",
        "socket.timeout.ms": 1000,
    }
    for change, why in [
        (with_token, "***"),
        ({"sasl.password": broker.password + "x"}, "Invalid username or password"),
        ({"ssl.ca.location": None}, "certificate verify failed"),
        ({"security.protocol": "PLAINTEXT"}, "--kafka-config"),
        ({"security.protocol": broker.password}, "security.protocol"),
        ({"sasl.jaas.config": broker.password}, "sasl.jaas.config"),
        ({f"x\n{broker.password}\ny": 1}, "line 8"),
        ({"isolation.level": "read_uncommitted"}, "isolation.level"),
    ]:
        said = refusal(*flags(good | change))
        assert why in said
        assert broker.password not in said
    done = run("ingest", *flags(good | {"debug": "conf,security"}))
    assert rows() == [("a", 1)]
    assert sum(group_offsets(broker, group, topic).values()) == 1
    written = [done.stdout, done.stderr, *(path.read_bytes() for path in files_under("t"))]
    assert not any(broker.password.encode() in text for text in written)


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("{broker}/{topic}x", "did you mean {topic}?"),
        ("{broker}/{topic}x*", "no topic"),
        ("{broker}", "kafka://HOST:PORT/TOPIC"),
        ("{broker}/../up", "kafka://HOST:PORT/TOPIC"),
        ("me:s3cret@{broker}/{topic}", "--kafka-config"),
        ("{broker}/{topic}?sasl.password=s3cret", "--kafka-config"),
    ],
)
def test_a_bad_source_is_refused(broker, topic, source, said):
    names = {"broker": broker.address, "topic": topic.name}
    for flags in [[], ["--follow"]] if "s3cret" in source else [[]]:
        output = refusal("t", "kafka://" + source.format(**names), *flags)
        assert said.format(**names) in output
        assert "s3cret" not in output
    assert f"{topic.name}x" not in broker.admin.list_topics(timeout=60).topics
    assert not Path("t").exists()


def test_several_topics_need_a_folder(broker, new_topic):
    one, other = new_topic(), new_topic()
    for topic in (one, other):
        topic.send(("a", {"of": topic.name}))
    one.ingest()
    assert "is a table" in refusal("t", f"{one.url},{other.name}")
    weir("ingest", "lake", f"{one.url},{other.name}")
    for topic in (one, other):
        assert rows(f"lake/{topic.name}") == [("a", topic.name)]


def test_a_pattern_may_leave_topics_out(broker, new_topic):
    prefix = unique()
    for name in ("kept", "left", "left.too"):
        new_topic(1, f"{prefix}.{name}").send(("a", {"n": 1}))
    weir("ingest", "lake", f"kafka://{broker.address}/{prefix}.*,!*.left*")
    assert os.listdir("lake") == [f"{prefix}.kept"]


def test_the_tables_may_be_on_s3(broker, topic, s3, s3_folder):
    topic.send(("a", {"n": 1}))
    source = f"kafka://{broker.address.replace('127.0.0.1', 'localhost')}/{topic.name}*"
    weir("ingest", s3_folder, source)
    assert rows(f"{s3_folder}/{topic.name}") == [("a", 1)]


def test_only_an_ingest_from_kafka_loads_its_client(topic):
    topic.send(("a", {"n": 1}))
    Path("in").mkdir()
    traced = os.environ | {"LD_DEBUG": "files"}
    assert b"rdkafka" in run("ingest", "t", topic.url, env=traced).stderr
    assert b"rdkafka" not in run("ingest", "u", "in", "--key=id", env=traced).stderr
