"""Avro's times, doubles and bytes in expressions and merges."""

import json
import math

import pytest

from support.avro import container, container_schema, decimal, field_types, from_container, logical, record


def evaluate(apply, schema, row, expression):
    (line,) = apply(container(schema, [row]), [{"set": {"field": "/", "from": expression}}]).lines
    return json.loads(line)


def merged(apply, kind, values, to="json", **options):
    rows = [{"k": 1, "v": value} for value in values]
    return apply(
        container(record("R", k="int", v=kind), rows), [{"merge": {"group_by": "k", **options}}], to=to
    )


def test_times_of_two_units_are_equal(apply):
    schema = record("R", a=logical("long", "timestamp-millis"), b=logical("long", "timestamp-micros"))
    assert evaluate(apply, schema, {"a": 1, "b": 1000}, "/a == /b") is True


def test_infinities_order_as_numbers_and_nan_does_not_order(apply):
    schema = record("R", up="double", down="float", nan="double")
    row = {"up": math.inf, "down": -math.inf, "nan": math.nan}
    expression = "arrayOf(/up > 1e999, /down < '-5', /down < /up, /nan > /up, /nan <= /nan, /nan < 1)"
    assert evaluate(apply, schema, row, expression) == [True, True, True, False, False, False]


@pytest.mark.parametrize(("reducer", "expected"), [("min", "-Infinity"), ("max", 2)])
def test_min_and_max_take_infinities_and_pass_over_nan(apply, reducer, expected):
    out = merged(apply, "double", [math.nan, 2, -math.inf, math.nan], reduce={"v": reducer})
    assert json.loads(out.data)["v"] == expected


@pytest.mark.parametrize(
    ("kind", "terms", "total"),
    [
        ("double", [0.30000000000000004, 12.3], 12.6),
        ("double", [1e16, 1, 1], 10000000000000002),
        ("double", [1.7e308, 1.7e308], math.inf),
        ("float", [0.1, 0.2], 0.3),
        ("float", [0.1], 0.1),
    ],
)
def test_a_sum_of_doubles_is_a_double_rounded_once(apply, kind, terms, total):
    out = merged(apply, kind, terms, to="avro", reduce={"v": "sum"}).data
    assert field_types(container_schema(out))["v"] == ["null", "double"]
    assert from_container(out) == [{"k": 1, "v": total}]


def test_a_cast_gives_its_avro_type(apply):
    types = {"p": "decimal(10,2)", "t": "datetime(3)", "bare": "datetime", "x": "double"}
    row = '{"p":1,"t":"2024-03-05T10:00:00Z","bare":"2024-03-05T10:00:00Z","x":0.07199999999999999}'
    out = apply(row, [{"cast": {"fields": types}}], to="avro").data
    assert field_types(container_schema(out)) == {
        "p": ["null", decimal(10, 2)],
        "t": ["null", logical("long", "timestamp-millis")],
        "bare": ["null", logical("long", "timestamp-micros")],
        "x": ["null", "double"],
    }


def test_parse_json_reads_bytes(apply):
    data = container(record("R", b="bytes"), [{"b": b'{"a":1}'}, {"b": b'"\xff"'}])
    out = apply(data, [{"parse_json": {"field": "b"}}], letters=True)
    assert (out.lines, out.codes) == (['{"b":{"a":1}}'], ["invalid_json"])


BYTES = record("R", text="bytes", binary="bytes"), {"text": " é-b".encode(), "binary": b"\xff-b"}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("arrayOf(length(/text), length(/binary))", [5, 3]),
        ("toUpperCase(trim(/text))", "É-B"),
        ("arrayOf(contains(/text, 'é'), endsWith(/binary, '-b'), isBlank(/binary))", [True, True, False]),
        ("arrayOf(/text =~ ' .-b', containsRegex(/binary, '.'))", [True, False]),
        ("substringAfter(/binary, '-')", "b"),
        ("arrayOf(concat(/binary, '!'), length(replace(/binary, '-', '')))", ["/y1iIQ==", 2]),
    ],
)
def test_functions_read_bytes(apply, expression, expected):
    assert evaluate(apply, *BYTES, expression) == expected


def test_bytes_that_are_no_text_have_no_letter_case(apply):
    stages = [{"set": {"field": "/x", "from": "toLowerCase(/binary)"}}]
    (letter,) = apply(container(BYTES[0], [BYTES[1]]), stages, letters=True).letters
    assert letter["code"] == "invalid_value"
    assert "toLowerCase()" in letter["message"]
