"""An expression that runs for many values of one record. The caps on time and memory are checks too."""

import json

import pytest

from .cases import line

COUNT = 20_000


def set_each(expression):
    return "set: " + json.dumps({"fields": {"/l[*]/v": expression}})


def items(values):
    return [{"v": value} for value in values]


def test_what_does_not_depend_on_the_match_is_computed_once(apply):
    done = apply(line({"l": items([1] * COUNT)}), [set_each(". / sum(/l[*]/v)")])
    assert json.loads(done.output) == {"l": items([1 / COUNT] * COUNT)}


def test_what_depends_on_an_ancestor_is_computed_once_for_each(apply):
    stage = 'set: {fields: {"/g[*][*]/v": ". + sum(../../[*]/v)", total: "sum(/g[*][*]/v)"}}'
    done = apply(line({"g": [items([1] * COUNT), items([2, 3])]}), [stage])
    groups = [items([COUNT + 1] * COUNT), items([7, 8])]
    assert json.loads(done.output) == {"g": groups, "total": (COUNT + 1) * COUNT + 15}


def test_new_names_share_what_depends_on_their_map(apply):
    record = {"a": {f"k{i}_": 1 for i in range(COUNT)}, "b": {"x": 5}}
    done = apply(line(record), ['rename: {source: /*, names: "concat(., sum(../*))"}'])
    assert json.loads(done.output) == {"a": {f"{name}{COUNT}": 1 for name in record["a"]}, "b": {"x5": 5}}


def test_the_pairs_of_a_list_share_what_depends_on_the_list(apply):
    stage = 'to_map: {field: /l, key: "./v", value: "sum(../[*]/v)"}'
    done = apply(line({"l": items(range(COUNT))}), [stage])
    assert json.loads(done.output) == {"l": dict.fromkeys(map(str, range(COUNT)), sum(range(COUNT)))}


@pytest.mark.parametrize(
    "stage",
    [
        set_each("padLeft(., ../../../n)"),
        set_each("padLeft('x', /n)"),
        set_each("arrayOf(arrayOf(padLeft('x', /n)))"),
        set_each("padLeft(., /n) == 'x'"),
        set_each("/l"),
        'set: {fields: {"/huge[*]": ". + 1"}}',
        'rename: {source: "/l[*]", names: "padLeft(., /n)"}',
    ],
)
def test_the_size_limit_holds_for_all_matches_together(apply, stage):
    huge = b'{"huge":[' + b",".join([b"1e9999"] * 40_000) + b"],"
    record = huge + line({"n": 900_000, "l": items(["x"] * COUNT)})[1:]
    done = apply(record + b'{"ok":1}\n', [stage], message_size="1MiB", memory_mib=128)
    assert done.output == b'{"ok":1}\n'
    assert len(done.letters) == 1
    assert "limit_exceeded" in json.dumps(done.letters[0])
    assert "computed for one record" in json.dumps(done.letters[0])


def test_a_record_near_the_limit_can_be_rewritten(apply):
    texts = ["x" * 1000] * 1000
    done = apply(line({"l": items(texts)}), [set_each("trim(toUpperCase(trim(.)))")], message_size="1MiB")
    assert json.loads(done.output) == {"l": items(text.upper() for text in texts)}


def test_one_long_fraction_does_not_slow_a_sum(apply):
    record = b'{"l":[1e-9990' + b",1" * 900_000 + b"]}\n"
    done = apply(record, ["set: {field: /, from: sum(/l)}"], seconds=2)
    assert done.output == b"900000." + b"0" * 9989 + b"1\n"
