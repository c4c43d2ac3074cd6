"""A result's timestamp, and the key of a delete."""

import time

from support.records import Message

HOUR_MS = 3_600_000


def now_ms():
    return int(time.time() * 1000)


def test_the_timestamp_comes_from_an_expression(pipeline):
    pipe = pipeline(output={"timestamp": "/t", "tombstone_when": "/gone"})
    pipe.kafka.create_topic(pipe.output, 1, {"retention.ms": -1})
    good = [
        1700000000123,
        "2023-11-14T22:13:20.123Z",
        "2023-11-15T00:13:20.123999+02:00",
        "2023-11-14 22:13:20.123456789",
    ]
    bad = [None, True, 0, -1, "1969-12-31T23:59:59Z", 1700000000.5, 1700000000123456, "soon"]
    sent_ms = now_ms() - HOUR_MS
    values = [*({"t": t} for t in good + bad), {"t": "2023-11-14"}, {"t": 5, "gone": True}, None]
    pipe.send(*(Message(value, key="k", timestamp=sent_ms) for value in values))
    pipe.run()
    assert [result.timestamp for result in pipe.results()] == [1700000000123] * 4 + [
        1699920000000,
        5,
        sent_ms,
    ]
    letters = pipe.letters()
    assert [letter.error["code"] for letter in letters] == [
        "missing_field",
        "wrong_type",
        *["invalid_value"] * 6,
    ]
    assert all(letter.timestamp > sent_ms for letter in letters)


def test_the_timestamp_is_the_present_or_the_inputs(pipeline):
    pipe, began_ms = pipeline(output={"timestamp": "now"}), now_ms()
    messages = [Message(value, key="k", timestamp=began_ms - HOUR_MS) for value in ({"n": 1}, None)]
    pipe.send(*messages)
    pipe.run()
    assert [began_ms <= result.timestamp <= now_ms() for result in pipe.results()] == [True, True]
    pipe.update(output={"timestamp": "timestamp()"})
    pipe.send(*messages)
    pipe.run()
    assert [result.timestamp for result in pipe.results()[2:]] == [began_ms - HOUR_MS] * 2


def test_a_delete_with_a_null_key_is_a_letter(pipeline):
    pipe = pipeline(output={"key": "/id", "tombstone_when": "/op == 'd'"})
    pipe.send({"idd": 7, "op": "d"}, {"id": "", "op": "d"})
    pipe.run()
    assert [(result.key, result.value) for result in pipe.results()] == [(b"", None)]
    assert [(letter.error["code"], letter.json) for letter in pipe.letters()] == [
        ("missing_field", {"idd": 7, "op": "d"})
    ]


def test_a_delete_whose_message_has_no_key_is_a_letter(pipeline):
    pipe = pipeline(output={"tombstone_when": "/op == 'd'"})
    pipe.send(Message({"op": "d"}), Message(None), Message(None, key="k"))
    pipe.run()
    assert [(result.key, result.value) for result in pipe.results()] == [(b"k", None)]
    assert [letter.error["code"] for letter in pipe.letters()] == ["missing_field"] * 2


def test_a_replaced_key_loses_the_header_that_named_its_schema(pipeline):
    headers = [("__key_schema_id", b"\0\0\0\0\7"), ("other", b"stays")]
    for output, kept in ({"key": "/id"}, headers[1:]), ({}, headers):
        pipe = pipeline(output=output)
        pipe.send(Message({"id": "a"}, key=b"\2", headers=headers))
        pipe.run()
        assert [result.headers for result in pipe.results()] == [kept]
