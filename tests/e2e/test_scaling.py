"""--threads and --instance-id, through restarts under load."""

import pytest

from support.monitor import ANY_PORT, Monitor
from support.records import Message
from support.wait import wait_until

from .test_exactly_once import PARTITIONS, assert_exactly_once, numbered
from .traffic import FAILOVER, Traffic, discrepancies


def start_ready(pipe, *args):
    worker = pipe.start(*args)
    Monitor(worker).wait_ready()
    return worker


def test_a_rolling_restart_of_threaded_workers_loses_and_doubles_nothing(pipeline, kafka):
    count = 20_000
    pipe = pipeline(partitions=PARTITIONS, kafka=FAILOVER, http=ANY_PORT)
    traffic = Traffic(kafka, numbered(pipe.input, count), shares=4)
    old = [pipe.start("--threads", 2) for _ in range(2)]
    pipe.wait_members(4)
    for worker in old:
        traffic.flow(worker.stop)
        traffic.flow(lambda: start_ready(pipe, "--threads", 3))
    pipe.wait_members(6)
    pipe.wait_caught_up()
    assert_exactly_once(pipe, count)


def test_a_rolling_restart_with_instance_ids_moves_no_partition_and_keeps_open_groups(pipeline, kafka):
    groups = 3000
    merge = {"group_by": "/id", "complete_when": "groupSize() == 3", "reduce": {"/n": "sum"}, "max_age": "1h"}
    patient = {"consumer": {"session.timeout.ms": 120_000, "heartbeat.interval.ms": 200}}
    pipe = pipeline([{"merge": merge}], partitions=4, kafka=patient, http=ANY_PORT)
    fragments = [
        Message({"id": group, "n": n}, partition=(group + n) % 4, topic=pipe.input)
        for n in (1, 10, 100)
        for group in range(groups)
    ]
    traffic = Traffic(kafka, fragments, shares=3)
    flags = [("--instance-id", name, "--threads", 2) for name in "ab"]
    first, second = (pipe.start(*own) for own in flags)
    wait_until(lambda: [len(held) for held in kafka.members(pipe.group) or []] == [2] * 4, "even shares")
    shares = sorted(map(sorted, kafka.members(pipe.group)))

    traffic.flow(first.stop)
    first = start_ready(pipe, *flags[0])
    traffic.flow(second.kill)
    second = start_ready(pipe, *flags[1])
    traffic.finish()

    found = [(value["id"], value["n"]) for value in pipe.values(groups)]
    assert discrepancies(found, [(group, 111) for group in range(groups)]) == {}
    assert pipe.letters() == []
    assert sorted(map(sorted, kafka.members(pipe.group))) == shares
    assert "gave up" not in first.log + second.log


@pytest.mark.parametrize("change", ["topic", "partition", "merge"])
def test_a_restart_with_an_instance_id_reads_what_was_added_meanwhile(pipeline, kafka, change):
    pipe = pipeline(kafka=FAILOVER, http=ANY_PORT)
    added = kafka.create_topic()
    start_ready(pipe, "--instance-id", "a").stop()

    if change == "topic":
        pipe.update(input={"topics": [pipe.input, added]})
        kafka.produce(added, [{"n": 1}])
    elif change == "partition":
        kafka.grow_topic(pipe.input, 2)
        pipe.send(Message({"n": 1}, partition=1))
    else:
        pipe.update(stages=[{"merge": {"group_by": "/n", "complete_when": "groupSize() == 1"}}])
        pipe.send({"n": 1})
    pipe.start("--instance-id", "a")
    assert pipe.values(1, timeout=30) == [{"n": 1}]


def test_of_two_workers_with_one_instance_id_the_older_exits(pipeline, kafka):
    count = 5000
    pipe = pipeline(partitions=PARTITIONS, kafka=FAILOVER, http=ANY_PORT)
    traffic = Traffic(kafka, numbered(pipe.input, count), shares=2)
    older = start_ready(pipe, "--instance-id", "twin")
    traffic.flow(lambda: pipe.start("--instance-id", "twin"))
    traffic.finish()

    assert older.wait() == 1
    assert "has this --instance-id" in older.log
    pipe.wait_caught_up()
    assert_exactly_once(pipe, count)


def test_more_threads_than_partitions_reach_the_end(pipeline):
    pipe = pipeline(partitions=2, kafka=FAILOVER)
    pipe.send(*(Message({"n": n}, partition=n % 2) for n in range(100)))
    pipe.run("--threads", 4)
    assert sorted(value["n"] for value in pipe.values()) == list(range(100))
