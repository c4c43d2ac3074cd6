"""Whole-record flatten of a file of orders, beside jq and Miller."""

import filecmp
import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import fastavro

from . import data, jobs
from .context import Bench
from .inputs import cached_data
from .measure import CellFailed, run

BLOCK = 5000
# Slower tools get less input, so that each runs for some seconds and start-up counts for little.
RECORDS = {"flatmill": 500_000, "jq": 15_000, "miller": 30_000}

JQ_FLATTEN = """
def leaves($name):
  if type == "object" and length > 0 then keys_unsorted[] as $k | .[$k] | leaves($name + "." + $k)
  elif type == "array" and length > 0 then range(length) as $i | .[$i] | leaves($name + "[\\($i)]")
  else {($name): .} end;
[keys_unsorted[] as $k | .[$k] | leaves($k)] | add
"""
MILLER_FLATTEN = ["mlr", "--ijsonl", "--ojsonl", "flatten"]


def orders_file(records: int, kind: str = "json") -> tuple[Path, int]:
    """A file of about that many orders, and their exact number."""
    length = min(BLOCK, records)
    passes = records // length

    def fill(folder: Path) -> None:
        if kind == "avro":
            header, body = data.avro_container(data.ORDER_SCHEMA, data.orders(length))
        else:
            header, body = b"", b"".join(data.to_json(order) + b"\n" for order in data.orders(length))
        with open(folder / f"orders.{kind}", "wb") as out:
            out.writelines([header, *[body] * passes])

    return cached_data(f"orders-{kind}-{length}x{passes}", fill) / f"orders.{kind}", length * passes


def _expect(results: Iterable, expected: Iterable) -> None:
    got, wanted = list(results), list(expected)
    for result, model in zip(got, wanted, strict=False):
        if result != model:
            raise CellFailed(f"wrong output:\n  {result}\nexpected:\n  {model}")
    if len(got) != len(wanted):
        raise CellFailed(f"{len(got)} results, expected {len(wanted)}")


def _check_exact(output: Path, orders: list[dict]) -> None:
    _expect(output.read_bytes().splitlines(), (data.to_json(jobs.flatten(order)) for order in orders))


def _check_values(output: Path, orders: list[dict], model=jobs.flatten) -> None:
    """Names, values and their order. jq respells 5.0 as 5, and Miller adds spaces."""
    results = (list(json.loads(line).items()) for line in output.read_bytes().splitlines())
    _expect(results, (list(model(order).items()) for order in orders))


def _check_avro(output: Path, orders: list[dict]) -> None:
    with open(output, "rb") as container:
        results = map(jobs.AVRO.encode_output, fastavro.reader(container))
        _expect(results, map(jobs.AVRO.encode_output, jobs.AVRO.model(orders)))


def _measure(bench: Bench, tool: str, command: list, check, kind: str = "json", env=None) -> dict:
    """Checks the output for one block, then times the long file, which is that block over and over."""
    records = bench.scaled(RECORDS[tool])
    sample, length = orders_file(min(BLOCK, records), kind)
    output = bench.folder / f"output.{kind}"
    run([*command, sample], output, env)
    check(output, data.orders(length))
    file, records = orders_file(records, kind)
    return run(bench.show([*command, file]), env=env).figures(records)


def _flatmill_json(bench: Bench) -> None:
    command = bench.flatmill("apply", "files-flatten", {"stages": jobs.FLATTEN.stages})
    with bench.cell("files", "flatten", "flatmill") as figures:
        figures |= _measure(bench, "flatmill", command, _check_exact, env=bench.environment)
    with bench.cell("files", "flatten", "portable") as figures:
        portable = {**bench.environment, "FLATMILL_SIMD": "off"}
        figures |= _measure(bench, "flatmill", command, _check_exact, env=portable)
        _compare_on_long_strings(bench, command, portable)


def _compare_on_long_strings(bench: Bench, command: list, portable: dict) -> None:
    """Orders have short strings and no escapes, which is not where two scanners would differ."""
    events, fast, plain = (bench.folder / f"{name}.json" for name in ["events", "fast", "portable"])
    events.write_bytes(b"\n".join(map(data.to_json, data.events(200))))
    run([*command, events], fast, bench.environment)
    run([*command, events], plain, portable)
    if not filecmp.cmp(fast, plain, shallow=False):
        raise CellFailed(f"{fast} and {plain} differ")


def _flatmill_avro(bench: Bench) -> None:
    pipeline = {
        "input": {"format": "avro", "framing": "container"},
        "stages": jobs.AVRO.stages,
        "output": {**jobs.AVRO.output, "framing": "container"},
    }
    with bench.cell("files", "avro", "flatmill") as figures:
        command = bench.flatmill("apply", "files-avro", pipeline)
        figures |= _measure(bench, "flatmill", command, _check_avro, "avro", bench.environment)


def _round(bench: Bench) -> None:
    # Miller's own verb is its fastest way; it names a list's first item `a.1`.
    as_miller = partial(jobs.flatten, index=lambda position: f".{position + 1}")
    peers = {
        "jq": (["jq", "-c", JQ_FLATTEN], _check_values),
        "miller": (MILLER_FLATTEN, partial(_check_values, model=as_miller)),
    }
    if bench.wants_job("flatten"):
        if bench.wanted("flatmill"):
            _flatmill_json(bench)
        for tool in bench.wanted(*peers):
            with bench.cell("files", "flatten", tool) as figures:
                figures |= _measure(bench, tool, *peers[tool])
    if bench.wants_job("avro") and bench.wanted("flatmill"):
        _flatmill_avro(bench)


def suite(bench: Bench) -> None:
    for _ in range(bench.rounds):
        _round(bench)
