"""Dead letters and replay marks, as the first release left them on Kafka, still open."""

import base64
import json
from pathlib import Path

from support.records import Message

HERE = Path(__file__).parent
SENT_AT = 1_700_000_000_000


def sample(name):
    return [json.loads(line) for line in (HERE / f"{name}-v1.ndjson").read_text().splitlines()]


def raw(stored):
    return base64.b64decode(stored["base64"]) if isinstance(stored, dict) else stored


def test_frozen_letters_are_replayed_unless_a_frozen_mark_names_them(pipeline, kafka):
    pipe = pipeline([{"filter": {"name": "gate", "keep": True}}])
    pipe.update(name="orders-flat", input={"group": pipe.name}, errors={"topic": pipe.dlq})
    kafka.produce(
        kafka.create_topic(pipe.dlq, config={"retention.ms": -1}),
        (
            Message(raw(m["value"]), raw(m["key"]), m["headers"], m["timestamp"])
            for m in sample("kafka-letter")
        ),
    )
    marks = kafka.create_topic(f"{pipe.group}.replayed", config={"cleanup.policy": "compact"})
    (frozen,) = sample("replay-mark")
    kafka.produce(marks, [Message(frozen["value"], [pipe.dlq, *frozen["key"][1:]])])
    pipe.command("dlq replay")

    assert [(m.value and m.json, m.key, m.headers, m.timestamp - SENT_AT) for m in pipe.results()] == [
        ({"day": "2024-01-01", "r": 2}, None, [], 1),
        (None, b"gone", [], 2),
        ({"text": "abcdefghij" * 70}, b"k3", [("trace", b"t3")], 3),
        ({"n": 4}, b"\xff" * 8, [("large", b"h" * 700)], 4),
    ]
    written = kafka.read(marks)[1:]
    assert [json.loads(mark.key)[2] for mark in written] == [1, 2, 4, 6]
    assert written[0].json | {"replayed_at": 0} == frozen["value"] | {"replayed_at": 0}

    kafka.produce(marks, [Message({"version": 2}, "later")])
    assert "needs a later flatmill" in pipe.command("dlq replay", status=1).stderr
