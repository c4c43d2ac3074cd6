"""Orders in 3 to 5 fragments, over two topics of 6 partitions, come out once and whole."""

import random
import time

import pytest

from support.records import Message
from support.scale import scaled
from support.wait import now_ms, wait_until

from .traffic import FAILOVER, Traffic, discrepancies, send_all

ORDERS = scaled(10_000, 100_000)
PARTITIONS = 6
WEEK_MS = 7 * 24 * 3_600_000


def reassembly(**options):
    """A fragment that is lost leaves its group open; one that is doubled closes it short of another."""
    rule = {"group_by": "/id", "complete_when": "groupSize() == /parts", "reduce": {"/amount": "sum"}}
    return [{"merge": {**rule, "max_age": "30m", **options}}]


def fragments(order):
    parts = 3 + order % 3
    return [
        {"id": order, "parts": parts, "amount": 10**part, "lines": {f"l{part}": f"{order}/{part}"}}
        for part in range(parts)
    ]


def whole(order):
    parts = 3 + order % 3
    lines = {f"l{part}": f"{order}/{part}" for part in range(parts)}
    return {"id": order, "parts": parts, "amount": int("1" * parts), "lines": lines}


def interleaved(rng, spread):
    """Each fragment with its time, in orders since the start; an order's fragments are `spread` apart."""
    timed = [(order + rng.random() * spread, part) for order in range(ORDERS) for part in fragments(order)]
    return sorted(timed, key=lambda pair: pair[0])


def scattered(topics, rng):
    return [
        Message(part, topic=rng.choice(topics), partition=rng.randrange(PARTITIONS))
        for _, part in interleaved(rng, ORDERS / 4)
    ]


def keyed(topics, rng):
    return [
        Message(part, f"order-{part['id']}", topic=topics[part["id"] % 2])
        for _, part in interleaved(rng, ORDERS / 4)
    ]


def adjacent(topics, rng):
    """Neighbours within their partition, so every partition has a group open at almost any moment."""
    streams = [(topic, partition) for topic in topics for partition in range(PARTITIONS)]
    queues = [
        [Message(part, topic=topic, partition=partition) for order in orders for part in fragments(order)]
        for index, (topic, partition) in enumerate(streams)
        for orders in [range(index, ORDERS, len(streams))]
    ]
    turns = [index for index, queue in enumerate(queues) for _ in queue]
    rng.shuffle(turns)
    heads = [iter(queue) for queue in queues]
    return [next(heads[index]) for index in turns]


def assert_every_order_once_and_whole(pipe):
    orders = pipe.values()
    assert discrepancies((order["id"] for order in orders), range(ORDERS)) == {}
    assert [order for order in orders if order != whole(order["id"])][:5] == []


@pytest.mark.parametrize(
    ("options", "arrange"),
    [({"scope": "all"}, scattered), ({"scope": "partition"}, keyed), ({"scan": "linear"}, adjacent)],
    ids=["all", "partition", "linear"],
)
def test_workers_are_killed_frozen_added_and_removed(pipeline, kafka, options, arrange):
    rounds = scaled(1, 2)
    pipe = pipeline(reassembly(**options), topics=2, partitions=PARTITIONS, kafka=FAILOVER)
    traffic = Traffic(kafka, arrange(pipe.inputs, random.Random(1)), shares=6 * rounds + 2)
    crew = [pipe.start() for _ in range(3)]

    def settle():
        pipe.wait_caught_up(120)
        pipe.wait_members(len(crew), 120)

    settle()
    traffic.flow()
    for _ in range(rounds):
        settle()
        traffic.flow(crew.pop(0).kill)
        settle()
        traffic.flow(lambda: crew.append(pipe.start()))
        settle()
        sleeper = crew.pop(0)
        traffic.flow(sleeper.freeze)
        settle()  # The others have taken over, so its session has run out.
        traffic.flow(sleeper.thaw)
        crew.append(sleeper)
        settle()
        traffic.flow(crew.pop(0).stop)
        traffic.flow(lambda: crew.append(pipe.start()))
    settle()
    traffic.finish()
    pipe.wait_caught_up(120)
    for worker in crew:
        worker.stop()

    # Any group that a fault left behind, or brought back, now becomes a letter.
    pipe.run("--close-groups")
    assert [letter.value for letter in pipe.letters()][:5] == []
    assert_every_order_once_and_whole(pipe)


def test_a_backlog_with_a_late_and_an_empty_partition_expires_nothing_early(pipeline, kafka):
    pipe = pipeline(reassembly(max_age="10m"), topics=2, partitions=PARTITIONS)
    *streams, _empty = [(topic, partition) for topic in pipe.inputs for partition in range(PARTITIONS)]
    late_topic, late_partition = late_lane = streams[-1]
    rng = random.Random(1)
    start, order_ms = now_ms() - WEEK_MS - 3_600_000, WEEK_MS / ORDERS
    # Its expiry shows that time does move on, the empty partition notwithstanding.
    orphan = {"id": -1, "parts": 3, "amount": 1}
    prompt, late = [Message(orphan, topic=pipe.input, partition=0, timestamp=start)], []
    for at, part in interleaved(rng, spread=300_000 / order_ms):
        topic, partition = stream = rng.choice(streams)
        message = Message(part, topic=topic, partition=partition, timestamp=start + int(at * order_ms))
        (late if stream == late_lane else prompt).append(message)
    send_all(kafka, prompt)

    # An open transaction hides the late partition, and makes a read_committed reader think it is at the end.
    holder = kafka.producer({"transactional.id": kafka.name(), "transaction.timeout.ms": 600_000})
    holder.init_transactions()
    holder.begin_transaction()
    kafka.produce(late_topic, late, holder)
    crew = [pipe.start() for _ in range(3)]
    wait_until(lambda: pipe.lag() == len(late), "the other partitions to be read", 120, 0.2)
    time.sleep(5)  # Several rounds of the workers' clocks, in which nothing may expire.
    assert kafka.committed(pipe.group, late_topic).get(late_partition, 0) == 0
    assert [letter.value for letter in pipe.letters()][:5] == []

    holder.commit_transaction()
    pipe.letters(at_least=1, timeout=120)
    pipe.wait_caught_up(120)
    for worker in crew:
        worker.stop()
    pipe.run("--close-groups")
    assert [letter.json for letter in pipe.letters()][:5] == [orphan]
    assert_every_order_once_and_whole(pipe)
