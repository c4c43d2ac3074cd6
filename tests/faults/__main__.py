"""Runs seeds of the fault test. The exit status is 1 if a record was lost, doubled, altered or reordered,
or if a killed worker's partitions stood still for over 30 seconds. A seed that fails keeps its logs."""

import argparse
import random
import shutil
import sys
import tempfile
from pathlib import Path

from . import experiment, soak
from .nemesis import schedule
from .traffic import MERGES

MOST_TAKEOVER_SECONDS = 30


def run_seed(servers, seed, options):
    merge = list(MERGES)[seed % len(MERGES)]
    faults = schedule(random.Random(seed), options.faults, has_state=merge != "message")
    folder = Path(tempfile.mkdtemp(prefix=f"flatmill-faults-{seed}-"))
    print(f"seed {seed}: merge {merge}; logs are in {folder}", flush=True)
    outcome = experiment.run(
        *servers, folder, seed=seed, merge=merge, faults=faults, messages=options.messages
    )
    counts = ", ".join(f"{count} {kind}" for kind, count in outcome.verdict.counts.items())
    takeovers = ", ".join(f"{seconds:.1f}" for seconds in outcome.takeover_seconds)
    print(f"seed {seed}, merge {merge}: {len(faults)} faults, {outcome.records} records: {counts}")
    print(f"  seconds until a killed worker's partitions moved: {takeovers}", flush=True)
    for example in outcome.verdict.examples:
        print(" ", *example)
    slowest = max(outcome.takeover_seconds, default=0)
    passed = not outcome.verdict.examples and slowest <= MOST_TAKEOVER_SECONDS
    if passed:
        shutil.rmtree(folder)
    return passed


def main():
    parser = argparse.ArgumentParser(prog="tests/faults/run", description=__doc__)
    parser.add_argument("seeds", type=int, nargs="*", default=[0, 1, 2, 3], help="each picks a merge in turn")
    parser.add_argument("--faults", type=int, default=50, help="for each seed")
    parser.add_argument("--messages", type=int, default=1_250_000, help="the least for each seed")
    parser.add_argument("--soak", type=int, metavar="MINUTES", help="no faults: watch a worker's memory")
    options = parser.parse_args()
    if options.soak:
        with tempfile.TemporaryDirectory() as folder:
            return 0 if soak.run(Path(folder), options.soak) else 1
    with experiment.servers() as servers:
        passed = [run_seed(servers, seed, options) for seed in options.seeds]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
