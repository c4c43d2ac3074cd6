"""Where a worker starts, what it creates, and what it says when it cannot start."""

import re
import signal
import time

import pytest

from support.broker import Cluster
from support.kafka import Kafka
from support.pipeline import Pipeline
from support.records import Message
from support.wait import wait_until


def reading_from(brokers):
    return {
        "name": "orders-flat",
        "kafka": {"brokers": brokers},
        "input": {"topics": "orders"},
        "stages": [{"flatten": {}}],
        "output": {"topic": "orders.flat"},
    }


def test_missing_topics_are_created_as_wide_as_the_largest_input(pipeline, kafka):
    routed = kafka.name("routed")
    pipe = pipeline(topics=2, partitions=2, output={"routes": [{"when": "/n == 2", "topic": routed}]})
    kafka.grow_topic(pipe.inputs[1], 5)
    for n, topic in enumerate(pipe.inputs):
        kafka.produce(topic, [{"n": n}])
    pipe.run()

    assert [kafka.partition_count(topic) for topic in (pipe.output, pipe.dlq, routed)] == [5, 5, 5]
    assert sorted(value["n"] for value in pipe.values()) == [0, 1]
    assert kafka.partition_count(f"{pipe.group}.repartition") == 0


def test_without_create_topics_a_missing_output_is_named(pipeline, kafka):
    pipe = pipeline(create_topics=False)
    kafka.create_topic(pipe.dlq)
    pipe.send({"n": 1})

    assert pipe.output in pipe.run(status=1).log
    assert kafka.partition_count(pipe.output) == 0
    assert pipe.committed() == {}


def test_a_missing_input_topic_is_named(pipeline, kafka):
    pipe = pipeline()
    absent = kafka.name("absent")
    pipe.update(input={"topics": [pipe.input, absent]})
    worker = pipe.start()

    assert worker.wait() == 1
    assert absent in worker.log
    assert kafka.partition_count(absent) == 0


def test_input_group_names_the_consumer_group(pipeline, kafka):
    group = kafka.name("group")
    pipe = pipeline(input={"group": group})
    pipe.send({"n": 1})
    pipe.run()
    assert kafka.committed(group, pipe.input) == {0: 1}
    assert kafka.committed(pipe.name, pipe.input) == {}


def test_latest_is_looked_up_once_so_that_a_restart_skips_nothing(pipeline, kafka, delivery):
    pipe = pipeline(partitions=2, input={"start_from": "latest"}, delivery=delivery)
    pipe.send(Message({"n": "old"}, partition=0))
    pipe.run()
    assert pipe.committed() == {0: 1, 1: 0}

    kafka.grow_topic(pipe.input, 3)
    pipe.send(*(Message({"n": n}, partition=n) for n in range(3)))
    pipe.run()
    assert sorted(result.value for result in pipe.results()) == [b'{"n":0}', b'{"n":1}', b'{"n":2}']


def test_an_offset_that_retention_has_passed_resumes_at_the_earliest(pipeline, kafka):
    pipe = pipeline(input={"start_from": "latest"})
    pipe.run()
    pipe.send(*({"n": n} for n in range(5)))
    kafka.delete_records(pipe.input, 0, before=3)
    pipe.run()
    assert pipe.values() == [{"n": 3}, {"n": 4}]


def test_until_end_exits_when_retention_has_emptied_the_input(pipeline, kafka):
    pipe = pipeline()
    pipe.send({"n": 1})
    kafka.delete_records(pipe.input, 0, before=1)
    pipe.run(timeout=30)
    assert pipe.results() == []


@pytest.mark.parametrize("source", ["-b", "-X", "-F", "environment"])
def test_brokers_may_come_from_outside_the_file(pipeline, kafka, dead_address, tmp_path, source):
    pipe = pipeline(kafka={"brokers": f"${{TEST_BROKERS:-{dead_address}}}"})
    pipe.send({"n": 1})
    settings = tmp_path / "kcat.conf"
    settings.write_bytes(f"# The cluster\r\n\r\nbootstrap.servers={kafka.brokers}\r\n".encode())
    if source == "environment":
        pipe.run(env={"TEST_BROKERS": kafka.brokers})
    else:
        pipe.run(
            source, {"-b": kafka.brokers, "-X": f"bootstrap.servers={kafka.brokers}", "-F": settings}[source]
        )
    assert pipe.values() == [{"n": 1}]


def test_an_unknown_client_property_is_named(workers, dead_address):
    worker = workers.start(reading_from(dead_address), "-X", "no.such.property=1")
    assert worker.wait() == 2
    assert "no.such.property" in worker.log


def test_until_end_gives_up_on_an_unreachable_broker(workers, dead_address):
    worker = workers.start(reading_from(dead_address), "--until-end")
    assert worker.wait(40) == 1
    assert "cannot reach" in worker.log
    assert dead_address in worker.log


def test_sigterm_ends_the_wait_for_a_broker(workers, dead_address):
    worker = workers.start(reading_from(dead_address))
    worker.wait_for_log("cannot reach")
    worker.stop(timeout=15)


def test_a_second_signal_ends_it_on_the_spot(workers, dead_address):
    worker = workers.start(reading_from(dead_address))
    worker.wait_for_log("cannot reach")
    worker.freeze()  # So that both arrive before it can stop.
    worker.signal(signal.SIGINT)
    worker.signal(signal.SIGTERM)
    worker.thaw()
    assert worker.wait() == 1
    assert "stopped;" not in worker.log


def test_an_unreachable_broker_is_waited_for(workers):
    with Cluster() as cluster:
        pipe = Pipeline(Kafka(cluster.brokers), workers)
        pipe.send({"n": 1})
        cluster.kill()
        worker = pipe.start()
        worker.wait_for_log("cannot reach")
        assert cluster.brokers in worker.log

        cluster.restart()
        pipe.wait_caught_up()
        worker.stop()
        assert pipe.values() == [{"n": 1}]


def test_a_broker_that_cannot_do_transactions_gets_advice(workers):
    # Kafka's own default, which one node cannot meet.
    with Cluster(properties={"transaction.state.log.replication.factor": 3}) as cluster:
        pipe = Pipeline(Kafka(cluster.brokers), workers)
        pipe.send({"n": 1})
        worker = pipe.start()
        advice = re.compile(r"transaction\.state\.log\.replication\.factor|at_least_once")
        wait_until(lambda: not worker.running or advice.search(worker.log), "advice in the log")
        assert advice.search(worker.log)
        worker.close()

        pipe.update(delivery="at_least_once")
        pipe.run()
        assert pipe.values() == [{"n": 1}]


def test_sighup_stops_the_worker_as_sigterm_does(pipeline, kafka):
    pipe = pipeline()
    pipe.send({"n": 1})
    worker = pipe.start()
    pipe.wait_caught_up()
    worker.signal(signal.SIGHUP)
    assert worker.wait() == 0
    assert "got SIGHUP" in worker.log
    assert kafka.members(pipe.group) == []


@pytest.mark.parametrize(("on_error", "status"), [("error", 0), ("stop", 1)])
def test_the_log_names_a_failure_and_quotes_no_value(pipeline, on_error, status):
    pipe = pipeline([{"cast": {"fields": {"card": "long"}}}], errors={"on_error": on_error})
    pipe.send({"card": "4111-1111"})
    log = pipe.run(status=status).log
    assert re.search(r"partition 0 offset 0.*: invalid_value in cast at /card", log)
    assert "4111" not in log


def test_a_signal_that_is_sent_twice_at_once_is_one_signal(pipeline):
    pipe = pipeline()
    worker = pipe.start()
    pipe.wait_members(1)
    worker.signal(signal.SIGTERM)
    time.sleep(0.002)
    worker.process.send_signal(signal.SIGTERM)
    assert worker.wait() == 0
