"""Numbered records, some malformed, through workers that are killed and frozen."""

from collections import defaultdict

from support.records import Message
from support.scale import scaled
from support.wait import wait_until

from .traffic import FAILOVER, Traffic, discrepancies

PARTITIONS = 6


def malformed(n):
    return n % 101 == 0


def numbered(topic, count):
    """Record n goes to partition n % PARTITIONS, with no key."""
    return [
        Message(
            b'{"a":{"n":%d%s' % (n, b"" if malformed(n) else b"}}"), partition=n % PARTITIONS, topic=topic
        )
        for n in range(count)
    ]


def number(message):
    return int(message.value.rpartition(b":")[2].rstrip(b"}"))


def assert_whole(results, letters):
    assert [r.value for r in results if r.value != b'{"a.n":%d}' % number(r)][:5] == []
    assert [x.value for x in letters if x.value != b'{"a":{"n":%d' % number(x)][:5] == []
    assert [r.value for r in results if malformed(number(r))][:5] == []


def assert_in_partition_order(messages):
    latest = defaultdict(lambda: -1)
    for message in messages:
        n = number(message)
        stream = (n % PARTITIONS, message.partition)
        assert n > latest[stream], f"{n} follows {latest[stream]} in {message.topic}"
        latest[stream] = n


def assert_exactly_once(pipe, count):
    results, letters = pipe.results(), pipe.letters()
    assert discrepancies(map(number, results + letters), range(count)) == {}
    assert_whole(results, letters)
    assert_in_partition_order(results)
    assert_in_partition_order(letters)
    assert pipe.lag() == 0


def kill_one_of_two_repeatedly(pipe, count, kills):
    traffic = Traffic(pipe.kafka, numbered(pipe.input, count), shares=kills + 1)
    survivor, victim = pipe.start(), pipe.start()
    for _ in range(kills):
        pipe.wait_members(2)
        traffic.flow(victim.kill)
        victim = pipe.start()
        pipe.wait_caught_up()
    traffic.finish()
    pipe.wait_caught_up()
    survivor.stop()
    victim.stop()


def test_every_record_comes_out_once_while_a_worker_is_killed_five_times(pipeline):
    count = scaled(60_000, 200_000)
    pipe = pipeline(partitions=PARTITIONS, kafka=FAILOVER)
    kill_one_of_two_repeatedly(pipe, count, kills=5)
    assert_exactly_once(pipe, count)


def test_at_least_once_loses_nothing_while_a_worker_is_killed(pipeline):
    count = scaled(30_000, 200_000)
    pipe = pipeline(partitions=PARTITIONS, kafka=FAILOVER, delivery="at_least_once")
    kill_one_of_two_repeatedly(pipe, count, kills=scaled(2, 5))

    results, letters = pipe.results(), pipe.letters()
    assert discrepancies(set(map(number, results + letters)), range(count)) == {}
    assert_whole(results, letters)


def test_a_worker_that_wakes_after_losing_its_partitions_doubles_nothing(pipeline, kafka):
    count = 30_000
    # Its transaction outlives its session, so only the group's fencing can refuse the commit.
    patient = {**FAILOVER, "producer": {"transaction.timeout.ms": 60_000}}
    pipe = pipeline(partitions=PARTITIONS, kafka=patient, commit_interval="1s")
    traffic = Traffic(kafka, numbered(pipe.input, count), shares=3)
    other, sleeper = pipe.start(), pipe.start()
    pipe.wait_members(2)

    traffic.flow(sleeper.freeze)
    pipe.wait_members(1)
    traffic.flow(sleeper.thaw)
    pipe.wait_members(2)
    other.stop()
    traffic.finish()
    pipe.wait_caught_up()
    sleeper.stop()
    assert_exactly_once(pipe, count)


def test_results_of_a_killed_workers_open_transaction_are_never_seen(pipeline, kafka):
    pipe = pipeline(partitions=PARTITIONS, kafka=FAILOVER, commit_interval="3s")
    kafka.create_topic(pipe.output)
    kafka.produce(pipe.input, numbered(pipe.input, 600))
    worker = pipe.start()
    wait_until(lambda: kafka.end_offsets(pipe.output)[0], "a result, committed or not")
    worker.kill()

    pipe.update(commit_interval=None)
    pipe.run()
    assert_exactly_once(pipe, 600)


def test_workers_join_and_leave_under_load(pipeline, kafka, delivery):
    count = 30_000
    pipe = pipeline(partitions=PARTITIONS, kafka=FAILOVER, delivery=delivery)
    traffic = Traffic(kafka, numbered(pipe.input, count), shares=5)
    running = [pipe.start()]
    pipe.wait_members(1)
    for _ in range(2):
        traffic.flow(lambda: running.append(pipe.start()))
        pipe.wait_members(2)
        traffic.flow(running.pop(0).stop)
        pipe.wait_members(1)
    traffic.finish()
    pipe.wait_caught_up()
    running[0].stop()

    if delivery == "exactly_once":
        assert_exactly_once(pipe, count)
    else:
        assert discrepancies(set(map(number, pipe.results() + pipe.letters())), range(count)) == {}
