"""JSON forms, and resolution to a reader schema."""

import json
import math

import pytest

from support.avro import (
    array,
    container,
    datum,
    decimal,
    from_container,
    logical,
    raw_container,
    record,
)

BIG_DECIMAL = logical("bytes", "big-decimal")
FORMS = [
    (decimal(6, 2), b"\x04\xfb\x32", "-12.30"),
    (decimal(6, 2), b"\x04\x00\x80", "1.28"),
    (decimal(6, 4), b"\x02\xfb", "-0.0005"),
    (decimal(6, 2), b"\x02\x00", "0.00"),
    (decimal(2, 0), b"\x04\x03\xe8", "1000"),
    (BIG_DECIMAL, b"\x08\x04\xfb\x32\x04", "-12.30"),
    (BIG_DECIMAL, b"\x06\x02\x07\x05", "7e3"),
    (logical("long", "timestamp-millis"), datum("long", 1700000000123), '"2023-11-14T22:13:20.123Z"'),
    (logical("long", "timestamp-millis"), datum("long", 2**63 - 1), '"+292278994-08-17T07:12:55.807Z"'),
    (logical("long", "timestamp-nanos"), datum("long", -1), '"1969-12-31T23:59:59.999999999Z"'),
    (logical("long", "local-timestamp-nanos"), datum("long", 1), '"1970-01-01T00:00:00.000000001"'),
    (logical("int", "date"), datum("int", -(2**31)), '"-5877641-06-23"'),
    (
        logical("fixed", "uuid", size=16) | {"name": "U"},
        bytes(range(0, 256, 16)),
        '"00102030-4050-6070-8090-a0b0c0d0e0f0"',
    ),
    (
        logical("fixed", "duration", size=12) | {"name": "D"},
        b"\1\0\0\0\2\0\0\0\xbc\x0b\0\0",
        '"P1M2DT3.004S"',
    ),
    (logical("string", "uuid"), b"\x04no", '"no"'),
    (logical("long", "no-such-type"), b"\x02", "1"),
    ("float", datum("float", 0.1), "0.1"),
    ("double", datum("double", -0.0), "-0"),
    ("double", datum("double", math.nan), '"NaN"'),
    ("float", datum("float", -math.inf), '"-Infinity"'),
    (["null", "string"], b"\x02\x04hi", '"hi"'),
    (["string", "null"], b"\x02", "null"),
]


@pytest.mark.parametrize(("kind", "body", "form"), FORMS, ids=[form for *_, form in FORMS])
def test_each_form_is_read_and_written_back(apply, kind, body, form):
    schema = record("R", v=kind)
    data = raw_container(schema, (1, body))
    assert apply(data).lines == [f'{{"v":{form}}}']
    assert apply(data, to=schema).data[:-16].endswith(datum("bytes", body))
    assert apply(apply(data, to="avro").data).lines == [f'{{"v":{form}}}']


def test_a_null_does_not_become_the_default(apply):
    schema = record("R", plan=(["string", "null"], {"default": "basic"}))
    data = container(schema, [{"plan": None}])
    assert apply(data, reader_schema=schema).lines == ['{"plan":null}']
    assert from_container(apply('{"plan":null} {}', to=schema).data) == [{"plan": None}, {"plan": "basic"}]


def test_a_null_record_keeps_its_columns(apply):
    schema = record("R", id="int", ship=["null", record("S", city="string", zip=["null", "int"])])
    data = container(schema, [{"id": 1, "ship": None}, {"id": 2, "ship": {"city": "Oslo", "zip": 150}}])
    assert apply(data, [{"flatten": {}}]).lines[0] == '{"id":1,"ship.city":null,"ship.zip":null}'
    assert apply(data, [{"flatten": {}}], to="csv").lines == ["id,ship.city,ship.zip", "1,,", "2,Oslo,150"]


def test_recursive_types(apply):
    schema = record("Node", n="int", next=["null", "Node"])
    value = {"n": 1, "next": {"n": 2, "next": None}}
    data = container(schema, [value])
    assert json.loads(apply(data).data) == value
    assert json.loads(apply(data, [{"flatten": {}}]).data)["next.n"] == 2
    assert from_container(apply(data, to="avro").data) == [value]


def test_blocks_of_items_may_carry_their_size_and_keys_may_repeat(apply):
    schema = record("R", a=array("int"), m={"type": "map", "values": "int"})
    body = b"\x03\x04\x02\x04\x02\x06\x00" + b"\x04\x02k\x02\x02j\x04\x02\x02k\x06\x00"
    assert apply(raw_container(schema, (1, body))).lines == ['{"a":[1,2,3],"m":{"k":3,"j":2}}']


def suit(*symbols, **more):
    return {"type": "enum", "name": "Suit", "symbols": symbols, **more}


def test_a_reader_schema_gives_defaults_aliases_and_promotions(apply):
    gone = array(record("Gone", s="string", d="double"))
    written = record("Old", gone=gone, n="int", old="bytes", f="float", e=suit("A", "B"), u=["int", "string"])
    wanted = record(
        "New",
        added=(array(decimal(4, 2)), {"default": ["\u00ff"]}),
        new=("string", {"aliases": ["old"]}),
        n=["null", "double"],
        f="double",
        e=suit("A", "C", default="C"),
        u=["string", "long"],
    ) | {"aliases": ["Old"]}
    value = {"gone": [{"s": "x", "d": 1}], "n": 3, "old": b"hi", "f": 0.1, "e": "B", "u": 7}
    assert apply(container(written, [value]), reader_schema=wanted).lines == [
        '{"added":[-0.01],"new":"hi","n":3,"f":0.10000000149011612,"e":"C","u":7}'
    ]


@pytest.mark.parametrize(
    ("written", "value", "wanted", "words"),
    [
        ("long", 1, "int", "'v' was written as long, which cannot be read as null or int"),
        (decimal(6, 2), b"\1", decimal(6, 3), "decimal(6,2), which cannot be read as null or decimal(6,3)"),
        (logical("long", "timestamp-millis"), 1, logical("long", "timestamp-micros"), "timestamp-micros"),
        (suit("A", "B"), "B", suit("A"), "lacks 'B'"),
        (record("S", a="int"), {"a": 1}, record("S", b="int"), "'b' of S was not written and has no default"),
    ],
)
def test_what_cannot_be_resolved_fails_only_its_record(apply, written, value, wanted, words):
    data = container(record("R", v=["null", written]), [{"v": value}, {"v": None}])
    outcome = apply(data, reader_schema=record("R", v=["null", wanted]), letters=True)
    assert outcome.lines == ['{"v":null}']
    assert outcome.codes == ["schema_mismatch"]
    assert words in outcome.letters[0]["message"]
