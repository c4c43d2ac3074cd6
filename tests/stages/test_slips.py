"""Slips in a stage's options that would otherwise change nothing, or write null, in silence."""

import pytest

from support.worker import flatmill, write_pipeline

from .table import check, check_refused, rows

STAGES = [
    "remove: {fields: PATH}",
    "rename: {fields: {PATH: x}}",
    "cast: {fields: {PATH: string}}",
    "parse_json: {field: PATH}",
    "to_map: {field: PATH}",
    "unflatten: {source: PATH}",
    "filter: {keep: PATH == 1}",
    "set: {field: x, from: trim(PATH)}",
    "flatten: {when: PATH == 1}",
    "pivot: {field: PATH, missing: discard}",
    "flatten: {source: PATH, missing: pass}",
    "flatten: {exclude_keys: PATH}",
    "order: {fields: id, discard_fields: PATH, extra: keep}",
    "order: {fields: [{name: x, from: trim(PATH)}], extra: discard}",
]


def warnings(stage, records):
    done = flatmill("apply", "-e", stage, stdin=records)
    assert done.returncode == 0, done.stderr
    return [line for line in done.stderr.splitlines() if "warning" in line]


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize(
    ("path", "field", "meant"),
    [("/a.b", '"a":{"b":1}', "/a/b"), ("/a/b", '"a.b":1', "/a.b"), ("/a/b", '"a_b":1', "/a_b")],
)
def test_a_path_with_the_flat_name_of_another_is_pointed_out_once(stage, path, field, meant):
    (warning,) = warnings(stage.replace("PATH", path), f'{{"id":1,{field}}}' * 2)
    assert warning.endswith(f"{path} is missing (did you mean {meant}?)")


@pytest.mark.parametrize(
    "output", ["key: /a/b", "tombstone_when: /a/b == 2", "routes: [{when: /a/b == 2, topic: t}]"]
)
def test_the_output_points_out_a_path_that_was_flattened_away(tmp_path, output):
    text = f"stages: [flatten: {{separator: _}}]\noutput: {{{output}}}"
    done = flatmill("apply", write_pipeline(tmp_path / "p.yaml", text), stdin='{"a":{"b":1}}' * 2)
    assert done.stderr.count("output: /a/b is missing (did you mean /a_b?)") == 1


@pytest.mark.parametrize("stage", STAGES)
def test_a_field_that_is_there_or_simply_absent_is_no_slip(stage):
    records = '{"id":1,"a":{"c":1},"a_c":1} {"id":2,"a":{"b":null},"a_b":1}'
    assert warnings(stage.replace("PATH", "/a/b"), records) == []


@pytest.mark.parametrize(
    ("path", "warns"),
    [
        ("l[*]/x", True),
        ("tmp_*", True),
        ("$.a", True),
        ("/l[*]/x", False),
        ("/'tmp_*'", False),
        ("$id", False),
    ],
)
def test_a_wildcard_without_the_slash_is_pointed_out(path, warns):
    assert len(warnings(f'remove: {{fields: "{path}"}}', "{}")) == warns


def test_a_path_may_start_with_a_dot():
    options = "source: ./r, target: /, remove_processed_fields: true, exclude_keys: ./a/pin"
    check("flatten", (options, '{"r":{"a":{"id":1,"pin":2}}}', '{"r":{"a":{"pin":2}},"a.id":1}'))


@rows(
    ("field: /colour, value: #fff\n", "'value' has no value"),
    ("field: /total, from: /price * 2", "there is no arithmetic"),
)
def test_refused(row):
    check_refused("set", row)
