"""Measures flatmill beside its peers and prints Markdown tables. tests/bench/README.md has the method."""

import argparse
import contextlib
import json
import os
import platform
import re
import signal
import sys
from pathlib import Path

from support.broker import Cluster, default_brokers, kafka_jars
from support.commits import BuildFailed, binary_of, commit_hash
from support.worker import ROOT

from . import backlog, chart, files, live, report, scaling, state, tools
from .context import Bench
from .figures import Figures
from .file_jobs import FILE_JOBS
from .jobs import JOBS
from .measure import CellFailed, output_of

SUITES = {"files": files, "scaling": scaling, "kafka": backlog, "live": live, "state": state}
NEED_BROKER = {"kafka", "live", "state"}
TOOLS = ["flatmill", "portable", "copy", "streams", "jq", "miller"]


def _add_list(parser: argparse.ArgumentParser, flag: str, choices: list[str]) -> None:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(choices):
            raise argparse.ArgumentTypeError(f"{', '.join(unknown)} is not one of {', '.join(choices)}")
        return text.split(",")

    parser.add_argument(flag, type=parse, default=choices, metavar="A,B", help=f"of {', '.join(choices)}")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    _add_list(parser, "--suites", list(SUITES))
    _add_list(parser, "--jobs", list(JOBS | FILE_JOBS | scaling.CASES))
    _add_list(parser, "--tools", TOOLS)
    _add_list(parser, "--factors", ["1", "10"])
    option = parser.add_argument
    option("--against", metavar="COMMIT", help="also measure this commit, in the files and kafka suites")
    option("--size", type=float, default=1, help="multiplies every input's length (default: 1)")
    option("--rounds", type=int, default=3, help="of the files and kafka suites (default: 3)")
    option("--warm-up", type=int, default=4, metavar="ROUNDS", help="of each JVM (default: 4)")
    option("--librdkafka", default="system", metavar="WHICH", help="system, newest or a library folder")
    option(
        "--json",
        type=Path,
        default=ROOT / "build-bench" / "figures.json",
        metavar="FILE",
        help="the raw figures",
    )
    option("--svg", type=Path, metavar="FILE", help="also draw the chart")
    option("--report", type=Path, metavar="FILE", help="measure nothing; use the raw figures in this file")
    option("--prepare", action="store_true", help="measure nothing; build the tools and generate the input")
    option("--serve", action="store_true", help="measure nothing; keep a broker up for other runs")
    option("--verbose", action="store_true", help="print the commands that are measured")
    return parser.parse_args()


def _setup(bench: Bench) -> dict:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "CPU": f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores",
        "size": bench.size,
        "librdkafka": output_of([tools.native("copy_loop"), "--version"], bench.environment).strip(),
        "Kafka Streams": tools.STREAMS_VERSION,
        "Java": output_of(["java", "--version"]).splitlines()[0],
        "jq": output_of(["jq", "--version"]).strip(),
        "Miller": output_of(["mlr", "--version"]).strip(),
    }


def _bench(args: argparse.Namespace) -> Bench:
    baseline = binary_of(args.against) if args.against else None
    if "flatmill" in args.tools and not tools.flatmill().exists():
        raise SystemExit(f"there is no {tools.flatmill()}")
    bench = Bench(
        size=args.size,
        tools=args.tools + (["baseline"] if baseline else []),
        jobs=args.jobs,
        factors=sorted({int(factor) for factor in args.factors}),
        rounds=args.rounds,
        warm_up_rounds=args.warm_up,
        folder=args.json.resolve().with_suffix(".work"),
        environment=tools.librdkafka_environment(args.librdkafka),
        verbose=args.verbose,
        baseline=baseline,
    )
    bench.folder.mkdir(parents=True, exist_ok=True)
    tools.write_schemas(bench.folder)
    return bench


def _prepare(args: argparse.Namespace) -> int:
    bench = _bench(args)
    for name in args.suites:
        SUITES[name].prepare(bench)
    if NEED_BROKER.intersection(args.suites):
        kafka_jars()
        tools.native("copy_loop")
        tools.native("topic_tool")
        if bench.wanted("streams"):
            tools.streams_classpath()
    return 0


def _measure(args: argparse.Namespace) -> dict:
    baseline = {"Baseline": commit_hash(args.against)} if args.against else {}
    bench = _bench(args)
    results = {"setup": _setup(bench) | baseline, "cells": bench.cells}
    with contextlib.ExitStack() as stack:
        for name in args.suites:
            if name in NEED_BROKER and not bench.brokers:
                bench.brokers = stack.enter_context(default_brokers(light=False))
            SUITES[name].suite(bench)
            args.json.write_text(json.dumps(results, indent=1) + "\n")
    return results


def _serve() -> int:
    with contextlib.suppress(KeyboardInterrupt), Cluster(light=False) as cluster:
        print(f"export FLATMILL_TEST_BROKERS={cluster.brokers}", flush=True)
        signal.pause()
    return 0


def main() -> int:
    args = _arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the broker is stopped.
    if args.serve:
        return _serve()
    try:
        if args.prepare:
            return _prepare(args)
        figures = Figures(json.loads(args.report.read_text()) if args.report else _measure(args))
    except (BuildFailed, CellFailed) as error:
        raise SystemExit(str(error)) from None
    print(report.markdown(figures))
    if args.svg:
        args.svg.write_text(chart.svg(figures))
    return 1 if figures.failed else 0


if __name__ == "__main__":
    sys.exit(main())
