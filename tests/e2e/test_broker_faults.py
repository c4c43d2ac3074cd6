"""Brokers that stall, throttle, refuse or go away. These tests have a cluster of their own."""

import contextlib
import random
import re
import signal
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewTopic

from support.broker import Cluster, kafka_jars
from support.kafka import Kafka
from support.monitor import ANY_PORT, Monitor
from support.pipeline import Pipeline
from support.records import Message
from support.wait import wait_until
from support.worker import flatmill


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    classes = tmp_path_factory.mktemp("classes")
    source = Path(__file__).with_name("ManagedPolicy.java")
    subprocess.run(["javac", "-cp", f"{kafka_jars()}/*", "-d", classes, source], check=True)
    with Cluster(properties={"create.topic.policy.class.name": "ManagedPolicy"}, classes=classes) as started:
        yield started


@pytest.fixture
def kafka(cluster):
    client = Kafka(cluster.brokers)
    yield client
    client.close()


@contextlib.contextmanager
def frozen(cluster):
    cluster.nodes[0].process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        cluster.nodes[0].process.send_signal(signal.SIGCONT)


def test_settings_that_a_managed_cluster_refuses_come_with_the_command(pipeline, kafka):
    pipe = pipeline(errors={"topic": kafka.name("managed")})
    log = pipe.run(status=1, timeout=15).log
    assert "This plan has a fixed retention." in log
    assert f"--create --topic {pipe.dlq} --partitions 1 --config cleanup.policy=delete" in log


def test_a_stalled_broker_splits_no_live_group(pipeline, kafka, cluster):
    pipe = pipeline([{"merge": {"group_by": "/k", "scope": "partition", "idle": "2s", "count_into": "/n"}}])
    pipe.start()
    pipe.send({"k": "first"})
    pipe.wait_caught_up()
    pipe.send({"k": "live"})
    pipe.wait_caught_up()
    held = []
    with frozen(cluster):
        for _ in range(4):
            time.sleep(0.6)
            held.append(Message({"k": "live"}, timestamp=int(time.time() * 1000)))
    time.sleep(1.5)  # The producer's back-off.
    pipe.send(*held)
    assert pipe.values(at_least=2) == [{"k": "first", "n": 1}, {"k": "live", "n": 5}]


def test_a_quota_shrinks_transactions_and_what_can_never_fit_becomes_a_letter(pipeline, kafka, cluster):
    client_id = kafka.name("throttled")
    quota = [
        "--add-config",
        "producer_byte_rate=262144",
        "--entity-type",
        "clients",
        "--entity-name",
        client_id,
    ]
    cluster.run_tool("kafka.admin.ConfigCommand", "--alter", *quota)
    producer = {"client.id": client_id, "transaction.timeout.ms": 3000}
    pipe = pipeline([{"pivot": {"field": "/l"}}], kafka={"producer": producer})
    text = random.Random(1).randbytes(4500).hex()
    pipe.send(
        {"t": text, "l": [0]},
        {"t": text, "l": list(range(1000))},
        *({"t": text, "l": [n]} for n in range(1, 200)),
    )

    log = pipe.run(timeout=240).log
    assert "raise the producer quota" in log
    assert [value["l"] for value in pipe.values()] == list(range(200))
    assert [(letter.error["code"], letter.error["offset"]) for letter in pipe.letters()] == [
        ("limit_exceeded", "1")
    ]


def test_three_brokers_hold_two_copies_and_a_partition_with_no_leader_holds_up_no_other(workers):
    with Cluster(3, properties={"min.insync.replicas": 1}) as cluster:
        kafka = Kafka(cluster.brokers)
        pipe = Pipeline(kafka, workers, [{"merge": {"group_by": "/k", "scope": "partition", "idle": "1s"}}])
        spread = kafka.name("spread")
        kafka.admin.create_topics([NewTopic(spread, 2, replica_assignment=[[1], [3]])])[spread].result(60)
        kafka.end_offsets(spread)
        pipe.update(input={"topics": spread})
        first = pipe.start()
        wait_until(lambda: len(kafka.committed(pipe.group, spread)) == 2, "the first commit")
        for topic in (pipe.output, pipe.dlq, f"{pipe.group}.state"):
            assert kafka.topic_config(topic)["min.insync.replicas"] == "2"

        cluster.kill(cluster.nodes[2], signum=signal.SIGTERM)
        kafka.produce(spread, [Message({"k": 1}, partition=0)])
        assert pipe.values(at_least=1, timeout=45) == [{"k": 1}]
        first.stop()
        second = pipe.start()
        kafka.produce(spread, [Message({"k": 2}, partition=0)])
        assert pipe.values(at_least=2, timeout=45) == [{"k": 1}, {"k": 2}]
        assert f"{spread} partition 1, or its state, has no leader" in second.log

        cluster.restart()
        kafka.produce(spread, [Message({"k": 3}, partition=1)])
        assert Counter(value["k"] for value in pipe.values(at_least=3)) == {1: 1, 2: 1, 3: 1}


def test_failed_commits_are_in_the_histogram(pipeline, cluster):
    pipe = pipeline(http=ANY_PORT, commit_interval="2s", kafka={"producer": {"transaction.timeout.ms": 4000}})
    monitor = Monitor(pipe.start())
    pipe.send({"n": 1})
    pipe.wait_caught_up()
    before = monitor.total("flatmill_commit_duration_seconds_sum")
    pipe.send({"n": 2})
    time.sleep(0.5)
    with frozen(cluster):
        monitor.wait_for("flatmill_recoveries_total", 1)
        assert monitor.total("flatmill_commit_duration_seconds_sum") - before > 1
    assert "offsets of the partition that are still to be read" in monitor.get("/metrics")[1].lower()


def test_work_before_a_registry_outage_is_committed_during_it(avro_pipeline, proxy):
    merge = {"group_by": "/k", "scope": "partition", "complete_when": "true"}
    pipe = avro_pipeline(
        [{"merge": merge}],
        output={"format": "avro"},
        commit_interval="2s",
        kafka={"producer": {"transaction.timeout.ms": 4000}},
    )
    worker = pipe.start()
    pipe.send({"k": 0})
    pipe.wait_caught_up()
    is_back = threading.Event()
    proxy.intercept = lambda *_: None if is_back.wait(60) else (503, b"")
    try:
        pipe.send({"k": 1}, {"k": 2, "new": 1})
        wait_until(lambda: pipe.committed() == {0: 2}, "the commit of what was done", 20)
    finally:
        is_back.set()
    pipe.wait_caught_up()
    worker.stop()
    assert (len(pipe.results()), pipe.letters()) == (3, [])


def test_a_truncated_log_that_grew_again_is_noticed_where_librdkafka_has_leader_epochs(
    pipeline, kafka, cluster
):
    version = re.search(r"librdkafka (\d+)\.(\d+)", flatmill("--version").stdout)
    has_epochs = tuple(map(int, version.groups())) >= (2, 1)
    pipe = pipeline()
    pipe.send(*[{}] * 3)
    cluster.kill(signum=signal.SIGTERM)
    cluster.restart()
    pipe.send(*[{}] * 7)
    # As if the first leader had held eight records.
    kafka.commit(pipe.group, TopicPartition(pipe.input, 0, 8, "", 0))
    assert ("was truncated" in pipe.run(status=int(has_epochs)).log) == has_epochs
    pipe.run("--accept-loss")
    assert len(pipe.results()) == (10 if has_epochs else 2)
