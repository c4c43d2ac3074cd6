"""Input that keeps flowing while workers fail, and the accounting afterwards."""

import random
import time
from collections import Counter, defaultdict

from support.scale import scaled

# CI waits out the shortest session that a stock broker allows; the full run keeps the defaults.
FAILOVER = scaled(
    {
        "consumer": {"session.timeout.ms": 6000, "heartbeat.interval.ms": 500},
        "producer": {"transaction.timeout.ms": 6000},
    },
    {},
)


def split(items, count):
    return [items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)]


def send_all(kafka, messages):
    """Sends each message to its own `topic`."""
    by_topic = defaultdict(list)
    for message in messages:
        by_topic[message.topic].append(message)
    for topic, batch in by_topic.items():
        kafka.produce(topic, batch)


class Traffic:
    """Sends `messages` in `shares`, each spread over several transactions of the workers."""

    STEPS = 20

    def __init__(self, kafka, messages, shares, seed=1):
        self._kafka = kafka
        self._shares = split(messages, shares)
        self._random = random.Random(seed)

    def flow(self, fault=None):
        """Sends the next share, and calls `fault` in the middle of it, when a transaction is likely open."""
        moment = self._random.randrange(self.STEPS // 4, self.STEPS * 3 // 4)
        for step, batch in enumerate(split(self._shares.pop(0), self.STEPS)):
            send_all(self._kafka, batch)
            time.sleep(self._random.uniform(0.005, 0.04))
            if fault and step == moment:
                fault()

    def finish(self):
        while self._shares:
            self.flow()


def discrepancies(found, expected):
    """Empty if `found` holds each expected item once and nothing else; else a count and a sample by kind."""
    counts = Counter(found)
    wanted = set(expected)
    faults = {
        "lost": sorted(wanted - counts.keys()),
        "doubled": sorted(item for item, count in counts.items() if count > 1),
        "unexpected": sorted(counts.keys() - wanted),
    }
    return {kind: (len(items), items[:5]) for kind, items in faults.items() if items}
