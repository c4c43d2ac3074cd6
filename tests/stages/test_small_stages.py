import pytest

from .table import Letter, check, check_refused, rows


@rows(
    ("keep: /a > 1", '{"a":1} {"a":2} {"a":"3"} {"a":"x"}', '{"a":2}', '{"a":"3"}'),
    ("drop: /a", '{"a":true} {"a":1}', '{"a":1}'),
)
def test_filter(row):
    check("filter", row)


@rows(
    ("field: /a, value: 1.10", '{"a":0,"z":0}', '{"a":1.10,"z":0}'),
    ("field: /a/b, value: {x: [no]}", '{"a":null}', '{"a":{"b":{"x":["no"]}}}'),
    ("field: /a, value: null", "{}", '{"a":null}'),
    ("field: /, from: /a", '{"a":{"b":1}} {}', '{"b":1}', "null"),
    ("field: '/l[-1]', from: length(/l)", '{"l":[0,0]}', '{"l":[0,2]}'),
    ("field: /a/b, value: 1", '{"a":1}', Letter("wrong_type", "/a")),
    ("field: /x, from: /*", '{"a":1,"b":2}', Letter("invalid_value")),
)
def test_set(row):
    check("set", row)


@rows(
    ("fields: {a: b, b: a}", '{"a":1,"b":2}', '{"b":1,"a":2}'),
    ("fields: {a: 'q\"', x: y}", '{"a":1,"z":0}', '{"q\\"":1,"z":0}'),
    ("fields: {/o/a: a}", '{"o":{"a":1},"z":0}', '{"o":{},"z":0,"a":1}'),
    ("fields: {a: /a/b}", '{"a":1}', '{"a":{"b":1}}'),
    ("fields: {o: p, /o/a: /o/b}", '{"o":{"a":1,"c":2}}', '{"p":{"c":2},"o":{"b":1}}'),
    ("fields: {a: b}", '{"a":1,"b":null}', Letter("collision", "/b is taken")),
    ("fields: {a: /z/a}", '{"a":1,"z":0}', Letter("wrong_type")),
)
def test_rename(row):
    check("rename", row)


@rows(
    ("fields: ['/l[0]', '/l[1]', x]", '{"l":[0,1,2]}', '{"l":[2]}'),
    ("fields: //a", '{"a":{"a":1},"l":[{"a":2,"b":3}]}', '{"l":[{"b":3}]}'),
    ("fields: '/l[*][./n > 1]'", '{"l":[{"n":1},{"n":2}]}', '{"l":[{"n":1}]}'),
)
def test_remove(row):
    check("remove", row)


@pytest.mark.parametrize(
    ("to", "value", "expected"),
    [
        ("string", "1.10", '"1.10"'),
        ("string", "false", '"false"'),
        ("string", "[]", None),
        ("boolean", '" TRUE "', "true"),
        ("boolean", "0", "false"),
        ("boolean", "2", None),
        ("short", "-32768", "-32768"),
        ("short", "32768", None),
        ("integer", '"+007"', "7"),
        ("integer", "1.0e2", "100"),
        ("integer", "1.5", None),
        ("integer", '""', None),
        ("long", "9223372036854775807", "9223372036854775807"),
        ("long", "9223372036854775808", None),
        ("long", "null", "null"),
        ("float", "19.99", "19.99"),
        ("float", "16777217", None),
        ("double", '".5"', "0.5"),
        ("double", "1e400", None),
        ("double", "0.07199999999999999", "0.072"),
        ("double", "0.10000000000000001", "0.1"),
        ("double", "0.10000000000000002", "0.10000000000000002"),
        ("double", "0.100000000000000006", None),
        ("double", "9007199254740993", None),
        ("float", "0.100000001", "0.1"),
        ("float", "0.100000002", None),
        ("time", '"24:00:00"', '"24:00:00.000"'),
        ("time", '"24:00:00.001"', None),
        ("decimal", '"19.90"', "19.90"),
        ("decimal", "1.5e-3", "0.0015"),
        ("decimal", '"."', None),
        ("date", '"2024-02-29"', '"2024-02-29"'),
        ("date", '"2023-02-29"', None),
        ("date", '"2024-02-29T01:00:00Z"', None),
        ("time", '"22:13:20"', '"22:13:20.000"'),
        ("datetime", '"2023-11-15T00:13:20.1234+02:00"', '"2023-11-14T22:13:20.123400Z"'),
        ("datetime", '"2023-11-14T22:13:20"', '"2023-11-14T22:13:20.000"'),
        ("datetime", "1700000000", None),
    ],
)
def test_cast(to, value, expected):
    outcome = f'{{"v":{expected}}}' if expected else Letter("invalid_value", f"the type {to}")
    check("cast", (f"fields: {{v: {to}, absent: {to}}}", f'{{"v":{value}}}', outcome))


@rows(
    ("fields: {v: datetime}, epoch_unit: s", '{"v":1700000000.5}', '{"v":"2023-11-14T22:13:20.500Z"}'),
    ("fields: {v: datetime}, epoch_unit: ns", '{"v":"-1"}', '{"v":"1969-12-31T23:59:59.999999999Z"}'),
    ("fields: {v: time}, epoch_unit: ms", '{"v":86400000}', '{"v":"24:00:00.000"}'),
    ("fields: {v: time}, epoch_unit: ms", '{"v":86400001}', Letter("invalid_value")),
    ("fields: {'/l[*]': long}", '{"l":["1","x"]}', Letter("invalid_value", "/l[1]")),
)
def test_cast_counts_and_lists(row):
    check("cast", row)


@rows(
    ("field: /a", '{"a":"[1.10]"} {"a":1} {}', '{"a":[1.10]}', '{"a":1}', "{}"),
    ("field: /*", '{"a":"1","b":"null"}', '{"a":1,"b":null}'),
    ("field: /a", '{"a":"1 2"} {"a":""}', Letter("invalid_json", "/a"), Letter("invalid_json")),
    ("field: /a", '{"a":"' + "[" * 512 + "]" * 512 + '"}', Letter("limit_exceeded")),
)
def test_parse_json(row):
    check("parse_json", row)


TWICE = '{"t":[{"key":"a","value":1},{"key":2},{"key":"a","value":3}]}'


@rows(
    ("field: /t", TWICE, Letter("collision", "/t[0] and /t[2]")),
    ("field: /t, on_collision: override", TWICE, '{"t":{"a":3,"2":null}}'),
    ("field: /t, on_collision: discard", TWICE, '{"t":{"a":1,"2":null}}'),
    ("field: /t, key: './0', value: './1'", '{"t":[["a",1]]}', '{"t":{"a":1}}'),
    ("field: /t", '{"t":[]} {"t":null} {}', '{"t":{}}', '{"t":null}', "{}"),
    ("field: /t", '{"t":[{}]} {"t":[{"key":[]}]}', Letter("missing_field", "/t[0]"), Letter("wrong_type")),
    ("field: /t", '{"t":{}}', Letter("wrong_type", "list of pairs")),
)
def test_to_map(row):
    check("to_map", row)


@rows(
    ("filter", "", "needs a condition"),
    ("filter", "keep: /a, drop: /b", "not both"),
    ("set", "field: /a", "needs 'value'"),
    ("set", "field: /a, value: 1, from: /b", "not both"),
    ("rename", "fields: {/: a}", "has no name"),
    ("remove", "", "fields"),
    ("cast", "fields: {a: intger}", "integer"),
    ("unflatten", "separator: ''", "may not be empty"),
)
def test_refused(row):
    check_refused(row[0], row[1:])
