"""Derived schemas give a database sink one type for each column, and say what it means."""

import json
from datetime import UTC, datetime, time
from decimal import Decimal

import pytest

from support.avro import (
    array,
    container,
    container_schema,
    decimal,
    field_types,
    from_container,
    logical,
    record,
)

FLATTEN = [{"flatten": {"separator": "_"}}]
MICROS = logical("long", "timestamp-micros")
MICRO_TIMESTAMP = {"type": "long", "connect.version": 1, "connect.name": "io.debezium.time.MicroTimestamp"}
MILLI_TIMESTAMP = {"type": "long", "connect.version": 1, "connect.name": "io.debezium.time.Timestamp"}
SHORT = {"type": "int", "connect.type": "int16"}


def column(data, name="v"):
    return field_types(container_schema(data))[name], [row[name] for row in from_container(data)]


def rows(*texts):
    return "".join(f'{{"v":{text}}}\n' for text in texts)


def cast(kind):
    return [{"cast": {"fields": {"v": kind}}}]


@pytest.mark.parametrize(
    ("texts", "kinds"),
    [
        (["12", "9.5"], ["double"]),
        (["9.5", "12"], ["double"]),
        (["12", "12.0"], ["long"]),
        (["12", "-0.0"], ["double"]),
        (["0.07199999999999999", "1"], ["double"]),
        (["9007199254740993", "9.5"], ["long", "double"]),
        (["1", "9.5", "9007199254740993"], ["long", "double"]),
        (["9.5", "1000000000000000100"], ["long", "double"]),
    ],
)
def test_numbers_share_one_branch_where_it_holds_them(apply, texts, kinds):
    expected = (["null", *kinds], [json.loads(text) for text in texts])
    assert column(apply(rows(*texts), to="avro").data) == expected


def test_a_value_read_from_avro_keeps_its_type(apply):
    data = container(record("R", v=["long", "double"]), [{"v": 9.5}, {"v": 12}])
    kind, values = column(apply(data, to="avro").data)
    assert (kind, repr(values)) == (["null", "long", "double"], "[9.5, 12]")


@pytest.mark.parametrize(
    ("kind", "first", "given", "second"),
    [
        ("double", 1.5, 12, 12.0),
        ("float", 1.5, 12, 12.0),
        ("int", 1, 12, 12),
        (decimal(6, 2), Decimal("1.50"), 12, Decimal("12.00")),
        ({"type": "enum", "name": "E", "symbols": ["A", "B"]}, "A", "B", "B"),
    ],
)
def test_a_set_value_goes_into_the_branch_that_holds_it(apply, kind, first, given, second):
    data = container(record("R", v=kind, fix="boolean"), [{"v": first, "fix": fix} for fix in (False, True)])
    out = apply(data, [{"set": {"field": "/v", "value": given, "when": "/fix"}}], to="avro").data
    assert column(out) == (["null", kind], [first, second])


def test_a_float_does_not_take_a_number_that_it_would_blur(apply):
    data = container(record("R", v="float", fix="boolean"), [{"v": 1.5, "fix": fix} for fix in (False, True)])
    out = apply(data, [{"set": {"field": "/v", "value": 0.1, "when": "/fix"}}], to="avro").data
    assert column(out) == (["null", "float", "double"], [1.5, 0.1])


def test_a_bare_datetime_has_microseconds(apply):
    texts = ['"2024-03-05T10:15:00.123Z"', '"2024-03-05T10:15:00.123456Z"', '"2024-03-05T10:15:00.1230000Z"']
    for order in (texts, texts[::-1]):
        values = [datetime.fromisoformat(json.loads(text)) for text in order]
        assert column(apply(rows(*order), cast("datetime"), to="avro").data) == (["null", MICROS], values)


def test_a_bare_time_has_microseconds(apply):
    out = apply(rows('"10:15:00.123"', '"10:15:00.123456"'), cast("time"), to="avro").data
    values = [time(10, 15, 0, 123000), time(10, 15, 0, 123456)]
    assert column(out) == (["null", logical("long", "time-micros")], values)


def test_nanoseconds_must_come_first_or_be_asked_for(apply):
    fine, coarse = '"1970-01-01T00:00:00.000000001Z"', '"1970-01-01T00:00:01Z"'
    out = apply(rows(fine, coarse), cast("datetime"), to="avro").data
    assert column(out) == (["null", logical("long", "timestamp-nanos")], [1, 10**9])
    outcome = apply(rows(coarse, fine), cast("datetime"), to="avro", letters=True)
    assert column(outcome.data) == (["null", MICROS], [datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC)])
    assert outcome.codes == ["schema_mismatch"]
    assert "datetime(9)" in outcome.letters[0]["message"]


def test_a_local_time_beside_an_instant_names_the_zone(apply):
    text = rows('"2024-03-05T10:15:00Z"', '"2024-03-05 10:15:00"')
    (letter,) = apply(text, cast("datetime"), to="avro", letters=True).letters
    assert "only one has a zone" in letter["message"]


def test_chosen_digits_give_the_unit(apply):
    out = apply(rows('"2024-03-05T10:15:00Z"'), cast("datetime(3)"), to="avro").data
    assert column(out)[0] == ["null", logical("long", "timestamp-millis")]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (MICRO_TIMESTAMP, 5),
        (SHORT, 5),
        ({**decimal(6, 2), "connect.parameters": {"scale": "2"}}, Decimal("1.50")),
        ({"type": "string", "confluent:tags": ["PII"], "logicalType": "varchar"}, "x"),
        ({**array(SHORT), "connect.name": "shorts"}, [5]),
        ({"type": "fixed", "name": "F", "size": 1, "connect.name": "flag"}, b"x"),
        ({**record("Point"), "connect.name": "geo.Point"}, {}),
    ],
)
def test_attributes_travel_with_the_value(apply, kind, value):
    data = container(record("R", a=["null", kind]), [{"a": None}, {"a": value}])
    out = apply(data, [{"rename": {"fields": {"a": "v"}}}], to="avro").data
    assert column(out) == (["null", kind], [None, value])


def test_attributes_survive_flatten_and_a_null(apply):
    schema = record("R", e=["null", record("E", at=MICRO_TIMESTAMP)])
    for value in (None, {"at": 5}):
        out = apply(container(schema, [{"e": value}]), FLATTEN, to="avro").data
        assert column(out, "e_at")[0] == ["null", MICRO_TIMESTAMP]


def test_a_fields_tags_stay_on_the_field(apply):
    schema = record("R", e=record("E", ssn=(["null", "string"], {"confluent:tags": ["PII"]})))
    out = apply(container(schema, [{"e": {"ssn": "1"}}]), FLATTEN, to="avro").data
    assert container_schema(out)["fields"] == [
        {"name": "e_ssn", "type": ["null", "string"], "default": None, "confluent:tags": ["PII"]}
    ]


def test_a_default_for_connect_does_not_travel(apply):
    data = container(record("R", v={**SHORT, "connect.default": 7}), [{"v": 5}])
    assert column(apply(data, to="avro").data) == (["null", SHORT], [5])


def test_milliseconds_do_not_go_into_a_column_of_microseconds(apply):
    schema = [record("A", v=MICRO_TIMESTAMP), record("B", v=MILLI_TIMESTAMP)]
    outcome = apply(container(schema, [("A", {"v": 1}), ("B", {"v": 2})]), to="avro", letters=True)
    assert column(outcome.data) == (["null", MICRO_TIMESTAMP], [1])
    assert outcome.codes == ["schema_mismatch"]
    assert "io.debezium.time.Timestamp" in outcome.letters[0]["message"]


def test_a_short_column_widens_for_a_number_that_connect_would_cut(apply):
    schema = [record("A", v=SHORT), record("B", v="int")]
    out = apply(container(schema, [("A", {"v": 1}), ("B", {"v": 40000})]), to="avro").data
    assert column(out) == (["null", "int"], [1, 40000])
