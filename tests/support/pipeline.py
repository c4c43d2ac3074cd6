"""A pipeline with topics of its own, which is how most end-to-end tests begin."""

from .wait import wait_until
from .worker import flatmill, write_pipeline


def overlay(base, changes):
    """`base` with `changes` laid over it, map by map; None removes a key."""
    merged = dict(base)
    for key, value in changes.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = overlay(base[key], value)
        else:
            merged[key] = value
    return merged


class Pipeline:
    """Creates the input topics and leaves the others to the worker.

    `sections` are laid over the pipeline file, as in `output={"key": "/id"}`. `stages` defaults to one
    flatten. `config` is the file's content; `update` changes it for workers that start later.
    """

    def __init__(
        self, kafka, workers, /, stages=None, *, partitions=1, topics=1, topic_config=None, **sections
    ):
        self.kafka = kafka
        self.workers = workers
        self.name = kafka.name("pipe")
        self.inputs = [
            kafka.create_topic(f"{self.name}.in{index}", partitions, topic_config) for index in range(topics)
        ]
        self.input = self.inputs[0]
        self.config = {
            "name": self.name,
            "kafka": {"brokers": kafka.brokers},
            "input": {"topics": self.inputs},
            "stages": [{"flatten": {}}] if stages is None else stages,
            "output": {"topic": f"{self.name}.out"},
        }
        self.update(**sections)

    def update(self, **sections):
        self.config = overlay(self.config, sections)

    @property
    def group(self):
        return self.config["input"].get("group", self.name)

    @property
    def output(self):
        return self.config["output"]["topic"]

    @property
    def dlq(self):
        return self.config.get("errors", {}).get("topic", f"{self.name}.dlq")

    @property
    def file(self):
        """The pipeline as a file, for commands other than `run`."""
        return write_pipeline(self.workers.folder / f"{self.name}.yaml", self.config)

    def send(self, *messages):
        """Produces each `Message`, or bare value, to the first input topic."""
        self.kafka.produce(self.input, messages)

    def start(self, *args, env=None):
        return self.workers.start(self.config, *args, env=env)

    def run(self, *args, status=0, env=None, timeout=120):
        """Runs a worker with --until-end, checks its exit status, and returns it."""
        worker = self.start("--until-end", *args, env=env)
        exited = worker.wait(timeout)
        assert exited == status, f"the worker exited with status {exited}, not {status}"
        return worker

    def command(self, name, *args, status=0):
        """Runs a command such as "dlq list" on the file, checks its exit status, and returns the process."""
        done = flatmill(*name.split(), self.file, *args)
        assert done.returncode == status, f"status {done.returncode}, not {status}: {done.stderr}"
        return done

    def results(self, at_least=0, timeout=60):
        return self.kafka.read(self.output, at_least, timeout)

    def values(self, at_least=0, timeout=60):
        """The results, parsed as JSON."""
        return [message.json for message in self.results(at_least, timeout)]

    def letters(self, at_least=0, timeout=60):
        return self.kafka.read(self.dlq, at_least, timeout)

    def committed(self):
        """Partition to committed offset, for the first input topic."""
        return self.kafka.committed(self.group, self.input)

    def lag(self):
        return sum(self.kafka.lag(self.group, topic) for topic in self.inputs)

    def wait_caught_up(self, timeout=60):
        wait_until(lambda: self.lag() == 0, "the group to commit all of its input", timeout, 0.1)

    def wait_members(self, count, timeout=60):
        """Waits until the group is stable, with `count` members that hold every input partition."""
        wanted = {(topic, p) for topic in self.inputs for p in range(self.kafka.partition_count(topic))}

        def settled():
            members = self.kafka.members(self.group)
            return members and len(members) == count and wanted <= set().union(*members)

        wait_until(settled, f"{count} members in the group", timeout, 0.1)
