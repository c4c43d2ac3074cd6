import json
import resource
import subprocess
from dataclasses import dataclass

import pytest

from support.worker import BINARY, SANITIZER_REPORT, write_pipeline


@dataclass
class Outcome:
    status: int
    output: bytes
    letters: list
    log: str


@pytest.fixture(scope="session")
def is_sanitized():
    return b"__asan_init" in BINARY.read_bytes()


@pytest.fixture
def apply(tmp_path, is_sanitized):
    """Runs `apply` under caps. `seconds` are the processor's, so a busy machine fails no test."""

    def run(data, stages=("filter: {keep: true}",), *, args=(), memory_mib=256, seconds=5, **limits):
        def cap():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_CPU, (seconds * (10 if is_sanitized else 1),) * 2)
            if not is_sanitized:  # ASan reserves terabytes.
                resource.setrlimit(resource.RLIMIT_DATA, (memory_mib << 20,) * 2)

        text = "stages:\n" + "".join(f"- {stage}\n" for stage in stages) + f"limits: {json.dumps(limits)}\n"
        errors = tmp_path / "errors.ndjson"
        done = subprocess.run(
            [BINARY, "apply", write_pipeline(tmp_path / "pipeline.yaml", text), "--errors", errors, *args],
            input=data,
            capture_output=True,
            preexec_fn=cap,
        )
        log = done.stderr.decode(errors="replace")
        assert done.returncode in (0, 1, 3), f"status {done.returncode}: {log}"
        assert not SANITIZER_REPORT.search(log), log
        letters = [json.loads(line) for line in errors.read_bytes().splitlines()]
        errors.unlink()
        return Outcome(done.returncode, done.stdout, letters, log)

    return run
