"""A bad record becomes a dead letter that holds all of it, and its neighbours go on."""

import json
import random
import re

import pytest

from support.records import ERROR_PREFIX, Message, encode
from support.wait import now_ms

# 600 bytes that flatten to 3,000, since every flat name repeats the long parent's.
PARENT = "p" * 100
CHILDREN = {f"c{n:02}": f"{n:011}" for n in range(25)}
SWELLING = encode({PARENT: CHILDREN})
SWOLLEN = encode({f"{PARENT}.{name}": value for name, value in CHILDREN.items()})


def causes(letters):
    return [(letter.error["code"], letter.error["stage"], letter.error["payload"]) for letter in letters]


def reassemble(parts):
    """The value of one letter that came in parts."""
    count = len(parts)
    assert count > 1
    assert [part.error["part"] for part in parts] == [f"{n}/{count}" for n in range(1, count + 1)]
    assert len({(part.partition, part.key, part.error["code"], part.error["offset"]) for part in parts}) == 1
    return b"".join(part.value for part in parts)


def test_a_bad_record_does_not_hold_up_commits(pipeline, delivery):
    pipe = pipeline(delivery=delivery)
    pipe.send({"n": 1}, "oops", {"n": 2})
    worker = pipe.start()
    pipe.wait_caught_up()

    assert pipe.values() == [{"n": 1}, {"n": 2}]
    assert [letter.value for letter in pipe.letters()] == [b"oops"]
    assert pipe.committed() == {0: 3}
    worker.stop()


def test_a_letter_keeps_its_context_and_gives_the_cause(pipeline, delivery):
    pipe = pipeline(partitions=3, delivery=delivery)
    pipe.send(Message({}, partition=2), Message('{"a":', "k", [("trace", "t1")], 1234, partition=2))
    started = now_ms()
    pipe.run()

    (letter,) = pipe.letters()
    assert (letter.key, letter.value) == (b"k", b'{"a":')
    assert [h for h in letter.headers if not h[0].startswith(ERROR_PREFIX)] == [("trace", b"t1")]
    assert started <= letter.timestamp <= now_ms()
    error = letter.error
    assert re.search(r"\d", error.pop("message")), "the message gives no position"
    assert error == {
        "version": "1",
        "code": "invalid_json",
        "stage": "input",
        "payload": "original",
        "pipeline": pipe.name,
        "topic": pipe.input,
        "partition": "2",
        "offset": "1",
        "timestamp": "1234",
        "attempts": "1",
    }


def test_a_message_parses_whole_or_is_one_letter(pipeline, kafka):
    bad = [b"", b"\x00\x00\x00\x00\x07\xff", b'{"a":"\xff"}', b'[{"n":1},{"n":', b'{"n":1}\noops\n{"n":2}']
    pipe = pipeline(errors={"topic": kafka.name("letters")})
    pipe.send(*bad)
    pipe.run()

    letters = pipe.letters()
    assert [letter.value for letter in letters] == bad
    assert set(causes(letters)) == {("invalid_json", "input", "original")}
    assert pipe.results() == []


def test_a_whole_message_that_fails_a_later_stage_keeps_its_bytes(pipeline):
    original = b'{ "a": {"b": 1.0},\n  "a_b": 2 }\n'
    pipe = pipeline([{"set": {"field": "/x", "value": 1}}, {"flatten": {"separator": "_"}}])
    pipe.send(original)
    pipe.run()

    (letter,) = pipe.letters()
    assert letter.value == original
    assert causes([letter]) == [("collision", "flatten", "original")]


def test_a_record_that_fails_after_a_pivot_leaves_its_siblings_alone(pipeline):
    pipe = pipeline([{"pivot": {"field": "/r"}}, {"cast": {"name": "typed", "fields": {"/r": "integer"}}}])
    pipe.send(Message({"h": "x", "r": ["1", "two", "3"]}, "k"))
    pipe.run()

    assert pipe.values() == [{"h": "x", "r": 1}, {"h": "x", "r": 3}]
    (letter,) = pipe.letters()
    assert (letter.key, letter.json) == (b"k", {"h": "x", "r": "two"})
    assert causes([letter]) == [("invalid_value", "typed", "record")]


@pytest.mark.parametrize(
    ("limits", "items"),
    [({"depth": 4}, [0, [[[[[[1]]]]]]]), ({"records_per_message": 3}, [1, 2, 3, 4])],
    ids=["depth", "records"],
)
def test_a_message_past_a_limit_has_no_other_effect(pipeline, limits, items):
    pipe = pipeline([{"pivot": {"field": "/r"}}], limits=limits)
    pipe.send({"r": items}, {"r": [7]})
    pipe.run()

    assert pipe.values() == [{"r": 7}]
    (letter,) = pipe.letters()
    assert (letter.error["code"], letter.error["payload"]) == ("limit_exceeded", "original")
    assert letter.json == {"r": items}


def test_a_result_too_large_for_its_topic_fails_alone(pipeline, kafka, delivery):
    pipe = pipeline(delivery=delivery)
    kafka.create_topic(pipe.output, config={"max.message.bytes": 1000})
    # Together the neighbours are well over the topic's limit too.
    neighbours = [{"n": n, "pad": random.Random(n).randbytes(50).hex()} for n in range(100)]
    pipe.send(*neighbours[:50], SWELLING, *neighbours[50:])
    pipe.run()

    assert pipe.values() == neighbours
    (letter,) = pipe.letters()
    assert letter.value == SWELLING
    assert causes([letter]) == [("too_large", "output", "original")]
    sizes = [int(digits) for digits in re.findall(r"\d+", letter.error["message"].replace(",", ""))]
    assert 1000 in sizes
    assert any(len(SWOLLEN) <= size < len(SWOLLEN) + 200 for size in sizes)
    assert pipe.committed() == {0: 101}


def test_the_letter_for_a_large_result_may_be_too_large_itself(pipeline, kafka, delivery):
    pipe = pipeline(delivery=delivery)
    for topic in (pipe.output, pipe.dlq):
        kafka.create_topic(topic, config={"max.message.bytes": 1000})
    pipe.send({"n": 1}, SWELLING, {"n": 2})
    pipe.run()

    assert pipe.values() == [{"n": 1}, {"n": 2}]
    parts = pipe.letters()
    assert reassemble(parts) == SWELLING
    assert parts[0].error["code"] == "too_large"


@pytest.mark.parametrize("key", [None, b"k"])
def test_a_large_letter_goes_in_parts_to_one_partition(pipeline, kafka, key):
    pipe = pipeline(topic_config={"max.message.bytes": 8 << 20})
    kafka.create_topic(pipe.dlq, partitions=4)
    garbage = b"oops" + random.Random(1).randbytes(3_500_000)
    pipe.send(Message(garbage, key, [("trace", "t1")]), {"n": 1})
    pipe.run()

    parts = pipe.letters()
    whole = reassemble(parts) == garbage
    assert whole
    assert (parts[0].key, parts[0].header("trace")) == (key, "t1")
    assert pipe.values() == [{"n": 1}]


def test_a_topic_that_takes_large_messages_gets_them(pipeline, kafka):
    roomy = {"max.message.bytes": 8 << 20}
    pipe = pipeline(topic_config=roomy)
    kafka.create_topic(pipe.output, config=roomy)
    text = random.Random(1).randbytes(1_500_000).hex()
    pipe.send({"a": {"b": text}})
    pipe.run()

    assert pipe.letters() == []
    whole = pipe.values() == [{"a.b": text}]
    assert whole


def test_a_result_that_the_broker_rejects_fails_alone(pipeline, kafka, delivery):
    pipe = pipeline(delivery=delivery)
    kafka.create_topic(pipe.output, config={"cleanup.policy": "compact"})
    keyless = [3, 4, 17]
    pipe.send(*(Message({"n": n}, None if n in keyless else f"k{n}") for n in range(20)))
    pipe.run()

    assert pipe.values() == [{"n": n} for n in range(20) if n not in keyless]
    letters = pipe.letters()
    assert [letter.json["n"] for letter in letters] == keyless
    assert set(causes(letters)) == {("rejected", "output", "original")}
    assert pipe.committed() == {0: 20}


def test_on_error_discard_drops_the_record(pipeline, kafka):
    pipe = pipeline(errors={"on_error": "discard"})
    kafka.create_topic(pipe.dlq)
    pipe.send({"n": 1}, "oops", {"a": {"b": 1}, "a.b": 2}, {"n": 2})
    pipe.run()

    assert pipe.values() == [{"n": 1}, {"n": 2}]
    assert pipe.letters() == []
    assert pipe.committed() == {0: 4}


def test_tags_on_failure_passes_the_record_on_with_a_header(pipeline):
    pipe = pipeline([{"flatten": {"source": "/absent", "tags_on_failure": ["odd", "unflattened"]}}])
    pipe.send({"a": {"b": 1}})
    pipe.run()

    (result,) = pipe.results()
    assert (result.json, result.header("flatmill.tags")) == ({"a": {"b": 1}}, "odd,unflattened")


def test_on_error_stop_commits_what_came_before_and_nothing_of_the_message(pipeline, kafka, delivery):
    pipe = pipeline([{"flatten": {"on_error": "stop"}}], delivery=delivery)
    kafka.create_topic(pipe.dlq)
    colliding = {"a": {"b": 1}, "a.b": 2}
    pipe.send({"n": 1}, json.dumps([{"n": 2}, colliding]), {"n": 3})

    for _ in range(2):
        worker = pipe.start()
        assert worker.wait() == 1
        assert "a.b" in worker.log
        assert pipe.values() == [{"n": 1}]
        assert pipe.letters() == []
        assert pipe.committed() == {0: 1}

    pipe.update(stages=[{"flatten": {"on_collision": "discard"}}])
    pipe.run()
    assert pipe.values() == [{"n": 1}, {"n": 2}, {"a.b": 1}, {"n": 3}]
