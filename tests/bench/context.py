"""One run of the benchmark: what was asked for, and the figures so far."""

import contextlib
import shlex
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from support.worker import write_pipeline

from .measure import CellFailed, words
from .tools import flatmill


@dataclass
class Bench:
    size: float
    tools: list[str]
    jobs: list[str]
    factors: list[int]
    rounds: int  # The tools take turns, since a shared machine changes speed within seconds.
    warm_up_rounds: int
    folder: Path  # Pipelines, schemas and logs; they stay, for profiling by hand.
    environment: dict[str, str]  # Of flatmill and the copy loop.
    verbose: bool
    baseline: Path | None  # The binary of the commit to compare with.
    brokers: str = ""
    cells: list[dict] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)

    def scaled(self, count: int) -> int:
        return max(4, round(count * self.size))

    def wanted(self, *tools: str) -> list[str]:
        return [tool for tool in tools if tool in self.tools]

    def wants_job(self, job: str) -> bool:
        return job in self.jobs

    def say(self, text: str) -> None:
        print(f"[{time.monotonic() - self.started:4.0f} s] {text}", file=sys.stderr)

    def show(self, command: list) -> list:
        if self.verbose:
            self.say(shlex.join(words(command)))
        return command

    def flatmill(self, command: str, name: str, pipeline: dict, *args, tool: str = "flatmill") -> list:
        binary = self.baseline if tool == "baseline" else flatmill()
        return self.show([binary, command, write_pipeline(self.folder / f"{name}.yaml", pipeline), *args])

    @contextlib.contextmanager
    def cell(self, suite: str, job: str, tool: str, factor: int = 1) -> Iterator[dict]:
        """Yields a dict for the figures. After a failure only the reason is kept, and the run goes on."""
        figures = {}
        try:
            yield figures
        except (CellFailed, TimeoutError) as error:
            figures = {"error": str(error)}
        self.cells.append({"suite": suite, "job": job, "tool": tool, "factor": factor, **figures})
        summary = figures.get("error") or " ".join(f"{name}={value:.4g}" for name, value in figures.items())
        self.say(f"{suite} {job} {tool} {factor}x: {summary}")
