"""Arithmetic and the functions of numbers, against Python's `decimal`, and their types in Avro output."""

import decimal
import json
import random
from decimal import Decimal
from fractions import Fraction

import pytest

from support import avro
from support.scale import scaled
from support.worker import flatmill, write_pipeline

EXACT = decimal.Context(prec=1000, rounding=decimal.ROUND_HALF_EVEN)


def stage(field, expression):
    return {"set": {"field": field, "from": expression}}


def compute(expression, *records):
    """The results as they are spelled, and the dead letters."""
    done = flatmill("apply", "-e", json.dumps(stage("/", expression)), stdin="\n".join(records or ["{}"]))
    assert done.returncode in (0, 3), done.stderr
    letters = [json.loads(line) for line in done.stderr.splitlines() if line.startswith("{")]
    return done.stdout.splitlines(), letters


def random_number(luck):
    length = luck.choice([1, 2, 3, 8, 14, 15, 16, 17, 18, 19, 20, 38, 39, 60])
    digits = luck.choice(
        [
            luck.randrange(10**length),
            luck.randrange(10**length),
            10**length - luck.randrange(3),
            2 ** luck.randrange(length * 3) * 5 ** luck.randrange(4),
            luck.randrange(10),
        ]
    )
    number = Decimal(f"{luck.choice('+-')}{digits}e-{luck.choice([0, 0, 1, 2, luck.randrange(length + 3)])}")
    return f"{number:f}" + (f"e{luck.randint(-25, 25)}" if luck.random() < 0.1 else "")


def plain(number):
    return f"{number if number else abs(number):f}"


def operand(text):
    return Decimal(plain(Decimal(text)))


def quotient(a, b):
    exact = Fraction(a) / Fraction(b)
    if 10**500 % exact.denominator == 0:
        return EXACT.divide(a, b).normalize(EXACT)
    return decimal.Context(prec=max(15, len(str(int(abs(exact)))))).divide(a, b)


def rounded(number, digits, rounding):
    return number.quantize(Decimal(1).scaleb(-digits), rounding, EXACT)


EXPECTED = {
    "/a + /b": EXACT.add,
    "/a - /b": EXACT.subtract,
    "/a * /b": EXACT.multiply,
    "/a % /b": EXACT.remainder,
    "/a / /b": quotient,
    "round(/a)": lambda a, _: rounded(a, 0, decimal.ROUND_HALF_UP),
    "round(/a, 2)": lambda a, _: rounded(a, 2, decimal.ROUND_HALF_UP),
    "round(/a, -2)": lambda a, _: rounded(a, -2, decimal.ROUND_HALF_UP),
    "floor(/a)": lambda a, _: rounded(a, 0, decimal.ROUND_FLOOR),
    "ceil(/a)": lambda a, _: rounded(a, 0, decimal.ROUND_CEILING),
    "abs(/a)": lambda a, _: EXACT.abs(a),
    "sum(/*)": EXACT.add,
    "avg(/*)": lambda a, b: quotient(EXACT.add(a, b), Decimal(2)),
}


@pytest.mark.parametrize("expression", EXPECTED)
def test_agrees_with_decimal(expression):
    luck = random.Random(expression)
    pairs = [(random_number(luck), random_number(luck)) for _ in range(scaled(3000, 200_000))]
    pairs = [(a, b) for a, b in pairs if Decimal(b)]
    results, letters = compute(expression, *(f'{{"a":{a},"b":{b}}}' for a, b in pairs))
    assert not letters
    for (a, b), result in zip(pairs, results, strict=True):
        assert result == plain(EXPECTED[expression](operand(a), operand(b))), (a, b)


RECORD = '{"n":3,"none":null,"text":"x","list":[2,null,0.50],"empty":[],"names":["b","a"],"m":{"n":1}}'


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("1 + 2 * 3 - 4 % 3", "6"),
        ("(1 + 2) * 3", "9"),
        ("10 - 3 - -2", "9"),
        ("100 / 10 / 5", "2"),
        ("/n * 2 > 2 + /n and /n - 1 in {1 + 1}", "true"),
        ("/list[*][. * 2 == 1]", "0.50"),
        ("/none * 2 + 1", "null"),
        ("/missing / 0", "null"),
        ("/'n+1'", "null"),
        ("/text-1", "null"),
        ("/n-th", "null"),
        ("divide(-7, '2')", "-3"),
        ("divide(7.0, 2)", "3.5"),
        ("add(' +007 ', '.5')", "7.5"),
        ("toNumber('-5.')", "-5.0"),
        ("toNumber('1.50e1')", "15.0"),
        ("round(/n, /none)", "null"),
        ("sum(/list)", "2.50"),
        ("avg(/list[*])", "1.25"),
        ("min(/list)", "0.50"),
        ("max(/names)", '"b"'),
        ("arrayOf(sum(/empty), avg(/missing), max(/none))", "[null,null,null]"),
        ("0e999999999999999999999 + 1", "1"),
        pytest.param("1e9999 + 1", "1" + "0" * 9998 + "1", id="the longest whole number"),
        pytest.param("1e-5000 * 1e-5000", "0." + "0" * 9999 + "1", id="the longest fraction"),
        pytest.param("1" + " + 1" * 20_000, "20001", id="a long chain"),
    ],
)
def test_value(expression, result):
    assert compute(expression, RECORD) == ([result], [])


@pytest.mark.parametrize(
    ("expression", "code", "words"),
    [
        ("/n + /text", "wrong_type", "'+' needs a number, but found a string in /text"),
        ("/list[*] * 2", "invalid_value", "selects 3 values"),
        ("/n % 0.0", "invalid_value", "/n % 0.0 divides by zero"),
        ("divide(1, '-0')", "invalid_value", "divides by zero"),
        ("toNumber(/text)", "invalid_value", "toNumber() found text that is not a number in /text"),
        ("toNumber('.')", "invalid_value", "not a number"),
        ("toNumber('')", "invalid_value", "not a number"),
        ("add(true, 1)", "wrong_type", "add() needs a number"),
        ("round(/text)", "wrong_type", "round() needs a number"),
        ("sum(/names)", "wrong_type", "sum() needs numbers, but found a string in /names"),
        ("min(/['n', 'text'])", "wrong_type", "both numbers and texts"),
        ("/n+1", "missing_field", "write /n + 1 to compute, or /'n+1' for"),
        ("/m/n-0.5 > 0", "missing_field", "write /m/n - 0.5 to compute, or /m/'n-0.5' for"),
        ("/n+/m/n", "missing_field", "write /n + /m/n to compute"),
        ("9e9999 + 1e9999", "limit_exceeded", "more than 10000 digits"),
        ("1e999999999999 * /n", "limit_exceeded", "more than 10000 digits"),
        ("1e-5000 * 1e-5001", "limit_exceeded", "more than 10000 digits"),
        ("1e-9990 / 3", "limit_exceeded", "more than 10000 digits"),
        ("round(1, /n * 1e12)", "limit_exceeded", "more than 10000 digits"),
        ("sum(arrayOf(1e9999, 0.1))", "limit_exceeded", "more than 10000 digits"),
    ],
)
def test_dead_letter(expression, code, words):
    results, [letter] = compute(expression, RECORD)
    assert (results, letter["code"]) == ([], code)
    assert words in letter["message"]


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("/a +1", "position 4 of `/a +1`: an operator has white space on both sides"),
        ("(/a)* 2", "white space on both sides"),
        ("1+2", "white space on both sides"),
        ("/a + ", "expected a path"),
        ("round(/a, 1.5)", "position 11 of `round(/a, 1.5)`: round(): the digits are a whole number"),
        ("round(/a, 10001)", "from -10000 to 10000"),
    ],
)
def test_refused(expression, words):
    done = flatmill("apply", "-e", json.dumps(stage("/", expression)))
    assert done.returncode == 2
    assert words in done.stderr


ORDER = avro.record(
    "Order",
    qty=["null", "int"],
    price=["null", avro.decimal(10, 2)],
    wide=["null", avro.decimal(50, 1)],
    rate=["null", "double"],
    prices=avro.array(avro.decimal(10, 2)),
    at=["null", avro.logical("long", "timestamp-micros")],
)
ORDERS = [
    {"qty": None, "price": None, "wide": None, "rate": None, "prices": [], "at": None},
    {
        "qty": 2,
        "price": Decimal("4.00"),
        "wide": Decimal("1.0"),
        "rate": 2.0,
        "prices": [Decimal(1)],
        "at": 0,
    },
    {
        "qty": 3,
        "price": Decimal("9.55"),
        "wide": Decimal("0.5"),
        "rate": 0.1234567890123457,
        "prices": [Decimal("0.25"), Decimal("1.50")],
        "at": 1_500_999,
    },
]


def to_avro(tmp_path, expression, orders):
    """The branches of the result's field, and its values."""
    pipeline = {"input": {"format": "avro"}, "stages": [stage("r", expression)], "output": {"format": "avro"}}
    file = write_pipeline(tmp_path / "pipeline.yaml", pipeline)
    done = flatmill("apply", file, stdin=avro.container(ORDER, orders), text=False)
    assert done.returncode == 0, done.stderr
    branches = avro.container_schema(done.stdout)["fields"][-1]["type"]
    return branches, [order["r"] for order in avro.from_container(done.stdout)]


@pytest.mark.parametrize(
    ("expression", "kind", "last"),
    [
        ("/qty * /price", avro.decimal(38, 2), Decimal("28.65")),
        ("/price * 1.25 + 1", avro.decimal(38, 4), Decimal("12.9375")),
        ("/wide - /price", avro.decimal(76, 2), Decimal("-9.05")),
        ("round(/price, 1)", avro.decimal(38, 1), Decimal("9.6")),
        ("floor(/price)", avro.decimal(38, 0), 9),
        ("abs(/price)", avro.decimal(38, 2), Decimal("9.55")),
        ("sum(/prices)", avro.decimal(38, 2), Decimal("1.75")),
        ("max(/prices)", avro.decimal(10, 2), Decimal("1.50")),
        ("avg(/prices)", "double", 0.875),
        ("/qty / 2", "double", 1.5),
        ("/qty * 1.5", "double", 4.5),
        ("/rate * /rate * /price", "double", float(Fraction("0.1234567890123457") ** 2 * Fraction("9.55"))),
        ("round(/rate, 2)", "double", 0.12),
        ("divide(/rate * 0, 4)", "double", 0),
        ("/qty * 2147483647", "long", 3 * 2147483647),
        ("divide(/qty, 2)", "long", 1),
        ("round(/qty, 2)", "long", 3),
        ("toNumber(/at)", "long", 1500),
    ],
)
def test_avro_type_is_the_same_whatever_the_values(tmp_path, expression, kind, last):
    branches, values = to_avro(tmp_path, expression, ORDERS)
    assert (branches, values[0], values[-1]) == (["null", kind], None, last)
    for order in ORDERS:
        assert to_avro(tmp_path, expression, [order])[0] == branches, order


@pytest.mark.parametrize(
    ("expression", "kind", "value"),
    [
        ("/qty * 9223372036854775807", avro.decimal(38, 0), 2 * (2**63 - 1)),
        ("/price * 1e40", avro.decimal(76, 2), 4 * 10**40),
    ],
)
def test_a_result_that_outgrows_its_type_stays_a_number(tmp_path, expression, kind, value):
    assert to_avro(tmp_path, expression, ORDERS[1:2]) == (["null", kind], [value])
