from .table import Letter, check, check_refused, rows

LIST = '{"l":[1,2],"z":0}'
MAPS = '{"l":[{"a":1},{"z":2},null],"z":0}'


@rows(
    ("field: /l", LIST, '{"l":1,"z":0}', '{"l":2,"z":0}'),
    ("field: /l, name_target: /n", LIST, '{"l":1,"n":0,"z":0}', '{"l":2,"n":1,"z":0}'),
    ("field: /m, name_target: /n", '{"m":{"a\\"":1}}', '{"m":1,"n":"a\\""}'),
    ("field: /l, target: /i", '{"l":[1],"z":0}', '{"l":[1],"i":1,"z":0}'),
    ("field: /l, target: /z", '{"l":[1],"z":0}', '{"l":[1],"z":1}'),
    ("field: /l, target: /o/i, remove_pivot_field: true", '{"l":[1],"z":0}', '{"z":0,"o":{"i":1}}'),
    ("field: /l, target: /z/i", LIST, Letter("wrong_type", "/z")),
    ("field: /l, name_target: /l/n", '{"l":[{"a":1},{}]}', '{"l":{"a":1,"n":0}}', '{"l":{"n":1}}'),
    ("field: /l, copy_all_fields: false, name_target: /n", LIST, '{"l":1,"n":0}', '{"l":2,"n":1}'),
    ("field: /l, copy_all_fields: false, target: /", LIST, "1", "2"),
    ("field: /, name_target: /n, target: /v, copy_all_fields: false", '{"a":1}', '{"v":1,"n":"a"}'),
    ("field: /l, target: /", MAPS, Letter("collision", "'z'", MAPS)),
    ("field: /l, target: /, on_collision: override", MAPS, '{"z":0,"a":1}', '{"z":2}', '{"z":0}'),
    ("field: /l, target: /, on_collision: discard", MAPS, '{"z":0,"a":1}', '{"z":0}', '{"z":0}'),
    ("field: /l, target: /, on_error: pass", MAPS, MAPS),
    ("field: /l, target: /", LIST, Letter("wrong_type", "only a map")),
    ("field: /z", LIST, Letter("wrong_type", "a number")),
    ("field: /x", LIST, Letter("missing_field", "/x")),
    ("field: /x, missing: pass", LIST, LIST),
    ("field: /x, missing: discard", LIST),
    ("field: /l, name_target: /n", '{"l":[]} {"l":null}', '{"l":null,"n":null}', '{"l":null,"n":null}'),
    ("field: /l, empty: discard", '{"l":{}}'),
    ("field: /l, copy_all_fields: false", '{"l":[]}'),
    ("field: /l, empty: error", '{"l":[]}', Letter("invalid_value", "empty")),
)
def test_pivot(row):
    check("pivot", row)


@rows(("", "field"), ("field: /l, name_target: /l", "would overwrite"), ("field: /*", "one"))
def test_pivot_refuses(row):
    check_refused("pivot", row)
