"""One seeded run: traffic and faults, then the check."""

import contextlib
import random
import time
from dataclasses import dataclass

from support.broker import Cluster
from support.kafka import Kafka
from support.pipeline import Pipeline
from support.registry import Proxy, default_registry
from support.worker import Workers

from . import checker
from .nemesis import Nemesis
from .traffic import Traffic, stages

PARTITIONS = 4
# Kafka's own sweep of expired transactions, since the time of a takeover is measured.
BROKER = {
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 10_000,
    "log.cleaner.backoff.ms": 1000,
}


@contextlib.contextmanager
def servers():
    with default_registry() as registry, Cluster(3, properties=BROKER) as cluster:
        yield cluster, registry


@dataclass
class Outcome:
    verdict: checker.Verdict
    records: int
    takeover_seconds: list


def run(
    cluster, registry, folder, *, seed, merge, faults, rate=2000, messages=0, outage_seconds=60, env=None
):
    """`faults` are names of Nemesis's methods. At least `messages` are sent, however short the faults are."""
    rng = random.Random(seed)
    kafka = Kafka(cluster.brokers, {"log_level": 0, "reconnect.backoff.max.ms": 1000})
    with Proxy(registry) as proxy, Workers(folder) as workers, contextlib.closing(kafka):
        output = {"format": "avro", "key": "/id"}
        sections = {"output": output, "schema_registry": {"url": proxy.url}}
        pipe = Pipeline(kafka, workers, stages(merge), topics=2, partitions=PARTITIONS, **sections)
        traffic = Traffic(cluster.brokers, pipe.inputs, PARTITIONS, seed=seed, merge=merge, rate=rate)
        with contextlib.closing(traffic):
            nemesis = Nemesis(rng, cluster, proxy, pipe, traffic, outage_seconds=outage_seconds, env=env)
            nemesis.await_progress()
            for number, name in enumerate(faults, 1):
                print(f"{time.strftime('%H:%M:%S')} seed {seed}, fault {number}: {name}", flush=True)
                getattr(nemesis, name)()
                time.sleep(rng.uniform(0, 3))
                assert all(worker.running for worker in nemesis.crew), f"a worker gave up; see {folder}"
            nemesis.await_progress()
            traffic.finish(messages)
        pipe.wait_caught_up(600)
        for worker in nemesis.crew:
            worker.stop()
        # Any group that a fault left behind, or brought back, now becomes a letter.
        pipe.run("--close-groups", timeout=600)
        return Outcome(*checker.check(pipe, registry, folder), nemesis.takeover_seconds)
