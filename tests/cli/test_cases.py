"""`test`: a pipeline's own cases."""

import json

import pytest
import yaml

STAGES = [{"pivot": {"field": "l"}}]
INPUT = {"id": 1, "l": ["a", "b"]}
A, B = {"id": 1, "l": "a"}, {"id": 1, "l": "b"}
SCHEMA = {"type": "record", "name": "Row", "fields": [{"name": "l", "type": "string"}]}


def run(cli, *cases, stages=STAGES, **sections):
    pipeline = {"stages": stages, **sections, "tests": list(cases)}
    files = {"p.yaml": yaml.safe_dump(pipeline, sort_keys=False), "row.avsc": json.dumps(SCHEMA)}
    return cli("test", "p.yaml", files=files)


@pytest.mark.parametrize(
    ("case", "output"),
    [
        ({"input": INPUT, "output": [A, B]}, {}),
        ({"input": json.dumps(INPUT), "output": json.dumps(A) + json.dumps(B, indent=2)}, {}),
        ({"input": '{}\n{"l":', "errors": [{"code": "missing_field", "stage": "pivot"}, "invalid_json"]}, {}),
        ({"input": INPUT, "output": "id,l\n1,a\n1,b\n"}, {"format": "csv"}),
        ({"input": INPUT, "output": [A, B]}, {"format": "csv"}),
        ({"input": INPUT, "output": [A, B]}, {"format": "avro"}),
        (
            {"input": {"l": ["a", {}]}, "output": {"l": "a"}, "errors": "schema_mismatch"},
            {"format": "avro", "schema": "row.avsc"},
        ),
        (
            {"input": INPUT, "output": [A, None], "keys": [1, "1"], "topics": ["as", "rest"]},
            {
                "topic": "rest",
                "key": "/id",
                "tombstone_when": "/l == 'b'",
                "routes": [{"when": "/l == 'a'", "topic": "as"}],
            },
        ),
    ],
)
def test_a_right_case_passes(cli, case, output):
    done = run(cli, case, output=output)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert done.stdout.endswith(": case 1\n\n1 passed, 0 failed\n")


@pytest.mark.parametrize(
    ("case", "difference"),
    [
        ({"output": [A, {"id": 1, "l": "c"}]}, 'result 2 at /l: expected "c", got "b"'),
        ({"output": [A, {"id": 1.0, "l": "b"}]}, "result 2 at /id: expected 1.0, got 1"),
        ({"output": [A, {"id": 1}]}, 'result 2 at /l: expected nothing, got "b"'),
        ({"output": [A, {**B, "x": None}]}, "result 2 at /x: expected null, got nothing"),
        (
            {"output": [A, {"l": "b", "id": 1}]},
            'result 2, order of fields: expected ["l","id"], got ["id","l"]',
        ),
        ({"output": [A]}, "expected 1 result, got 2"),
        ({}, "expected 0 results, got 2"),
        ({"output": "{oops"}, "expected result 1 is no JSON"),
        ({"output": [A, B], "keys": [None, "k"]}, 'key 2: expected "k", got null'),
        (
            {"output": [A, B], "errors": "collision"},
            'dead letter 1: expected {"code":"collision"}, got nothing',
        ),
        ({"input": {}}, "dead letter 1: expected nothing, got missing_field in pivot: /l is missing"),
        ({"input": {}, "errors": {"stage": "input"}}, 'dead letter 1, stage: expected "input", got "pivot"'),
        ({"input": {"l": ["x" * 500 + "a"]}, "output": {"l": "x" * 500 + "b"}}, 'xxb", got ...xx'),
        ({"input": {"l": list(range(50))}}, "... 31 more differences"),
    ],
)
def test_a_wrong_case_says_what_differs(cli, case, difference):
    done = run(cli, {"name": "mine", "input": INPUT, **case})
    assert done.returncode == 1
    assert done.stdout.startswith("FAIL  p.yaml:5: mine\n")
    assert difference in done.stdout


def test_csv_is_compared_by_line(cli):
    done = run(cli, {"input": INPUT, "output": "id,l\n1,a\n1,c\n"}, output={"format": "csv"})
    assert 'line 3: expected "1,c", got "1,b"' in done.stdout


def test_a_stop_fails_the_case(cli):
    done = run(cli, {"input": {}}, errors={"on_error": "stop"})
    assert done.returncode == 1
    assert "stopped at input:1" in done.stdout


def test_cases_share_no_groups(cli):
    cases = [{"input": {"k": 1, name: 1}, "output": {"k": 1, name: 1}} for name in "ab"]
    assert run(cli, *cases, stages=[{"merge": {"group_by": "k"}}]).stdout.endswith("2 passed, 0 failed\n")


def test_a_file_without_cases_is_no_pass_and_the_others_still_run(cli):
    files = {"none.yaml": "stages: []", "one.yaml": "stages: []\ntests: {input: [1], output: [1]}"}
    done = cli("test", "none.yaml", "one.yaml", files=files)
    assert done.returncode == 2
    assert "none.yaml has no cases" in done.stderr
    assert "1 passed" in done.stdout


def test_a_case_that_misses_a_flat_name_shows_both_spellings(cli):
    stages, record = [{"remove": {"fields": "a.b"}}], {"a": {"b": 1}}
    failed = run(cli, {"input": record, "output": record}, stages=stages)
    assert failed.returncode == 1
    assert "/a.b is missing (did you mean /a/b?)" in failed.stdout
