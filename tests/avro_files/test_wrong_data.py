"""Wrong Avro is a dead letter with its bytes, and what follows it goes on."""

import base64
import io

import fastavro
import pytest

from support.avro import array, container, datum, decimal, logical, raw_container, record

from .test_round_trip import CODECS

HUGE = datum("long", 2**62)


def doubling(levels):
    """A type that takes no bytes and has 2 ** levels values."""
    schema = record("D0")
    for level in range(levels):
        schema = record(f"D{level + 1}", a=schema, b=f"D{level}")
    return schema


def original(letter):
    return letter["value"].encode() if "value" in letter else base64.b64decode(letter["value_base64"])


WRONG = {
    "cut short": ("double", b"\0\0\0", "invalid_avro"),
    "a long string": ("string", HUGE + b"x", "invalid_avro"),
    "a negative length": ("bytes", b"\x01", "invalid_avro"),
    "no UTF-8": ("string", b"\x04\xc3\x28", "invalid_avro"),
    "a key that is no UTF-8": ({"type": "map", "values": "null"}, b"\x02\x02\xff\x00", "invalid_avro"),
    "a wide int": ("int", datum("long", 2**31), "invalid_avro"),
    "a wide long": ("long", b"\xff" * 10 + b"\x01", "invalid_avro"),
    "a boolean": ("boolean", b"\x02", "invalid_avro"),
    "an enum's index": ({"type": "enum", "name": "E", "symbols": ["A"]}, b"\x02", "invalid_avro"),
    "a union's index": (["null", "int"], b"\x01", "invalid_avro"),
    "a time": (logical("int", "time-millis"), b"\x01", "invalid_avro"),
    "a big-decimal": (logical("bytes", "big-decimal"), b"\x02\x7e", "invalid_avro"),
    "a false count": (array("int"), HUGE + b"\0", "invalid_avro"),
    "the lowest count": (array("int"), datum("long", -(2**63)) + b"\0\0", "invalid_avro"),
    "endless nulls": (array("null"), HUGE + b"\0", "limit_exceeded"),
    "blocks of nulls": (array("null"), datum("long", 10**6) * 1000 + b"\0", "limit_exceeded"),
    "doubling records": (doubling(60), b"", "limit_exceeded"),
    "deep": (record("N", next=["null", "N"]), b"\x02" * 100_000 + b"\0", "limit_exceeded"),
    "a long decimal": (decimal(9, 0), datum("bytes", b"\1" * 100_000), "limit_exceeded"),
}


@pytest.mark.parametrize(("kind", "body", "code"), WRONG.values(), ids=WRONG)
def test_a_wrong_datum(apply, kind, body, code):
    data = raw_container(record("R", v=["null", record("W", w=kind)]), (1, b"\x02" + body), (1, b"\0"))
    outcome = apply(data, letters=True)
    assert outcome.lines == ['{"v":null}']
    assert outcome.codes == [code]
    assert original(outcome.letters[0]) == b"\x02" + body


def test_a_type_that_never_ends(apply):
    assert apply(raw_container(record("R", r="R"), (1, b"")), letters=True).codes == ["limit_exceeded"]


def test_the_limits_on_depth_and_size(apply):
    nested = container(record("N", next=["null", "N"]), [{"next": {"next": None}}])
    assert apply(nested, limits={"depth": 2}).lines == ['{"next":{"next":null}}']
    assert apply(nested, limits={"depth": 1}, letters=True).codes == ["limit_exceeded"]
    schema = record("R", a=array(record("Item", a_long_name="int")))
    data = container(schema, [{"a": [{"a_long_name": 0}] * count} for count in (50, 100)])
    outcome = apply(data, limits={"message_size": "1KiB"}, letters=True)
    assert (len(outcome.lines), outcome.codes) == (1, ["limit_exceeded"])


def stored_block(codec, value):
    data = container("bytes", [value], codec=codec)
    block = next(fastavro.block_reader(io.BytesIO(data)))
    stream = io.BytesIO(data[block.offset + 1 :])
    return fastavro.schemaless_reader(stream, "bytes")


@pytest.mark.parametrize("codec", CODECS[1:])
def test_damaged_and_inflating_blocks(apply, codec):
    good = stored_block(codec, b"abc")
    blocks = [good[: len(good) // 2], b"", b"\xff" * 40, stored_block(codec, bytes(2 << 20)), good]
    data = raw_container("bytes", *((1, block) for block in blocks), codec=codec)
    outcome = apply(data, limits={"message_size": "1MiB"}, letters=True)
    assert outcome.lines == ['"YWJj"']
    assert outcome.codes == ["invalid_avro"] * 3 + ["limit_exceeded"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (raw_container("int")[:-1], "cut short"),
        (raw_container("int", (1, b"\0"))[:-1], "cut short"),
        (raw_container("int", (1, b"\0"))[:-1] + b"!", "marker"),
        (raw_container("int", (-1, b"\0")), "damaged"),
        (raw_container("int", (0, b"\0")), "follow a block's last record"),
        (raw_container("int", codec="lz4"), "unknown codec 'lz4'"),
        (raw_container("nope"), "'nope' is not defined"),
        (raw_container("null", (2**60, b"")), "limits.records_per_message"),
    ],
    ids=range(8),
)
def test_a_wrong_container(apply, data, words):
    outcome = apply(data, letters=True)
    assert (outcome.lines, len(outcome.letters)) == ([], 1)
    assert words in outcome.letters[0]["message"]
