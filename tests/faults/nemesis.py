"""The faults. Each public method but the first is one, and leaves three workers and all brokers up."""

import itertools
import re
import signal
import time

from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from support.wait import wait_until

# librdkafka logs the steps of a transaction, which lets a signal be aimed at one.
COMMITTING = re.compile(rb"to transaction|BeginCommit ->|-> BeginCommit|Registered partitions")
ASSIGNED = re.compile(rb"assigned partitions")
SESSION_SECONDS = 10


class Nemesis:
    def __init__(self, rng, cluster, proxy, pipe, traffic, *, outage_seconds, env=None):
        self.rng = rng
        self.cluster = cluster
        self.proxy = proxy
        self.pipe = pipe
        self.traffic = traffic
        self.outage_seconds = outage_seconds
        self.takeover_seconds = []
        self._env = env
        self._flags = {}
        self.crew = [self._start() for _ in range(3)]

    def _start(self, flags=None):
        if flags is None:
            flags = self.rng.choice([(), (), ("--threads", 2), ("--instance-id", f"w{len(self._flags)}")])
        worker = self.pipe.start("-X", "debug=eos", *flags, env=self._env)
        self._flags[worker] = flags
        return worker

    def _victim(self):
        return self.crew.pop(self.rng.randrange(len(self.crew)))

    def _first_to_log(self, pattern, workers, whence=2):
        """Returns the first of the workers to log a match from now on, within a millisecond or so."""
        logs = [(worker, open(worker.log_file, "rb")) for worker in workers]  # noqa: SIM115
        try:
            for _, log in logs:
                log.seek(0, whence)
            self.rng.shuffle(logs)

            def first():
                return next((worker for worker, log in logs if pattern.search(log.read())), None)

            return wait_until(first, f"a worker to log {pattern.pattern}", 180, 0.0005)
        finally:
            for _, log in logs:
                log.close()

    def _committing(self):
        worker = self._first_to_log(COMMITTING, self.crew)
        time.sleep(self.rng.choice([0, 0, 0.002, 0.005, 0.01]))
        self.crew.remove(worker)
        return worker

    def _restoring(self):
        """A newcomer that has just been given partitions, in place of a worker that left."""
        self._victim().stop()
        newcomer = self._start()
        return self._first_to_log(ASSIGNED, [newcomer], whence=0)

    def _kill(self, worker):
        worker.kill()
        self.crew.append(self._start(self._flags[worker]))

    def _freeze(self, worker):
        """Sometimes it wakes as a member, and sometimes to find that its partitions have moved."""
        worker.freeze()
        time.sleep(self.rng.choice([0.3, 1.05, 1.4]) * SESSION_SECONDS)
        worker.thaw()
        self.crew.append(worker)

    def await_progress(self):
        """Waits until every input partition is committed past where it ends now."""
        self._await_commits_past({topic: self.pipe.kafka.end_offsets(topic) for topic in self.pipe.inputs})

    def _await_commits_past(self, marks):
        kafka, group = self.pipe.kafka, self.pipe.group

        def passed():
            assert all(worker.running for worker in self.crew), "a worker gave up"
            return all(
                committed.get(partition, -1) > mark
                for topic in marks
                for committed in [kafka.committed(group, topic)]
                for partition, mark in marks[topic].items()
            )

        wait_until(passed, "every partition to move", 180, 0.2)

    def kill(self):
        self._kill(self._victim())

    def kill_all(self):
        for worker in self.crew:
            worker.kill()
        self.crew = [self._start() for _ in self.crew]

    def kill_and_time_the_takeover(self):
        self.await_progress()
        self._committing().kill()
        began = time.monotonic()
        time.sleep(SESSION_SECONDS / 2)  # So that its last commit is not taken for a new owner's first.
        kafka, group = self.pipe.kafka, self.pipe.group
        topics = [*self.pipe.inputs, *({f"{group}.repartition"} & set(kafka.topics()))]
        self._await_commits_past({topic: kafka.committed(group, topic) for topic in topics})
        self.takeover_seconds.append(time.monotonic() - began)
        self.crew.append(self._start())

    def kill_mid_commit(self):
        self._kill(self._committing())

    def kill_mid_restore(self):
        self._kill(self._restoring())

    def freeze(self):
        self._freeze(self._victim())

    def freeze_mid_commit(self):
        self._freeze(self._committing())

    def freeze_mid_restore(self):
        self._freeze(self._restoring())

    def restart_a_broker(self):
        node = self.rng.choice(self.cluster.nodes)
        self.cluster.kill(node)
        time.sleep(self.rng.uniform(0, 12))
        self.cluster.restart(node)

    def take_all_brokers_away(self):
        self.cluster.kill(signum=signal.SIGKILL)
        time.sleep(self.outage_seconds)
        self.cluster.restart()
        self.await_progress()

    def take_the_registry_away(self):
        """New fields appear meanwhile, so the workers need it."""
        self.proxy.intercept = lambda method, path: (503, b"{}")
        asked = len(self.proxy.requests)
        self.traffic.edition.value += 1
        wait_until(lambda: len(self.proxy.requests) > asked, "a worker to need the registry", 180)
        time.sleep(self.rng.uniform(1, 12))
        self.proxy.intercept = lambda method, path: None

    def compact_the_state_and_restore_from_it(self):
        topic = f"{self.pipe.group}.state"
        eager = {"segment.ms": 1000, "min.cleanable.dirty.ratio": 0, "delete.retention.ms": 60_000}
        changes = [
            ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
            for name, value in eager.items()
        ]

        def cleanings():
            return sum(node.log.count(f"cleaned log {topic}-") for node in self.cluster.nodes)

        self.await_progress()
        before = cleanings()
        resource = ConfigResource("topic", topic, incremental_configs=changes)
        for future in self.pipe.kafka.admin.incremental_alter_configs([resource]).values():
            future.result(60)
        wait_until(lambda: cleanings() > before, "the state topic to be compacted", 180, 0.5)
        self.kill()

    def add_input_partitions(self):
        count = self.traffic.partitions.value + 1
        for topic in self.pipe.inputs:
            self.pipe.kafka.grow_topic(topic, count)
        self.traffic.partitions.value = count


COMMON = [
    "kill",
    "kill_mid_commit",
    "kill_mid_commit",
    "freeze",
    "freeze_mid_commit",
    "kill_and_time_the_takeover",
]
STATEFUL = ["kill_mid_restore", "freeze_mid_restore"]
OCCASIONAL = ["kill_all", "restart_a_broker", "take_the_registry_away", "add_input_partitions"]


def schedule(rng, count, has_state):
    """Faults' names. They come in shuffled rounds of every kind; the long outage comes once."""
    rare = ["compact_the_state_and_restore_from_it"] if has_state else []
    kinds = 2 * (COMMON + (STATEFUL if has_state else [])) + OCCASIONAL + rare
    rounds = (rng.sample(kinds, len(kinds)) for _ in itertools.count())
    names = list(itertools.islice(itertools.chain.from_iterable(rounds), count - 1))
    names.insert(rng.randrange(count), "take_all_brokers_away")
    return names
