"""A worker that keeps up with its input: start-up time, latency at a steady rate, and idle CPU."""

import contextlib
import statistics
import subprocess
import time
from collections.abc import Iterator

from support.wait import wait_until

from . import inputs, measure, tools, workers
from .context import Bench
from .jobs import FLATTEN
from .measure import CellFailed

PER_SECOND = 10_000
STEADY_RECORDS = 100_000
SETTLING_RECORDS = 20_000
IDLE_S = 4


@contextlib.contextmanager
def _started(bench: Bench, tool: str, way: workers.Route) -> Iterator[tuple[subprocess.Popen, float]]:
    """Yields the running tool, and the seconds from its launch until a reader saw its first result."""
    if tool == "streams":
        command, env = workers.streams(bench, FLATTEN), None
    elif tool == "copy":
        command, env = workers.copy_loop(bench, way, 0), bench.environment
    else:
        command, env = workers.flatmill(bench, FLATTEN, way), bench.environment
    log_file = bench.folder / f"live-{tool}.log"
    first = [tools.native("topic_tool"), "first", bench.brokers, way.output]
    with measure.background(first) as reader, open(log_file, "wb") as log:
        reader.stdout.readline()
        launched = time.monotonic()
        with measure.background(command, env=env, stderr=log) as process:
            if tool == "streams":
                process.stdin.write(workers.streams_request(way, 0))
            if not reader.stdout.readline():
                raise CellFailed(f"no result came; see {log_file}")
            yield process, time.monotonic() - launched


def _latency(bench: Bench, way: workers.Route, block: inputs.Block) -> dict:
    settling = bench.scaled(SETTLING_RECORDS)
    records = settling + bench.scaled(STEADY_RECORDS)
    probe = [tools.native("topic_tool"), "latency", bench.brokers, way.input, block.file]
    ages_us = measure.output_of([*probe, records, PER_SECOND, way.output]).split()[settling:]
    percentiles = statistics.quantiles([int(age) / 1000 for age in ages_us], n=100)
    return {"p50_ms": percentiles[49], "p99_ms": percentiles[98]}


def _idle_percent(pid: int) -> float:
    time.sleep(1)
    before = measure.cpu_so_far_s(pid)
    time.sleep(IDLE_S)
    return (measure.cpu_so_far_s(pid) - before) / IDLE_S * 100


def _measure(bench: Bench, tool: str, block: inputs.Block) -> dict:
    with workers.route(bench) as way:
        inputs.load(way.kafka, way.input, block.file, 1)
        with _started(bench, tool, way) as (process, start_s):
            if tool == "streams":
                warm_up = bench.warm_up_rounds * bench.scaled(FLATTEN.records)
                inputs.load(way.kafka, way.input, block.file, warm_up)
            wait_until(lambda: way.kafka.lag(way.group, way.input) == 0, f"{tool} to catch up", 120, 0.2)
            figures = _latency(bench, way, block)
            return {"start_s": start_s, **figures, "idle_percent": _idle_percent(process.pid)}


def prepare(_: Bench) -> inputs.Block:
    return inputs.block_of(FLATTEN, FLATTEN.block)


def suite(bench: Bench) -> None:
    block = prepare(bench)
    for tool in bench.wanted("streams", "copy", "flatmill"):
        with bench.cell("live", FLATTEN.name, tool) as figures:
            figures |= _measure(bench, tool, block)
