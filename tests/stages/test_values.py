"""How values compare, convert and add up, whatever their spelling."""

import json
import random
from datetime import UTC, datetime, timedelta
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, Decimal

import pytest

from support.worker import flatmill

from .table import Letter, check, check_refused, rows


def run(records, *stages):
    text = records if isinstance(records, str) else "\n".join(map(json.dumps, records))
    done = flatmill("apply", *(word for stage in stages for word in ("-e", stage)), stdin=text)
    assert done.returncode == 0, done.stderr
    return [json.loads(line, parse_float=Decimal) for line in done.stdout.splitlines()]


def evaluate(expression, record, types):
    (result,) = run([record], f"cast: {{fields: {{{types}}}}}", f'set: {{field: /, from: "{expression}"}}')
    return result


TIMES = {
    "t": "2024-03-05T10:00:00Z",
    "fine": "2024-03-05T10:00:00.000000Z",
    "local": "2024-03-05T10:00:00",
    "day": "2024-03-05",
    "clock": "10:00:00",
    "text": "2024-03-05T10:00:00Z",
    "amount": "250",
}
TYPES = "t: datetime, fine: datetime, local: datetime, day: date, clock: time"


@pytest.mark.parametrize(
    "expression",
    [
        "/t == /fine and /t <= /fine and not /t > /fine and /t == /local",
        "/t > '2024-03-05T11:00:00+02:00' and /t == '20240305T120000+0200'",
        "/t in {'x', '2024-03-05 10:00 UTC'} and contains(arrayOf(/day, /fine), /t)",
        "/t == 1709632800000 and /t < 1709632800000.0000001 and /t < 1e999 and /t > -1e999",
        "/t < '2024-03-05T10:00:00.0000000001Z' and /t > '2024-03-05T09:59:59.9999999999Z'",
        "/day == '2024-03-05T01:00:00+01:00' and /day < /t and /day == 1709596800000",
        "/clock == '10:00' and not (/clock < /t or /clock >= /t or /clock > 0 or /clock < '2024-03-05')",
        "arrayOf(/t, arrayOf(/day)) == arrayOf(/fine, arrayOf(1709596800000))",
        "/t == /text and /text != '2024-03-05T10:00:00+00:00' and /t > '2024' and /t < 'soon'",
    ],
)
def test_times_compare_as_instants(expression):
    assert evaluate(expression, TIMES, TYPES) is True


def test_numeric_text_orders_beside_a_number():
    holds = "/amount > 100 and 1e3 > /amount and /amount >= 250 and /amount != 250 and /amount < '3'"
    assert evaluate(f"{holds} and not ('007' > 1 or '007' < 9 or ' 5' > 1)", TIMES, TYPES) is True


@pytest.mark.parametrize("operator", ["==", "<", "<=", ">", ">="])
def test_long_lists_compare_as_their_items_do(operator):
    """Past a few values an index takes the place of trying each pair."""
    rng = random.Random(7)

    def item():
        n = rng.randrange(40)
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=n)
        text = rng.choice([moment.isoformat(), moment.isoformat(timespec="microseconds")])
        clock = f"00:00:{n:02}"
        plain = [n * 1000, str(n * 1000), text, clock, f"x{n}", None, [text]]
        return rng.choice([{"t": text}, {"c": clock}, {"v": [{"t": text}]}, {"v": rng.choice(plain)}])

    records = [{"a": [item()], "b": [item() for _ in range(10)]} for _ in range(400)]
    pairs = " or ".join(f"/a[0]/* {operator} /b[{i}]/*" for i in range(10))
    results = run(
        records,
        "cast: {fields: {//t: datetime, //c: time}}",
        f'set: {{field: /, from: "arrayOf({pairs}, count(/a[*][./* {operator} /b[*]/*]) == 1)"}}',
    )
    assert {tuple(result) for result in results} == {(True, True), (False, False)}


def test_a_merge_orders_times_as_instants():
    later, earlier = "2024-03-05T10:00:00.100100Z", "2024-03-05T10:00:00.100Z"
    records = [{"k": 1, "t": later}, {"k": 1, "t": earlier}]
    cast = "cast: {fields: {t: datetime}}"
    assert run(records, cast, "merge: {group_by: /k, strategy: last, order_by: /t}") == records[:1]
    assert run(records, cast, "merge: {group_by: /k, reduce: {/t: max}}") == records[:1]
    assert run(records, cast, "merge: {group_by: /k, reduce: {/t: min}}") == records[1:]
    assert run(records, cast, "merge: {group_by: /k, order_by: /t, reduce: {/t: collect}}") == [
        {"k": 1, "t": [earlier, later]}
    ]


@pytest.mark.parametrize("count", [2, 40])
def test_a_union_holds_an_instant_once_and_a_key_keeps_its_spelling(count):
    coarse, fine = (
        [f"2024-03-05T10:00:{n:02}.{zeros}Z" for n in range(count)] for zeros in ("000", "000000")
    )
    records = [{"k": 1, "l": coarse}, {"k": 1, "l": fine}]
    cast = "cast: {fields: {'/l[*]': datetime}}"
    assert run(records, cast, "merge: {group_by: /k, arrays: union}") == records[:1]
    assert run(records, cast, "merge: {group_by: '/l[0]'}") == records


@pytest.mark.parametrize(
    ("expression", "expected"),
    [("toLowerCase('ΟΔΟΣ')", "οδος"), ("toUpperCase('ﬁn ß')", "FIN SS"), ("toLowerCase('İ')", "i\u0307")],
)
def test_letter_case_outside_ascii(expression, expected):
    assert evaluate(expression, {}, TYPES) == expected


@pytest.mark.parametrize(
    ("to", "value", "expected"),
    [
        ('"decimal(10,2)"', '"21.5"', "21.50"),
        ('"DECIMAL(3, 3)"', "0", "0.000"),
        ('"decimal(4,0)"', "1.200e3", "1200"),
        ('{type: "decimal(4,1)", round: true}', "-0.04", "0.0"),
        ('{type: "decimal(4,1)", round: true}', "1e-999999999999", "0.0"),
        ("{type: long, round: true}", "2.5", "2"),
        ("{type: long, round: down}", "-2.9", "-2"),
        ("{type: double, round: true}", "9007199254740993", "9007199254740992"),
        ("{type: float, round: true}", "16777219", "16777220"),
        ("{type: float, round: down}", "-16777219", "-16777218"),
        ("{type: date, epoch_unit: d}", "19723", '"2024-01-01"'),
        ("{type: datetime, epoch_unit: d}", "-0.25", '"1969-12-31T18:00:00.000Z"'),
        ("{type: date, round: down}", '"1969-12-31T23:00:00Z"', '"1969-12-31"'),
        ("{type: long, epoch_unit: d}", '"2024-01-01"', "19723"),
        ("{type: long, epoch_unit: ms}", '"00:00:01.5"', "1500"),
        ("{type: long, epoch_unit: s, round: down}", '"1969-12-31T23:59:59.5Z"', "-1"),
        ("datetime", '"0001-01-01T00:00:00.0000000Z"', '"0001-01-01T00:00:00.000000Z"'),
        (
            "{type: datetime(6), round: down}",
            '"9999-12-31T23:59:59.9999999Z"',
            '"9999-12-31T23:59:59.999999Z"',
        ),
        ("{type: datetime(3), round: true}", '"2024-03-05T10:15:00.0025Z"', '"2024-03-05T10:15:00.002Z"'),
        ("{type: time(3), round: true}", '"10:15:00.00250000001"', '"10:15:00.003"'),
        ("{type: datetime(9), round: true, epoch_unit: ns}", "-0.6", '"1969-12-31T23:59:59.999999999Z"'),
        ("datetime(9)", '"2024-03-05"', '"2024-03-05T00:00:00.000000000"'),
        ("datetime(3)", '"2024-03-05 10:15:00,120000000000 UTC"', '"2024-03-05T10:15:00.120Z"'),
        ("datetime", '"2024-03-05 11:15:00 +0100"', '"2024-03-05T10:15:00.000Z"'),
        ("datetime", '"20240305T101500Z"', '"2024-03-05T10:15:00.000Z"'),
        ("date", '"20240305"', '"2024-03-05"'),
        ("time(6)", '"T101500"', '"10:15:00.000000"'),
    ],
)
def test_cast_gives(to, value, expected):
    check("cast", (f"fields: {{v: {to}}}", f'{{"v":{value}}}', f'{{"v":{expected}}}'))


@pytest.mark.parametrize(("option", "mode"), [("true", ROUND_HALF_EVEN), ("down", ROUND_DOWN)])
def test_decimals_round_as_pythons_do(option, mode):
    rng = random.Random(3)
    numbers = [Decimal(rng.randrange(-2000, 2000)).scaleb(rng.randrange(-6, 2)) for _ in range(500)]
    results = run(
        "\n".join(f'{{"v":{n}}}' for n in numbers),
        f'cast: {{fields: {{v: "decimal(9,2)"}}, round: {option}}}',
    )
    assert [str(r["v"]) for r in results] == [str(n.quantize(Decimal("0.01"), mode) + 0) for n in numbers]


def test_a_fields_own_options_win():
    options = "fields: {a: date, b: {type: date, epoch_unit: d}, c: {type: long, round: false}}"
    check(
        "cast",
        (
            f"{options}, epoch_unit: s, round: down",
            '{"a":86401,"b":2} {"c":1.5}',
            '{"a":"1970-01-02","b":"1970-01-03"}',
            Letter("invalid_value", "/c"),
        ),
    )


@pytest.mark.parametrize(
    ("to", "value", "cause"),
    [
        ("datetime", '"05/03/2024"', "ISO 8601"),
        ("date", '"2024-0305"', "ISO 8601"),
        ("time", '"2024-03-05"', "time of day in ISO 8601"),
        ("datetime", '"9999-12-31T23:59:59.9999999Z"', "too many digits; see cast's 'round'"),
        ("datetime(9)", '"9999-12-31"', "datetime(9): it is out of range"),
        ("date", '"2024-03-05T10:00:00Z"', "'round: down'"),
        ("long", '"2024-03-05"', "epoch_unit"),
        ("double", '"NaN"', "NaN and the infinities"),
        ('"decimal(4,1)"', "0.25", "decimal(4,1): it has too many digits"),
        ('{type: "decimal(4,1)", round: true}', "999.95", "out of range"),
        ("{type: double, round: down}", "1e400", "out of range"),
    ],
)
def test_a_refused_cast_names_the_cause(to, value, cause):
    check("cast", (f"fields: {{v: {to}}}", f'{{"v":{value}}}', Letter("invalid_value", cause)))


@rows(
    ("fields: {qty: intger}", "'qty' cannot be cast to 'intger'; did you mean 'integer'?"),
    ("fields: {qty: [long]}", "'qty' needs one type"),
    ("fields: {p: decimal(10,2)}", "write it in quotes"),
    ("fields: {p: 'decimal(2,3)'}", "a scale from 0 to the precision"),
    ("fields: {t: time(9)}", "a time has 3 or 6 digits"),
    ("fields: {t: long(3)}", "only decimal, time and datetime"),
    ("fields: {t: {round: true}}", "'type' is required"),
    ("fields: {t: {type: long, round: up}}", "'round' cannot be 'up'"),
)
def test_a_wrong_cast_is_a_mistake(row):
    check_refused("cast", row)


def test_check_places_a_casts_mistakes_and_warning(tmp_path):
    file = tmp_path / "p.yaml"
    fields = "        a: decimal\n        b: {type: datetime(4)}\n"
    file.write_text(f"stages:\n  - cast:\n      fields:\n{fields}output: {{format: avro}}\n")
    lines = flatmill("check", file).stderr.splitlines()
    assert any("p.yaml:4:12: warning" in line and "big-decimal" in line for line in lines)
    assert any("p.yaml:5:19: " in line and "3, 6 or 9" in line for line in lines)


@pytest.mark.parametrize("output", ["{}", "{format: csv}", "{format: avro, schema: s.avsc}"])
def test_a_bare_decimal_draws_no_warning_unless_a_schema_is_derived(tmp_path, output):
    (tmp_path / "s.avsc").write_text('{"type": "record", "name": "R", "fields": []}')
    file = tmp_path / "p.yaml"
    file.write_text(f"stages: [cast: {{fields: {{a: decimal}}}}]\noutput: {output}\n")
    done = flatmill("check", file)
    assert done.returncode == 0, done.stderr
    assert "big-decimal" not in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a":NaN}', "no NaN or Infinity"),
        ('{"a":nan}', "no NaN or Infinity"),
        ("[-Infinity]", "no NaN or Infinity"),
        ('{"a":1 /* one */}', "no comments"),
        ("// about", "no comments"),
        ('{"a":1, }', "no trailing comma"),
        ("[1,]", "no trailing comma"),
        ("{'a':1}", "text goes in double quotes"),
        ('{"a":2024-03-05}', "a date or time goes in double quotes"),
    ],
)
def test_bad_json_names_the_cause(text, cause):
    check("filter", ("keep: 'true'", text, Letter("invalid_json", cause)))


def test_a_dump_may_have_the_registrys_five_bytes():
    dump = '\0\0\0\0\x07{"a":1}\n\0\0\0\0\n{"a":2}\n\0\n{}\n{"a":3}'
    check("filter", ("keep: 'true'", dump, '{"a":1}', '{"a":2}', "{}", '{"a":3}', Letter("invalid_json")))
