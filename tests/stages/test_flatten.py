import json

import pytest

from support.worker import flatmill, write_pipeline

from .table import Letter, check, check_refused, rows

NESTED = '{"a":{"b":[{"c":1},2]},"e":{},"n":null}'


@rows(
    ("", NESTED, '{"a.b[0].c":1,"a.b[1]":2,"e":{},"n":null}'),
    ("lists: separator, separator: __", NESTED, '{"a__b__0__c":1,"a__b__1":2,"e":{},"n":null}'),
    ("lists: keep, empty_containers: drop", NESTED, '{"a.b":[{"c":1},2],"n":null}'),
    ("max_depth: 3, empty_containers: to_null", NESTED, '{"a.b[0]":{"c":1},"a.b[1]":2,"e":null,"n":null}'),
    ("max_depth: 1", NESTED, NESTED),
    ("output_type: list", NESTED, "[1,2,{},null]"),
    ("separator: '\"'", '{"a":{"b\\n":1}}', '{"a\\"b\\n":1}'),
    ("", '{"":{"":1},"é":{"\\u0000":2}}', '{".":1,"é.\\u0000":2}'),
    ("", '5 "x" null {}', "5", '"x"', "null", "{}"),
    ("source: /a", NESTED, '{"a":{"b[0].c":1,"b[1]":2},"e":{},"n":null}'),
    ("source: /a/b", NESTED, '{"a":{"b":{"[0].c":1,"[1]":2}},"e":{},"n":null}'),
    ("source: '/l[*]'", '{"l":[{"a":{"b":1}},3]} {"l":[]}', '{"l":[{"a.b":1},3]}', '{"l":[]}'),
    ("source: /x", '{"a":1}', Letter("missing_field", "/x")),
    ("source: [/x, /a], missing: pass", '{"a":{"b":{"c":1}}}', '{"a":{"b.c":1}}'),
    ("source: /a, target: /t", '{"a":{"b":{"c":1}}}', '{"a":{"b":{"c":1}},"t":{"b.c":1}}'),
    ("source: /a, target: /, remove_source_keys: true", '{"a":{"b":{"c":1}},"z":0}', '{"z":0,"b.c":1}'),
    ("source: /a, target: /t", '{"a":{"b":1},"t":5}', Letter("wrong_type", "/t")),
    ("source: /a, target: /t, missing_target: error", '{"a":{"b":1}}', Letter("missing_field", "/t")),
    ("source: /a, target: /t", '{"a":{"b":1},"t":{"b":null}}', Letter("collision", "/a/b")),
    ("target: /", '{"x":1,"a":{"b":2}}', '{"x":1,"a":{"b":2},"a.b":2}'),
    ("exclude_keys: /a/b", NESTED, '{"a.b":[{"c":1},2],"e":{},"n":null}'),
    (
        "source: /a, target: /t, exclude_keys: k, remove_processed_fields: true",
        '{"a":{"k":{"x":1},"m":{"y":2}}}',
        '{"a":{"k":{"x":1}},"t":{"m.y":2}}',
    ),
    ("remove_list_indices: true", '{"l":[{"a":1},{"a":2,"b":3}]}', '{"l[].a":[1,2],"l[].b":[3]}'),
    ("remove_list_indices: true, remove_brackets: true", '{"l":[[1],[2]]}', '{"l":[1,2]}'),
    ("", '{"a.b":1, "a":{"b":2}}', Letter("collision", "/a.b and /a/b", '{"a.b":1, "a":{"b":2}}')),
    ("", '{"a":[1],"a[0]":2}', Letter("collision", "'a[0]'")),
    ("separator: '1', lists: separator", json.dumps({"a": [0, [0, 1], *range(110)]}), Letter("collision")),
    ("on_collision: override", '{"a.b":1,"z":0,"a":{"b":2}}', '{"a.b":2,"z":0}'),
    ("on_collision: discard", '{"a.b":1,"z":0,"a":{"b":2}}', '{"a.b":1,"z":0}'),
    ("flatten_when: /go", '{"a":{"b":1}}', '{"a":{"b":1}}'),
)
def test_flatten(row):
    check("flatten", row)


@rows(
    ("separator: ''", "may not be empty"),
    ("remove_brackets: true", "needs remove_list_indices"),
    ("lists: keep, remove_list_indices: true", "nothing for remove_list_indices"),
    ("source: /*, target: /t", "may select many"),
    ("seperator: _", "separator"),
)
def test_flatten_refuses(row):
    check_refused("flatten", row)


@pytest.mark.parametrize("length", [7, 8, 247, 248, 249, 5000])
def test_long_names_and_many_fields(length):
    name = "n" * length
    flat = {f"{name}.{name}[{n}].x": n for n in range(300)}
    done = flatmill("apply", "-e", "flatten: {}", stdin={name: {name: [{"x": n} for n in range(300)]}})
    assert list(json.loads(done.stdout).items()) == list(flat.items())


def test_names_past_the_size_limit(tmp_path):
    pipeline = write_pipeline(tmp_path / "p.yaml", "limits: {message_size: 1MiB}\nstages: [flatten: {}]")
    done = flatmill("apply", pipeline, stdin=json.dumps({"n" * 100_000: [0] * 100_000}) + '{"a":[1]}')
    assert done.stdout == '{"a[0]":1}\n'
    assert json.loads(done.stderr.splitlines()[0])["code"] == "limit_exceeded"


@rows(
    ("", '{"a.b[1].c":1,"z":2,"a.d":3}', '{"a":{"b":[null,{"c":1}],"d":3},"z":2}'),
    ("lists: separator", '{"a.0":1,"a.1":2,"sales.2024":3}', '{"a":[1,2],"sales":{"2024":3}}'),
    ("lists: keep, separator: __", '{"a__b[0]":1}', '{"a":{"b[0]":1}}'),
    ("", '{"a[01]":1,"b[-1]":2,"c[]":3}', '{"a[01]":1,"b[-1]":2,"c[]":3}'),
    ("", '{"[0]":1,"[1].a":2}', '[1,{"a":2}]'),
    ("source: /m", '{"m":{"a.b":1},"c.d":2} {"m":5} {}', '{"m":{"a":{"b":1}},"c.d":2}', '{"m":5}', "{}"),
    ("", '{"a":1,"a.b":2}', Letter("collision", "'a' and 'a.b'")),
    ("", '{"a[0]":1,"a.b":2}', Letter("collision")),
    ("", '{"a[9223372036854775807]":1}', Letter("limit_exceeded")),
    ("", json.dumps({"a." * 600: 1}), Letter("limit_exceeded", "limits.depth")),
)
def test_unflatten(row):
    check("unflatten", row)
