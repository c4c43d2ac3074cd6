"""A million open groups on Kafka: the memory that they take, and the time to restore them."""

import dataclasses
from pathlib import Path

from . import inputs, measure, workers
from .context import Bench
from .jobs import MERGE
from .measure import CellFailed

GROUPS = 1_000_000
RECORD_BYTES = 200
CLOSED = 100  # Enough keys to fall in every partition.

OPENING = b'{"order_id":"%s","status":"paid","customer":{"id":%d,"country":"PT"},"qty":3,"note":"%s"}'
CLOSING = b'{"order_id":"%s","status":"shipped"}'


def _opening(number: int) -> tuple[bytes, bytes]:
    key = b"ord-%08d" % number
    note = b"n" * (RECORD_BYTES - len(OPENING % (key, number, b"")))
    return key, OPENING % (key, number, note)


def prepare(bench: Bench) -> Path:
    groups = bench.scaled(GROUPS)

    def fill(folder: Path) -> None:
        inputs.write_block(folder / "block", map(_opening, range(groups)))

    return inputs.cached_data(f"open-groups-{groups}", fill) / "block"


def _measure(bench: Bench, groups: int) -> dict:
    block = prepare(bench)
    to_close = [_opening(number) for number in range(0, groups, max(1, groups // CLOSED))]
    inputs.write_block(bench.folder / "closing", [(key, CLOSING % key) for key, _ in to_close])
    with workers.route(bench) as way:
        command = workers.flatmill(bench, dataclasses.replace(MERGE, name="state"), way, "--until-end")
        inputs.load(way.kafka, way.input, block, groups)
        opening = measure.run(command, env=bench.environment)
        # A second worker can finish these groups only once it has restored their partitions.
        inputs.load(way.kafka, way.input, bench.folder / "closing", len(to_close))
        restoring = measure.run(command, env=bench.environment)
        expected = inputs.digest((key, value.replace(b'"paid"', b'"shipped"')) for key, value in to_close)
        if inputs.topic_digest(way.kafka, way.output) != expected:
            raise CellFailed("the groups that closed after the restore are not the expected ones")
    return opening.figures(groups) | {"restore_s": restoring.wall_s, "restore_peak_mib": restoring.peak_mib}


def suite(bench: Bench) -> None:
    if bench.wanted("flatmill"):
        with bench.cell("state", MERGE.name, "flatmill") as figures:
            figures |= _measure(bench, bench.scaled(GROUPS))
