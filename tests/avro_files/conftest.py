import json
from dataclasses import dataclass

import pytest

from support.worker import flatmill, write_pipeline


@dataclass
class Outcome:
    data: bytes
    letters: list

    @property
    def lines(self):
        return self.data.decode().split("\n")[:-1]

    @property
    def codes(self):
        return [letter["code"] for letter in self.letters]


@pytest.fixture
def apply(tmp_path):
    """Runs `apply` on a container (bytes) or JSON (text). `to` is a format or an output schema."""

    def schema_file(name, schema):
        (tmp_path / name).write_text(json.dumps(schema))
        return name

    def run(data, stages=(), *, to="json", reader_schema=None, limits=None, letters=False):
        pipeline = {
            "input": {"format": "avro" if isinstance(data, bytes) else "json"},
            "stages": list(stages) or [{"filter": {"keep": "true"}}],
            "output": {"format": to if isinstance(to, str) else "avro"},
            "limits": limits or {},
        }
        if reader_schema:
            pipeline["input"]["reader_schema"] = schema_file("reader.avsc", reader_schema)
        if not isinstance(to, str):
            pipeline["output"]["schema"] = schema_file("output.avsc", to)
        errors = tmp_path / "errors.ndjson"
        file = write_pipeline(tmp_path / "pipeline.yaml", pipeline)
        done = flatmill("apply", file, "--errors", errors, stdin=data, text=False)
        assert done.returncode == (3 if letters else 0), done.stderr + errors.read_text()[:2000]
        return Outcome(done.stdout, [json.loads(line) for line in errors.read_bytes().splitlines()])

    return run
