"""Values keep their meaning in Kafka messages and through stored merge state."""

from support.avro import confluent
from support.records import Message


def test_stored_times_and_sums_keep_their_types(pipeline, scope):
    cast = {"fields": {"t": "datetime", "max": "datetime", "sum": "double"}}
    merge = {"group_by": "/k", "max_age": "10m", "scope": scope, "strategy": "last", "order_by": "/t"}
    pipe = pipeline([{"cast": cast}, {"merge": {**merge, "reduce": {"/max": "max", "/sum": "sum"}}}])
    later, earlier = "2024-03-05T10:00:00.100100Z", "2024-03-05T10:00:00.100Z"
    pipe.send({"k": 1, "t": later, "max": later, "sum": 1e16}, {"k": 1, "t": earlier, "sum": 1})
    pipe.send({"k": 2, "t": later, "sum": 0.30000000000000004}, {"k": 2, "t": later, "sum": 12.3})
    pipe.run()
    pipe.send({"k": 1, "t": earlier, "max": earlier, "sum": 1})
    pipe.run("--close-groups")
    first, second = sorted(pipe.results(), key=lambda result: result.json["k"])
    assert first.json == {"k": 1, "t": later, "max": later, "sum": 10**16 + 2}
    assert second.value.endswith(b'"sum":12.6}')


def test_json_is_read_behind_the_registrys_five_bytes(pipeline):
    pipe = pipeline([{"flatten": {}}])
    pipe.send(Message(confluent(7, b'{"a":1}')), {"a": 2}, Message(confluent(7, b"\x02\x04")))
    pipe.run()
    assert pipe.values() == [{"a": 1}, {"a": 2}]
    (letter,) = pipe.letters()
    assert letter.value == confluent(7, b"\x02\x04")
    assert "input.format: avro" in letter.header("flatmill.error.message")


def test_raw_framing_refuses_the_registrys_five_bytes(pipeline):
    pipe = pipeline([{"flatten": {}}], input={"framing": "raw"})
    pipe.send(Message(confluent(7, b'{"a":1}')), {"a": 2})
    pipe.run()
    assert pipe.values() == [{"a": 2}]
    (letter,) = pipe.letters()
    assert "framing: raw" in letter.header("flatmill.error.message")
