"""set's `fields` and rename's `names`."""

import json
import random

import pytest

from support.worker import flatmill


def apply(stages, lines):
    return flatmill("apply", *(word for stage in stages for word in ("-e", stage)), stdin="\n".join(lines))


@pytest.mark.parametrize(
    ("stage", "given", "expected"),
    [
        ("set: {fields: {b: /a + 1, a: /b * 2, c: /a}}", '{"a":1}', '{"a":4,"b":2,"c":4}'),
        ("set: {fields: {b: 1, old: /, b2: 2, a: 3}}", '{"a":0}', '{"a":3,"b":1,"old":{"a":0,"b":1},"b2":2}'),
        ('set: {fields: {"/l[*]/n": . + ../k}}', '{"l":[{"n":1,"k":2},{}]}', '{"l":[{"n":3,"k":2},{}]}'),
        ('set: {fields: {"/l[*]": "arrayOf(., 0)"}}', '{"l":[[1]]}', '{"l":[[[1],0]]}'),
        ('set: {fields: {/m/b: ../a, n: "coalesce(., 0)"}}', '{"m":{"a":1}}', '{"m":{"a":1,"b":1},"n":0}'),
        ("set: {fields: {/: /m, b: /a}}", '{"m":{"a":1}}', '{"a":1,"b":1}'),
        ("set: {fields: {a: 1, 'q\"': 2, z: 3}}", '{"k":0}', '{"k":0,"a":1,"q\\"":2,"z":3}'),
        ("set: {fields: {a: 1, /a/b: 2}}", "{}", "wrong_type"),
        ("set: {fields: {a: /m/b}}", '{"m.b":1}', "missing_field"),
        ("set: {fields: {/m/b: trim(.)}}", '{"m.b":1}', "missing_field"),
        ("rename: {names: toLowerCase(.)}", '{"A":{"B":1},"C":2}', '{"a":{"B":1},"c":2}'),
        (
            "rename: {names: toLowerCase(.), source: [/, //*]}",
            '{"A":[{"B":{"C":1}},2]}',
            '{"a":[{"b":{"c":1}},2]}',
        ),
        (
            'rename: {names: "concat(/p, .)", source: [m, n, o]}',
            '{"p":"x","m":{"a":1},"n":null}',
            '{"p":"x","m":{"xa":1},"n":null}',
        ),
        ("rename: {names: toLowerCase(.)}", '{"a":1,"A":2}', "collision"),
        ("rename: {names: /absent}", '{"a":1}', "wrong_type"),
        ("rename: {names: trim(.), source: a}", '{"a":[]}', "wrong_type"),
    ],
)
def test_result(stage, given, expected):
    # Several times, since names that recur are cached.
    done = apply([stage], [given] * 4)
    codes = [json.loads(line)["code"] for line in done.stderr.splitlines() if line.startswith("{")]
    assert done.stdout.splitlines() + codes == [expected] * 4


def test_a_failure_leaves_the_record_as_it_was():
    assert apply(["set: {fields: {a: 2, b: 3, /a/c: 4}, on_error: pass}"], ['{"a":1}']).stdout == '{"a":1}\n'


@pytest.mark.parametrize("width", [3, 20, 300])
def test_fields_equal_a_chain_of_sets(width):
    chance = random.Random(width)
    names = [f"f{number}" for number in range(width + 6)]
    shapes = [chance.sample(names, width) for _ in range(3)]
    lines = [json.dumps({name: chance.randrange(9) for name in chance.choice(shapes)}) for _ in range(60)]
    fields = {
        name: chance.choice([f"/{chance.choice(names)}"] * 6 + ["/"]) for name in chance.sample(names, 9)
    }
    at_once = apply([json.dumps({"set": {"fields": fields}}), "flatten"], lines)
    chain = [json.dumps({"set": {"field": name, "from": source}}) for name, source in fields.items()]
    assert len(at_once.stdout.splitlines()) == 60
    assert at_once.stdout == apply([*chain, "flatten"], lines).stdout


@pytest.mark.parametrize(
    ("stages", "mistake"),
    [
        (["set: {fields: {a: 1}, field: b}"], "not both"),
        (["set: {value: 1}"], "'field' is required"),
        (["set: {fields: {a: 1, /a: 2}}"], "repeated"),
        (["rename: {fields: {a: b}, names: trim(.)}"], "not both"),
        (["rename: {fields: {a: b}, source: m}"], "'source' goes with 'names'"),
        (["flatten", "set: {fields: {x: /a/b}}"], "can never match"),
        (["flatten", "set: {fields: {/a/b: trim(.)}}"], "can never match"),
        (["flatten", "set: {fields: {x: 1}}", "filter: {keep: /a/b == 1}"], "can never match"),
        (["flatten", "rename: {names: trim(.), source: /a/b}"], "can never match"),
        (["flatten", "set: {fields: {/a/b: 1, x: /a/b}}", "filter: {keep: /a/b == 1}"], None),
        (["flatten", "rename: {names: trim(.)}", "filter: {keep: /x == 1}"], None),
    ],
)
def test_check(stages, mistake):
    done = apply(stages, [])
    assert done.returncode == (2 if mistake else 0), done.stderr
    assert (mistake or "") in done.stderr


def test_avro_values_keep_their_types():
    def avro(stages, given, *flags):
        words = (word for stage in stages for word in ("-e", stage))
        done = flatmill("apply", *words, *flags, stdin=given, text=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    cast = 'cast: {fields: {P: "decimal(10,2)", /M/D: date}}'
    given = avro([cast], '{"P":1.5,"N":2,"M":{"D":"2024-03-05"}}\n' * 4, "--output-format", "avro")
    stages = ["set: {fields: {Q: /P, N: . * /Q}}", "rename: {names: toLowerCase(.), source: [/, /M]}"]
    written = avro(stages, given, "--input-format", "avro", "--output-format", "avro")
    assert written.count(b'"decimal"') == 3
    assert b'"date"' in written
    read = avro(["flatten"], written, "--input-format", "avro")
    assert read == b'{"p":1.50,"n":3.00,"m.d":"2024-03-05","q":1.50}\n' * 4
