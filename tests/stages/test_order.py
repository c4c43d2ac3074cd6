import json

from .table import Letter, check, check_refused, rows

RECORD = '{"a":1,"b":{"c":[2,3]},"n":null}'
WIDE = {f"k{n}": n for n in range(60)}


@rows(
    ("fields: [n, b, a]", RECORD, '{"n":null,"b":{"c":[2,3]},"a":1}'),
    ("fields: [n, a], extra: discard, output_type: list", RECORD, "[null,1]"),
    ("fields: ['/b/c[1]'], extra: discard", RECORD, '{"b.c[1]":3}'),
    ("fields: n, extra: keep", RECORD, '{"n":null,"a":1,"b":{"c":[2,3]}}'),
    ("fields: [a, n, '/b/c[0]']", RECORD, Letter("extra_field", "/b/c[1]")),
    ("fields: a, discard_fields: [/b/c, n, b]", RECORD, '{"a":1}'),
    ("fields: [x, y], extra: discard", RECORD, Letter("missing_field", "/y")),
    ("fields: b.c, extra: discard", RECORD, Letter("missing_field", "/b/c")),
    ("fields: x, missing: default", "{}", '{"x":null}'),
    ("fields: x, missing: default, default_value: '7', default_type: long", "{}", '{"x":7}'),
    ("fields: [{name: 'q\"', from: 'concat(/a, /a)'}]", '{"a":1}', '{"q\\"":"11"}'),
    ("fields: [{name: x, from: '/b/c[*]'}], extra: discard", RECORD, Letter("invalid_value")),
    ("fields: [{name: n, from: /a}], extra: keep", RECORD, Letter("collision", "'n'")),
    (
        f"fields: {list(reversed(WIDE))}",
        json.dumps(WIDE),
        json.dumps(dict(reversed(WIDE.items())), separators=(",", ":")),
    ),
)
def test_order(row):
    check("order", row)


@rows(
    ("fields: []", "empty"),
    ("fields: [a.b, /a/b]", "give the name 'a.b'"),
    ("fields: /", "has no name"),
    ("fields: /a/b, extra: keep", "top-level"),
    ("fields: /a/b, discard_fields: a", "discard_fields removes"),
    ("fields: a, missing: default, default_value: x, default_type: long", "does not fit"),
)
def test_order_refuses(row):
    check_refused("order", row)
