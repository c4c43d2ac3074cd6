"""Slips in a stage's options that would otherwise change nothing, or write null, in silence."""

import json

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
    "order: {fields: id, discard_fields: PATH, extra: keep}",
    "order: {fields: [{name: x, from: trim(PATH)}], extra: discard}",
    "order: {fields: PATH, missing: default, extra: discard}",
    "filter: {keep: true, preconditions: PATH != 2}",
    "merge: {group_by: PATH, missing_key: group}",
    "merge: {group_by: PATH, missing_key: pass}",
    "merge: {group_by: id, order_by: 'coalesce(PATH, 0)'}",
    "merge: {group_by: id, reduce: {x: {sum: PATH}}}",
]
OUTPUTS = [
    "key: /a/b",
    "timestamp: /a/b",
    "tombstone_when: /a/b == 2",
    "routes: [{when: /a/b == 2, topic: t}]",
]
SOMETIMES = "flatten: {when: /id == 1}"


def apply(*stages, records=""):
    return flatmill("apply", *(word for stage in stages for word in ("-e", stage)), stdin=records)


def letters(done):
    found = [json.loads(line) for line in done.stderr.splitlines() if line.startswith("{")]
    return [(letter["code"], letter["message"]) for letter in found]


def warnings(stage, records):
    done = flatmill("apply", "-e", stage, stdin=records)
    assert done.returncode == 0, done.stderr
    return [line for line in done.stderr.splitlines() if "warning" in line]


@pytest.mark.parametrize("stage", [*STAGES, "flatten: {exclude_keys: PATH}"])
@pytest.mark.parametrize(
    ("path", "field", "meant"),
    [("/a.b", '"a":{"b":1}', "/a/b"), ("/a/b", '"a.b":1', "/a.b"), ("/a/b", '"a_b":1', "/a_b")],
)
def test_a_record_with_the_other_spelling_fails(stage, path, field, meant):
    done = apply(stage.replace("PATH", path), records=f'{{"id":1,{field}}}' * 2)
    assert letters(done) == [("missing_field", f"{path} is missing (did you mean {meant}?)")] * 2
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("stages", "fields", "meant"),
    [
        (["flatten: {}", "remove: {fields: //pin}"], '"pin":1,"u":{"pin":2}', "/u.pin"),
        (["flatten: {}", "remove: {fields: /*/pin}"], '"u":{"pin":2}', "/u.pin"),
        (["flatten: {}", "remove: {fields: /u}"], '"u":{"pin":2}', "/u.pin"),
        ([SOMETIMES, "remove: {fields: '/l[*]/pin'}"], '"l":[{"a":1},{"pin":2}]', "/'l[1].pin'"),
        ([SOMETIMES, "remove: {fields: /l//pin}"], '"l":[{"a":{"pin":2}}]', "/'l[0].a.pin'"),
        ([SOMETIMES, "remove: {fields: \"/u['a','pin']\"}"], '"u":{"b":1,"pin":2}', "/u.pin"),
        (["flatten: {when: true, lists: separator}", "remove: {fields: '/l[0]'}"], '"l":[2]', "/l.0"),
        (["flatten: {when: true, separator: __}", "remove: {fields: /u/pin}"], '"u":{"pin":2}', "/u__pin"),
        (["remove: {fields: u_pin}", "flatten: {separator: _}"], '"u":{"pin":2}', "/u/pin"),
        (["remove: {fields: '/l[*]/u.pin'}"], '"l":[{"u":{"pin":2}}]', "/l[0]/u/pin"),
    ],
)
def test_wildcards_parents_and_separators_let_no_field_out(stages, fields, meant):
    done = apply(*stages, records=f'{{"id":1,{fields}}}')
    ((code, message),) = letters(done)
    assert (code, done.stdout) == ("missing_field", "")
    assert message.endswith(f"(did you mean {meant}?)")


@pytest.mark.parametrize(
    "stage",
    [
        "remove: {fields: '/*[. == null]'}",
        "remove: {fields: '//*[. == null]'}",
        "remove: {fields: '/u[. == null]'}",
        "remove: {fields: ['/u/pin[. == 3]', '/u.pin[. == 3]']}",
        "cast: {fields: {'//*[. == 3]': string}}",
        "filter: {drop: 'count(//*[. == 3]) > 0'}",
    ],
)
def test_a_value_that_a_condition_turns_down_is_no_slip(stage):
    record = '{"id":1,"u":0,"u.pin":2}\n'
    done = apply(SOMETIMES, stage, records=record)
    assert (done.stdout, done.stderr) == (record, "")


@pytest.mark.parametrize("fields", ["'/u/pin[. == 2]'", "'//pin[. == 2]'", "[/u/pin, '/*[. == null]']"])
def test_a_condition_hides_no_slip(fields):
    done = apply(SOMETIMES, f"remove: {{fields: {fields}}}", records='{"id":1,"u":{"pin":2}}')
    assert [code for code, _ in letters(done)] == ["missing_field"]
    assert done.stdout == ""


@pytest.mark.parametrize("output", OUTPUTS)
def test_the_output_overlooks_no_flat_name(tmp_path, output):
    def run(options):
        text = f"stages: [flatten: {{{options}}}]\noutput: {{{output}}}"
        return flatmill("apply", write_pipeline(tmp_path / "p.yaml", text), stdin='{"a":{"b":1}}')

    assert "/a/b can never match after the stage 'flatten'; write /a_b," in run("separator: _").stderr
    assert letters(run("when: true")) == [("missing_field", "/a/b is missing (did you mean /a.b?)")]


@pytest.mark.parametrize("stage", STAGES)
def test_a_field_that_is_there_or_simply_absent_is_no_slip(stage):
    records = '{"id":1,"a":{"c":1},"a_c":1} {"id":2,"a":{"b":null},"a_b":1} {"id":3,"a":null,"a_b":1}'
    assert "did you mean" not in apply(stage.replace("PATH", "/a/b"), records=records).stderr


@pytest.mark.parametrize(
    ("stages", "result"),
    [
        (["remove: {fields: [/a/b, /a.b]}"], '{"x_y":2}'),
        (["flatten: {}", "remove: {fields: [/a/b, /a.b]}"], '{"x_y":2}'),
        (["flatten: {}", "remove: {fields: [//b, /a.b]}"], '{"x_y":2}'),
        (["flatten: {separator: _}", "remove: {fields: /x}"], '{"a.b":1,"x_y":2}'),
        (["set: {field: /, from: 'coalesce(/a/b, /a.b)'}"], "1"),
        (["rename: {fields: {/a/b: a.b}}"], '{"a.b":1,"x_y":2}'),
        (["remove: {fields: [//b, /a]}"], '{"a.b":1,"x_y":2}'),
    ],
)
def test_both_spellings_together_and_unrelated_names_are_no_slip(stages, result):
    done = apply(*stages, records='{"a.b":1,"x_y":2}')
    assert (done.returncode, done.stdout) == (0, result + "\n"), done.stderr


@pytest.mark.parametrize(
    "stage", [*STAGES, "flatten: {required_fields: PATH}", "merge: {group_by: id, complete_when: PATH == 1}"]
)
def test_check_refuses_a_path_that_flatten_took_away(tmp_path, stage):
    text = f"stages:\n- flatten: {{}}\n- {stage.replace('PATH', '/a/b')}\n"
    done = flatmill("check", write_pipeline(tmp_path / "p.yaml", text))
    (mistake,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert "p.yaml:3:" in mistake
    assert "/a/b can never match after the stage 'flatten'; write /a.b," in mistake


NESTED = '{"id":1,"a":{"b":{"c":7}},"l":[{"x":7}],"s":"{\\"t\\":7}"}'


def read(path):
    return json.dumps({"set": {"field": "/", "from": path}})


@pytest.mark.parametrize(
    ("stages", "path", "meant"),
    [
        (["flatten: {separator: _}"], "/a/b/c", "/a_b_c"),
        (["flatten: {}"], "/l[0]/x", "/'l[0].x'"),
        (["flatten: {}"], "/l[*]/x", "/'l[0].x'"),
        (["flatten: {lists: separator}"], "/l[0]/x", "/l.0.x"),
        (["flatten: {lists: keep}"], "/a/b/c", "/a.b.c"),
        (["flatten: {max_depth: 2}"], "/a/b/c", "/a.b/c"),
        (["flatten: {exclude_keys: /a/b}"], "/a/b/c", "/a.b/c"),
        (["flatten: {source: /a}"], "/a/b/c", "/a/b.c"),
        (["flatten: {source: [/a, /l]}"], "/a/b/c", "/a/b.c"),
        (["flatten: {source: /a, target: /, remove_processed_fields: true}"], "/a/b/c", "/b.c"),
        (["flatten: {source: /a, target: /t, remove_processed_fields: true}"], "/a/b/c", "/t/b.c"),
        (["flatten: {}", "set: {field: /a/z, value: 1}", "parse_json: {field: s}"], "/a/b/c", "/a.b.c"),
        (["flatten: {}", "merge: {group_by: id}", "rename: {fields: {id: n}}"], "/a/b/c", "/a.b.c"),
        (["order: {fields: /a/b/c, extra: discard}"], "/a/b/c", "/a.b.c"),
    ],
)
def test_the_spelling_that_a_refusal_gives_is_right(stages, path, meant):
    refused = apply(*stages, read(path))
    assert refused.returncode == 2
    assert f" {meant}, or use it before" in refused.stderr
    assert apply(*stages, read(meant), records=NESTED).stdout == "7\n"


@pytest.mark.parametrize(
    ("stages", "path"),
    [
        (["flatten: {when: /id == 2}"], "/a/b/c"),
        (["flatten: {preconditions: /id == 2, on_error: pass}"], "/a/b/c"),
        (["flatten: {preconditions: /id == 2, tags_on_failure: t}"], "/a/b/c"),
        (["flatten: {source: /l}"], "/a/b/c"),
        (["flatten: {source: '/*[./x == 1]', missing: pass}"], "/a/b/c"),
        (["flatten: {target: /t}"], "/a/b/c"),
        (["flatten: {exclude_keys: a}"], "/a/b/c"),
        (["flatten: {exclude_keys: /*}"], "/a/b/c"),
        (["flatten: {exclude_keys: /}"], "/a/b/c"),
        (["flatten: {max_depth: 1}"], "/a/b/c"),
        (["flatten: {lists: keep}"], "/l[0]/x"),
        (["flatten: {lists: keep}"], "/l/0/x"),
        (["flatten: {lists: keep}"], "/l//x"),
        (["flatten: {remove_list_indices: true, remove_brackets: true}"], "/l.x[0]"),
        (["flatten: {}"], "/a.b.c[. > 1]"),
        (["flatten: {}", "unflatten: {}"], "/a/b/c"),
        (["flatten: {}", "parse_json: {field: s}"], "/s/t"),
        (["flatten: {}", "set: {field: a, value: {b: 7}}"], "/a/b"),
        (["flatten: {}", "rename: {fields: {a.b.c: /a/b}}"], "/a/b"),
        (["flatten: {}", "flatten: {target: /t}"], "/t/a.b.c"),
        (["flatten: {}", "order: {fields: [{name: r, from: /}]}"], "/r/a.b.c"),
        (["flatten: {}", "merge: {group_by: id, strategy: collect, into: /r}"], "/r[0]/a.b.c"),
        (["flatten: {}", "merge: {group_by: id, reduce: {/r/n: {sum: a.b.c}}}"], "/r/n"),
        (["flatten: {lists: keep}", "pivot: {field: l}"], "/l/x"),
        (["flatten: {lists: keep}", "pivot: {field: l, target: /r}"], "/r/x"),
        (["flatten: {lists: keep}", "to_map: {field: l, key: \"'k'\", value: ./x}"], "/l/k"),
    ],
)
def test_a_path_that_can_match_is_not_refused(stages, path):
    done = apply(*stages, read(path), records=NESTED)
    assert (done.returncode, done.stdout) == (0, "7\n"), done.stderr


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
    ("field: /total, from: /price*2", "an operator has white space on both sides"),
)
def test_refused(row):
    check_refused("set", row)


def test_a_flat_name_is_found_among_many_for_each_item_of_a_pivot():
    record = {f"a.n{n}": n for n in range(300)} | {"a.pin": 1, "l": list(range(200))}
    done = apply("pivot: {field: l}", "remove: {fields: /a/pin}", records=json.dumps(record))
    assert letters(done) == [("missing_field", "/a/pin is missing (did you mean /a.pin?)")] * 200
