"""`dlq replay` delivers each dead letter once, whatever its kind and whatever happens to the replay."""

import json
import os
import pty
import random
import re
import signal
import subprocess

import pytest

from support.avro import confluent, datum, decimal, from_datum, logical, record
from support.records import ERROR_PREFIX, Message
from support.wait import wait_until
from support.worker import BINARY

from .avro_support import schema_file

REFUSE = {"filter": {"name": "gate", "keep": True, "preconditions": "false"}}
ADMIT = {"filter": {"name": "gate", "keep": True}}
PIVOT = {"pivot": {"field": "/r"}}


def replay(pipe, *args, status=0):
    """The first line of the report."""
    return pipe.command("dlq replay", *args, status=status).stdout.splitlines()[0]


def report(letters, results, again=0):
    def count(number, noun):
        return f"{number} {noun}{'' if number == 1 else 's'}"

    outcome = f"{count(results, 'result')}, 0 discarded, {count(again, 'new dead letter')}"
    return f"replayed {count(letters, 'dead letter')}: {outcome}"


def shown(pipe, *args):
    return [json.loads(line) for line in pipe.command("dlq show", *args).stdout.splitlines()]


def test_a_mended_pipeline_delivers_a_thousand_letters_exactly_once(pipeline):
    def stages(**needs):
        return [{"flatten": {"lists": "keep", **needs}}, PIVOT, {"cast": {"fields": {"/r": kind}}}]

    kind = "integer"
    pipe = pipeline(stages(required_fields="/paid"), partitions=3)
    unpaid = [Message({"id": n, "r": ["1"]}, f"k{n}", [("trace", f"t{n}")], 1000 + n) for n in range(400)]
    paid = [Message({"id": n, "paid": True, "r": ["x", "2", "y"]}) for n in range(400, 700)]
    pipe.send(*unpaid, *paid)
    pipe.run()
    assert len(pipe.values()) == 300
    assert [line.split()[:4] for line in pipe.command("dlq list").stdout.splitlines()[2:]] == [
        ["cast", "invalid_value", "600", "0"],
        ["flatten", "required_field", "400", "0"],
    ]

    kind = "string"
    pipe.update(stages=stages())
    worker = pipe.start()
    pipe.send({"id": 700, "r": ["live"]})
    assert replay(pipe) == report(1000, 1000)
    assert replay(pipe) == report(0, 0)
    pipe.wait_caught_up()
    worker.stop()

    results = pipe.results()
    expected = [(n, "1") for n in range(400)] + [(n, r) for n in range(400, 700) for r in "2xy"]
    assert sorted((m.json["id"], str(m.json["r"])) for m in results) == [*expected, (700, "live")]
    assert {(m.key, *m.headers, m.timestamp) for m in results if m.json["id"] < 400} == {
        (b"k%d" % n, ("trace", b"t%d" % n), 1000 + n) for n in range(400)
    }
    assert pipe.command("dlq list").stdout.startswith(f"{pipe.dlq}: 0 dead letters waiting, 1000 replayed\n")
    assert (len(shown(pipe)), len(shown(pipe, "--all")), len(shown(pipe, "--all", "-n", 3))) == (0, 1000, 3)


def test_filters_dry_runs_and_letters_that_fail_again(pipeline, kafka):
    pipe = pipeline([REFUSE], input={"tombstones": "error"}, delivery="at_least_once")
    pipe.send("oops", {"n": 1}, Message(None, "gone"))
    pipe.run()
    pipe.update(stages=[ADMIT], input={"tombstones": "forward"})

    dry = pipe.command("dlq replay", "--dry-run").stdout.splitlines()
    assert dry[0] == report(3, 2, 1).replace("replayed", "would replay")
    assert dry[2].split()[:3] == ["input", "invalid_json", "1"]
    assert kafka.partition_count(f"{pipe.group}.replayed") == 0

    assert replay(pipe, "--stage", "input", "--code", "Tombstone", "--code", "precondition-failed") == (
        "replayed 1 selected dead letter: 1 result, 0 discarded, 0 new dead letters"
    )
    assert replay(pipe) == report(2, 1, 1)
    assert [(m.key, m.value) for m in pipe.results()] == [(b"gone", None), (None, b'{"n":1}')]
    (letter,) = shown(pipe)
    assert (letter["value"], letter["offset"], letter["attempts"]) == ("oops", 0, 2)
    assert [name for name, _ in pipe.letters()[-1].headers].count(ERROR_PREFIX + "code") == 1


def test_letters_in_parts_and_packed_ones_come_back_whole(pipeline, kafka):
    pipe = pipeline([REFUSE], input={"tombstones": "error"})
    kafka.create_topic(pipe.dlq, partitions=2, config={"max.message.bytes": 1000})
    noise = random.Random(1).randbytes(3000)
    sent = [
        Message({"text": noise.hex()}, b"k", [("trace", b"t")]),
        Message({"n": 1}, noise, [("large", noise), ("none", None)]),
        Message(None, noise),
    ]
    pipe.send(*sent)
    pipe.run()
    assert {part.error.get("packed") for part in pipe.letters()} == {None, "true"}

    pipe.update(stages=[ADMIT], input={"tombstones": "forward"})
    assert replay(pipe) == report(3, 3)
    assert replay(pipe) == report(0, 0)
    got = [(m.value and m.json, m.key, m.headers) for m in pipe.results()]
    assert sorted(got, key=repr) == sorted(((m.value, m.key, m.headers) for m in sent), key=repr)


def test_avro_letters_keep_their_bytes_and_their_types(pipeline, tmp_path):
    item = record("Item", price=decimal(6, 2), day=logical("int", "date"))
    schema = record("Order", r={"type": "array", "items": item})
    flat = record("Flat", price=decimal(6, 2), day=logical("int", "date"))
    lift = {"pivot": {"field": "/r", "target": "/", "empty": "error"}}
    avro = {"format": "avro", "framing": "raw"}
    pipe = pipeline(
        [{"filter": {"keep": True, "preconditions": "key() != 'early'"}}, lift, REFUSE],
        input={**avro, "schema": schema_file(tmp_path, schema)},
        output={**avro, "schema": schema_file(tmp_path, flat, "flat.avsc")},
    )
    one = from_datum(flat, b"\x04\x07\xd0\x02")
    order = datum(schema, {"r": [one, one]})
    pipe.send(Message(order, "early"), Message(order, "late"))
    pipe.run()
    assert [(letter["payload"], "types" in letter) for letter in shown(pipe)] == [
        ("original", False),
        ("record", True),
        ("record", True),
    ]

    pipe.update(stages=[lift, REFUSE])
    assert replay(pipe) == report(3, 0, 4)
    types = {letter["types"] for letter in shown(pipe)}
    assert len(types) == 1
    assert "decimal" in types.pop()
    pipe.update(stages=[lift, ADMIT])
    assert replay(pipe, "--dry-run") == report(4, 4).replace("replayed", "would replay")
    assert replay(pipe) == report(4, 4)
    assert [from_datum(flat, m.value) for m in pipe.results()] == [one] * 4


@pytest.mark.parametrize(("scan", "scope"), [("global", "all"), ("linear", "partition")])
def test_an_incomplete_group_meets_its_mended_fragment(pipeline, kafka, scan, scope):
    rule = {"group_by": "/k", "scan": scan, "scope": scope, "count_into": "/n"}
    merge = {"merge": {**rule, "complete_when": "groupSize() == 3"}}
    pipe = pipeline([{"filter": {"keep": True, "preconditions": "not exists(/c)"}}, merge])
    kafka.create_topic(pipe.dlq, partitions=4)
    pipe.send(
        *(Message({"k": k, part: k}, f"{k}{part}") for k in range(20) for part in "abc"), {"k": "alone"}
    )
    pipe.run("--close-groups")

    pipe.update(stages=[merge], limits={"merge_memory": "2KiB"})
    assert "limits.merge_memory" in pipe.command("dlq replay", status=1).stderr
    pipe.update(limits=None)
    assert replay(pipe) == report(41, 20, 1)
    assert pipe.values() == [{"k": k, "a": k, "b": k, "c": k, "n": 3} for k in range(20)]
    assert [(letter["code"], letter["attempts"]) for letter in shown(pipe)] == [("incomplete_group", 2)]


def test_a_stop_commits_no_letter_whose_group_is_open(pipeline):
    pipe = pipeline([REFUSE])
    pipe.send({"k": 1, "a": 1}, {"k": 1, "b": 1}, {"k": 2, "a": 2}, {"a": "no key"}, {"k": 2, "b": 2})
    pipe.run()

    merge = {"group_by": "/k", "complete_when": "groupSize() == 2"}
    pipe.update(stages=[{"merge": {**merge, "on_error": "stop"}}])
    assert replay(pipe, status=1) == report(2, 1)
    pipe.update(stages=[{"merge": {**merge, "missing_key": "pass"}}])
    assert replay(pipe) == report(3, 2)
    assert pipe.values() == [{"k": 1, "a": 1, "b": 1}, {"a": "no key"}, {"k": 2, "a": 2, "b": 2}]


def test_what_is_not_this_pipelines_committed_letter_is_left_alone(pipeline, kafka):
    pipe = pipeline([PIVOT, REFUSE])
    pipe.send({"r": [1]})
    pipe.run()
    (ours,) = pipe.letters()

    def copy(**facts):
        headers = dict(ours.headers) | {ERROR_PREFIX + name: value for name, value in facts.items()}
        return Message(ours.value, headers=list(headers.items()))

    aborting = kafka.producer({"transactional.id": kafka.name()})
    aborting.init_transactions()
    aborting.begin_transaction()
    kafka.produce(pipe.dlq, [copy()], aborting)
    aborting.abort_transaction()
    damaged = [copy(version="2"), copy(code="fatal"), copy(offset=None), copy(id="a", part="2/2")]
    kafka.produce(pipe.dlq, ["foreign", copy(pipeline="other"), *damaged, copy(id="b", part="1/2")])

    pipe.update(stages=[PIVOT])
    assert "stage 'gate', which this pipeline lacks" in pipe.command("dlq replay", status=1).stderr
    pipe.update(stages=[PIVOT, ADMIT])
    done = pipe.command("dlq replay")
    assert done.stdout == report(1, 1) + "\n"
    assert "needs a later flatmill" in done.stderr
    assert "last parts have not been written: 1" in done.stderr
    assert pipe.values() == [{"r": 1}]
    assert len(kafka.read(f"{pipe.group}.replayed")) == 1


def test_marks_go_with_their_letters_and_hide_no_new_ones(pipeline, kafka):
    pipe = pipeline([REFUSE])
    assert "does not exist" in pipe.command("dlq replay").stderr
    pipe.send({"n": 1})
    pipe.run()
    pipe.update(stages=[ADMIT])
    assert replay(pipe) == report(1, 1)

    (letter,) = pipe.letters()
    kafka.admin.delete_topics([pipe.dlq])[pipe.dlq].result()
    wait_until(lambda: not kafka.partition_count(pipe.dlq), "the topic to go")
    kafka.produce(kafka.create_topic(pipe.dlq), [Message({"n": 2}, headers=letter.headers)], kafka.producer())
    assert replay(pipe) == report(1, 1)
    assert pipe.values() == [{"n": 1}, {"n": 2}]

    kafka.delete_records(pipe.dlq, 0, 1)
    assert replay(pipe) == report(0, 0)
    assert (
        list({mark.key: mark.value for mark in kafka.read(f"{pipe.group}.replayed")}.values()) == [None] * 2
    )


def test_a_killed_or_overtaken_replay_doubles_nothing(pipeline, kafka):
    total, per_transaction = 16_000, 5000
    pipe = pipeline([REFUSE])
    pipe.send(*({"n": n} for n in range(total)))
    pipe.run()
    pipe.update(stages=[ADMIT])
    slowly = [BINARY, "dlq", "replay", pipe.file, "-X", "batch.num.messages=10", "-X", "max.in.flight=1"]
    screen, terminal = pty.openpty()

    def halted_in_a_transaction(after, signum, stderr):
        written = kafka.end_offsets(pipe.output)[0]
        process = subprocess.Popen(slowly, stdout=subprocess.DEVNULL, stderr=stderr, text=True)
        started.append(process)
        wait_until(lambda: kafka.end_offsets(pipe.output)[0] > written + after, "results", 60, 0.005)
        process.send_signal(signum)
        return process

    started = []
    try:
        assert (
            halted_in_a_transaction(per_transaction + 1, signal.SIGKILL, terminal).wait() == -signal.SIGKILL
        )
        frozen = halted_in_a_transaction(20, signal.SIGSTOP, subprocess.PIPE)
        assert 0 < int(replay(pipe).split()[1]) < total
        frozen.send_signal(signal.SIGCONT)
        assert "Another replay has taken over" in frozen.communicate(timeout=60)[1]
        assert frozen.returncode == 1
        os.set_blocking(screen, False)
        assert b"% read, " in os.read(screen, 1 << 16)
    finally:
        for process in started:
            process.kill()
            process.wait()
        os.close(screen)
        os.close(terminal)
    assert [value["n"] for value in pipe.values()] == list(range(total))


def test_a_dry_run_that_loses_the_registry_counts_no_letter_twice(avro_pipeline, registry, proxy):
    pipe = avro_pipeline([REFUSE], input={"format": "avro"})
    ids = [registry.register(f"{pipe.input}-{name}", record(name, n="int")) for name in "AB"]
    pipe.send(*(confluent(schema_id, b"\2") for schema_id in ids))
    pipe.run()
    pipe.update(stages=[ADMIT])

    proxy.intercept = lambda _, path: (503, b"") if re.search(rf"/ids/{ids[1]}\b", path) else None
    assert replay(pipe, "--dry-run", status=1) == report(1, 1).replace("replayed", "would replay")


COMPACT = {"cleanup.policy": "compact"}


def compacted(pipeline, kafka, *sent, **sections):
    """A mended pipeline whose records with `bad` have failed."""
    pipe = pipeline([{"filter": {"drop": "/skip", "preconditions": "not exists(/bad)"}}], **sections)
    kafka.create_topic(pipe.output, config=COMPACT)
    pipe.send(*sent)
    pipe.run()
    pipe.update(stages=[{"filter": {"drop": "/skip"}}])
    return pipe


def table(messages):
    """What compaction leaves."""
    last = {message.key.decode(): message for message in messages}
    return {key: message.json["v"] for key, message in last.items() if message.value is not None}


def test_a_replay_undoes_no_delete_and_no_update(pipeline, kafka):
    sent = [
        *(Message({"v": 1, "bad": 1}, key) for key in ("deleted", "updated", "failed", "filtered", "last")),
        Message(None, "deleted"),
        Message({"v": 2}, "updated"),
        Message({"v": 2, "bad": 1}, "failed"),
        Message({"v": 2, "skip": True}, "filtered"),
    ]
    pipe = compacted(pipeline, kafka, Message({"v": 0}, "last"), *sent)
    dry = pipe.command("dlq replay", "--dry-run").stdout
    done = pipe.command("dlq replay").stdout
    assert table(pipe.results()) == {"updated": 2, "failed": 2, "filtered": 1, "last": 1}
    assert done.startswith(report(4, 4) + "\nskipped 2 superseded dead letters")
    assert dry == done.replace("replayed", "would replay").replace("skipped", "would skip")
    assert pipe.command("dlq replay").stdout == report(0, 0) + "\n"
    assert [set(mark.json) for mark in kafka.read(f"{pipe.group}.replayed")] == [
        {"version", "replayed_at"}
    ] * 6

    assert replay(pipe, "--include-superseded") == report(2, 2)
    assert replay(pipe, "--include-superseded") == report(0, 0)
    assert table(pipe.results())["deleted"] == 1


def test_the_results_own_key_decides_what_is_superseded(pipeline, kafka):
    pipe = compacted(
        pipeline,
        kafka,
        *(Message({"id": name, "v": 1, "bad": 1}, "shop") for name in "ab"),
        Message({"id": "a", "op": "d"}),
        Message({"id": "c", "v": 2}, "shop"),
        output={"key": "/id", "tombstone_when": "/op == 'd'"},
    )
    assert replay(pipe) == report(1, 1)
    assert table(pipe.results()) == {"b": 1, "c": 2}


def test_a_topic_that_is_not_compacted_gets_every_letter(pipeline, kafka):
    log = kafka.create_topic(kafka.name())
    pipe = compacted(
        pipeline,
        kafka,
        Message({"v": 1, "bad": 1, "log": True}, "k"),
        Message({"v": 2, "bad": 1}, "k"),
        Message(None, "k"),
        output={"routes": [{"when": "/log", "topic": log}]},
    )
    assert replay(pipe) == report(1, 1)
    assert (table(pipe.results()), table(kafka.read(log))) == ({}, {"k": 1})


def test_a_letter_that_failed_again_does_not_overtake_a_later_one(pipeline, kafka):
    pipe = compacted(pipeline, kafka, Message({"v": 1, "bad": 1}, "k"))
    pipe.update(stages=[REFUSE])
    pipe.send(Message({"v": 2}, "k"))
    pipe.run()
    assert replay(pipe, "--stage", "filter").endswith("1 new dead letter")
    pipe.update(stages=[ADMIT])
    replay(pipe)
    assert table(pipe.results()) == {"k": 2}


def test_a_replay_through_a_merge_undoes_no_update(pipeline, kafka):
    sent = [Message({"v": 1, "bad": 1}, "a"), Message({"v": 1, "bad": 1}, "b"), Message({"v": 2}, "a")]
    pipe = compacted(pipeline, kafka, *sent)
    pipe.update(stages=[{"merge": {"group_by": "key()", "strategy": "last"}}])
    pipe.update(errors={"on_error": "discard"})
    assert "only errors.on_error: error can keep it" in pipe.command("dlq replay", status=1).stderr
    pipe.update(errors={"on_error": "error"})
    assert replay(pipe) == report(2, 1, 1)
    assert [(letter["key"], letter["message"][:10]) for letter in shown(pipe)] == [("a", "superseded")]
    assert "skipped 1 superseded" in pipe.command("dlq replay").stdout
    assert table(pipe.results()) == {"a": 2, "b": 1}
    assert replay(pipe, "--include-superseded") == report(1, 1)
    assert table(pipe.results()) == {"a": 1, "b": 1}


def merged(pipeline, kafka, rule, *sent, **sections):
    """A mended merge into a compacted topic, whose members with `bad` have failed."""
    merge = {"merge": {"group_by": "/id", "scope": "partition", "max_age": "1h", **rule}}
    pipe = pipeline([{"filter": {"keep": True, "preconditions": "not exists(/bad)"}}, merge], **sections)
    kafka.create_topic(pipe.output, config=COMPACT)
    pipe.send(*sent)
    pipe.run("--close-groups")
    pipe.update(stages=[merge])
    return pipe


THREE_FRAGMENTS = {"arrays": "append", "complete_when": "length(/v) == 3"}


def fragments(*numbers):
    return [Message({"id": 7, "v": [n], **({"bad": 1} if n == 1 else {})}, "7") for n in numbers]


def test_a_fragment_is_not_superseded_by_its_own_group(pipeline, kafka):
    pipe = merged(pipeline, kafka, THREE_FRAGMENTS, *fragments(1, 2, 3))
    assert replay(pipe) == report(2, 1)
    assert table(pipe.results()) == {"7": [1, 2, 3]}


def test_a_merged_result_is_judged_by_its_own_key(pipeline, kafka):
    sent = [{"id": 1, "v": 1, "bad": 1}, {"id": 2, "v": 1, "bad": 1}, {"id": 2, "v": 2}]
    pipe = merged(pipeline, kafka, {}, *(Message(one, "customer") for one in sent), output={"key": "/id"})
    assert replay(pipe) == report(2, 1, 1)
    assert table(pipe.results()) == {"1": 1, "2": 2}


def test_letters_wait_if_a_later_group_may_have_written_their_key(pipeline, kafka):
    pipe = merged(pipeline, kafka, THREE_FRAGMENTS, *fragments(1, 2, 3))
    pipe.send(*fragments(4, 5, 6))
    pipe.run()
    refusal = pipe.command("dlq replay", status=1).stderr
    assert "may be superseded" in refusal
    assert "may write over newer values and deletes" in refusal
    assert (len(shown(pipe)), table(pipe.results())) == (2, {"7": [4, 5, 6]})
    assert replay(pipe, "--include-superseded") == report(2, 1)
