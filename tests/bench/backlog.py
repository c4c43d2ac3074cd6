"""Each job over a backlog, Kafka to Kafka, beside another commit, Kafka Streams and the copy loop."""

import contextlib
import select
import subprocess

from support.kafka import Kafka

from . import inputs, measure, workers
from .context import Bench
from .jobs import JOBS, Job
from .measure import CellFailed, Cost


def _check(way: workers.Route, expected: inputs.Digest) -> None:
    found = inputs.topic_digest(way.kafka, way.output)
    if found != expected:
        raise CellFailed(f"wrong output: (records, checksum) is {found}, expected {expected}")


def _ask_streams(jvm: subprocess.Popen, way: workers.Route, records: int) -> Cost:
    if jvm.poll() is None:
        jvm.stdin.write(workers.streams_request(way, records))
    answered = select.select([jvm.stdout], [], [], measure.TIMEOUT_S)[0]
    answer = jvm.stdout.readline().split() if answered else []
    if not answer:
        raise CellFailed("Kafka Streams did not finish")
    return Cost(float(answer[0]), float(answer[1]), measure.peak_so_far_mib(jvm.pid))


def _warm_up(bench: Bench, jvm: subprocess.Popen, topic: str, records: int) -> None:
    for _ in range(bench.warm_up_rounds):
        with workers.route(bench, topic) as way:
            cost = _ask_streams(jvm, way, records)
        if bench.verbose:
            bench.say(f"warming up: {cost.figures(records)['cpu_us']:.1f} µs a record")


def _streams(bench: Bench, jvm: subprocess.Popen, block: inputs.Block, topic: str, records: int) -> dict:
    with workers.route(bench, topic) as way:
        cost = _ask_streams(jvm, way, records)
        _check(way, block.expected("streams", records))
    return cost.figures(records)


def _native(bench: Bench, job: Job, tool: str, block: inputs.Block, topic: str, records: int) -> dict:
    with workers.route(bench, topic) as way:
        if tool == "copy":
            command = workers.copy_loop(bench, way, records)
        else:
            command = workers.flatmill(bench, job, way, "--until-end", tool=tool)
        cost = measure.run(command, env=bench.environment)
        _check(way, block.expected(tool, records))
    return cost.figures(records)


def _take_turns(bench: Bench, job: Job, block: inputs.Block, topics: dict[int, tuple[str, int]]) -> None:
    with contextlib.ExitStack() as stack:
        jvm = bench.wanted("streams") and stack.enter_context(measure.background(workers.streams(bench, job)))
        is_warm = False
        for factor, (topic, records) in topics.items():
            for tool in bench.wanted("streams", "baseline", "flatmill", "copy") * bench.rounds:
                with bench.cell("kafka", job.name, tool, factor) as figures:
                    if tool != "streams":
                        figures |= _native(bench, job, tool, block, topic, records)
                        continue
                    if not is_warm:
                        _warm_up(bench, jvm, topic, records)
                        is_warm = True
                    figures |= _streams(bench, jvm, block, topic, records)


def prepare(bench: Bench) -> None:
    for job in JOBS.values():
        if bench.wants_job(job.name):
            inputs.block_of(job, bench.scaled(job.records))


def suite(bench: Bench) -> None:
    kafka = Kafka(bench.brokers)
    for job in JOBS.values():
        if not bench.wants_job(job.name):
            continue
        block = inputs.block_of(job, bench.scaled(job.records))
        base = bench.scaled(job.records) // block.length * block.length
        topics = {n: (inputs.loaded_topic(kafka, block, base * n), base * n) for n in bench.factors}
        _take_turns(bench, job, block, topics)
