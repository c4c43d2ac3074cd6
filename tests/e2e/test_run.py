"""What `flatmill run` writes, where it writes it, and what it commits."""

import time

import pytest

from support.records import Message
from support.wait import wait_until


def contents(messages):
    return [(message.key, message.value) for message in messages]


def test_a_result_keeps_its_key_headers_and_timestamp(pipeline, delivery):
    pipe = pipeline(delivery=delivery)
    headers = [("trace", b"t1"), ("trace", b"\x00\xff"), ("empty", b""), ("none", None)]
    stale_schema = ("__value_schema_id", b"\x01" + bytes(16))
    pipe.send(Message({"a": {"b": [{"c": 1}]}}, b"k\x00\xfe", [*headers, stale_schema], 1_700_000_000_123))
    pipe.run()

    (result,) = pipe.results()
    assert result.value == b'{"a.b[0].c":1}'
    assert (result.key, result.headers, result.timestamp) == (b"k\x00\xfe", headers, 1_700_000_000_123)
    assert pipe.letters() == []
    assert pipe.committed() == {0: 1}


def test_an_empty_key_and_no_key_stay_distinct(pipeline):
    pipe = pipeline()
    pipe.send(Message({}, b""), Message({}, None))
    pipe.run()
    assert contents(pipe.results()) == [(b"", b"{}"), (None, b"{}")]


def test_what_no_stage_changes_comes_out_as_it_went_in(pipeline):
    record = '{"z":1.10,"y":1e400,"x":18446744073709551615,"w":"a\\u0000é😀","v":null,"u":{},"t":[],"s":-0}'
    pipe = pipeline()
    pipe.send(record, "null")
    pipe.run()
    assert [result.value for result in pipe.results()] == [record.encode(), b"null"]


def test_a_message_may_hold_several_records(pipeline):
    pipe = pipeline()
    pipe.send('[{"n":1},{"n":2}]', "[]", '{"n":3}\r\n{"n":4}\n', b'\xef\xbb\xbf{\n  "n": 5\n}')
    pipe.run()
    assert pipe.values() == [{"n": n} for n in range(1, 6)]
    assert pipe.committed() == {0: 4}


def test_a_delete_is_forwarded(pipeline, delivery):
    pipe = pipeline(delivery=delivery)
    pipe.send(Message({"n": 1}, "k7"), Message(None, "k7", [("trace", "t1")], 1000))
    pipe.run()

    results = pipe.results()
    assert contents(results) == [(b"k7", b'{"n":1}'), (b"k7", None)]
    assert (results[1].headers, results[1].timestamp) == ([("trace", b"t1")], 1000)
    assert pipe.letters() == []
    assert pipe.committed() == {0: 2}


@pytest.mark.parametrize(
    ("sections", "letters"),
    [
        ({"input": {"tombstones": "discard"}}, []),
        ({"input": {"tombstones": "error"}}, [(b"k7", "tombstone")]),
        ({"output": {"key": "/n"}}, [(b"k7", "tombstone")]),
    ],
    ids=["discard", "error", "rekeyed"],
)
def test_a_delete_that_is_not_forwarded(pipeline, sections, letters):
    pipe = pipeline(**sections)
    pipe.send(Message(None, "k7"), {"n": 1})
    pipe.run()
    assert pipe.values() == [{"n": 1}]
    assert [(letter.key, letter.error["code"]) for letter in pipe.letters()] == letters
    assert pipe.committed() == {0: 2}


def test_keys_land_in_the_partition_that_java_picks(pipeline, kafka):
    pipe = pipeline(partitions=6)
    keys = [f"order-{n}" for n in range(100)]
    pipe.send(*(Message({}, key, partition=0) for key in keys))
    pipe.run()
    reference = kafka.create_topic(partitions=6)
    kafka.produce(reference, [Message({}, key) for key in keys])

    placed = {result.key: result.partition for result in pipe.results()}
    assert placed[b"order-1"] == 4
    assert placed == {message.key: message.partition for message in kafka.read(reference)}


@pytest.mark.parametrize("output_partitions", [2, 5])
def test_results_with_no_key_keep_their_partitions_order(pipeline, kafka, output_partitions):
    pipe = pipeline(partitions=3)
    kafka.create_topic(pipe.output, output_partitions)
    pipe.send(*(Message({"n": n}, partition=n % 3) for n in range(9000)))
    pipe.run()

    results = pipe.results()
    for source in range(3):
        mine = [result for result in results if result.json["n"] % 3 == source]
        assert [result.json["n"] for result in mine] == list(range(source, 9000, 3))
        assert len({result.partition for result in mine}) == 1


def test_output_key_is_text_compact_json_or_absent(pipeline, kafka):
    pipe = pipeline([{"remove": {"fields": "/unused"}}], output={"key": "/id"})
    kafka.create_topic(pipe.output, 6)
    ids = ['"order-1"', '"é"', "1.50", "true", '{"a": [1, "b"]}', "null"]
    pipe.send(*(Message(f'{{"n":{n},"id":{text}}}', "old") for n, text in enumerate(ids)), {"n": 6})
    pipe.run()

    results = sorted(pipe.results(), key=lambda result: result.json["n"])
    keys = [b"order-1", "é".encode(), b"1.50", b"true", b'{"a":[1,"b"]}', None, None]
    assert [result.key for result in results] == keys
    assert results[0].partition == 4


def test_tombstone_when_writes_the_key_alone(pipeline):
    pipe = pipeline(output={"key": "/id", "tombstone_when": '/op == "d"'})
    pipe.send({"id": "a", "op": "c"}, {"id": "a", "op": "d"})
    pipe.run()
    assert contents(pipe.results()) == [(b"a", b'{"id":"a","op":"c"}'), (b"a", None)]


def test_the_first_route_that_holds_wins_and_a_delete_takes_them_all(pipeline, kafka):
    huge, large = kafka.name("huge"), kafka.name("large")
    routes = [{"when": "/n > 100", "topic": huge}, {"when": "/n > 10", "topic": large}]
    pipe = pipeline(output={"routes": [*routes, {"when": "/n < 0", "topic": large}]})
    pipe.send({"n": 1}, {"n": 50}, {"n": 500}, {"n": -1}, Message(None, "k7"))
    pipe.run()

    delete = (b"k7", None)
    assert contents(pipe.results()) == [(None, b'{"n":1}'), delete]
    assert contents(kafka.read(large)) == [(None, b'{"n":50}'), (None, b'{"n":-1}'), delete]
    assert contents(kafka.read(huge)) == [(None, b'{"n":500}'), delete]


def test_expressions_see_the_message(pipeline):
    functions = ["key()", 'header("trace")', "topic()", "partition()", "offset()", "timestamp()"]
    fields = [{"name": f"c{index}", "from": function} for index, function in enumerate(functions)]
    pipe = pipeline([{"order": {"fields": fields, "output_type": "list", "extra": "discard"}}], partitions=3)
    pipe.send(*[Message({}, "k", [("trace", "t1")], 1234, partition=2)] * 2)
    pipe.run()
    assert pipe.values() == [["k", "t1", pipe.input, 2, offset, 1234] for offset in (0, 1)]


def test_csv_is_one_row_a_message_with_no_header(pipeline):
    order = {"fields": ["id", "note", "tags"], "missing": "default"}
    pipe = pipeline([{"order": order}], output={"format": "csv"})
    pipe.send({"note": 'a,"b"', "id": 1, "tags": [1, 2]}, {"id": 2, "note": ""}, {"id": 3, "note": "=1+1"})
    pipe.run()
    rows = [result.value.removesuffix(b"\n") for result in pipe.results()]
    assert rows == [b'1,"a,""b""","[1,2]"', b'2,"",', b"3,'=1+1,"]


def test_a_pivot_may_give_more_results_than_the_producer_queues(pipeline):
    count = 500_000
    pipe = pipeline([{"pivot": {"field": "/r"}}], topic_config={"max.message.bytes": 8 << 20})
    pipe.send({"h": "x", "r": list(range(count))}, {"h": "next", "r": [0]})
    pipe.run()

    values = [result.value for result in pipe.results()]
    assert len(values) == count + 1
    assert [n for n in range(count) if values[n] != b'{"h":"x","r":%d}' % n][:5] == []
    assert values[-1] == b'{"h":"next","r":0}'
    assert pipe.letters() == []


def test_offsets_advance_when_every_record_is_dropped(pipeline, delivery):
    pipe = pipeline([{"filter": {"keep": "/n < 0"}}], delivery=delivery)
    pipe.send({"n": 1}, {"n": 2})
    pipe.run()
    assert pipe.results() == []
    assert pipe.committed() == {0: 2}


def test_aborted_input_is_skipped_and_trailing_markers_are_committed(pipeline, kafka, delivery):
    pipe = pipeline(delivery=delivery)
    upstream = kafka.producer({"transactional.id": kafka.name()})
    upstream.init_transactions()
    for n, end in enumerate([upstream.abort_transaction, upstream.commit_transaction] * 2):
        upstream.begin_transaction()
        kafka.produce(pipe.input, [{"n": n}], upstream)
        end()
    kafka.read(pipe.input)  # Returns once the last marker is written.
    pipe.run()
    assert pipe.values() == [{"n": 1}, {"n": 3}]
    assert pipe.committed() == kafka.end_offsets(pipe.input)


def test_until_end_resumes_where_the_last_run_ended(pipeline, delivery):
    pipe = pipeline(partitions=3, delivery=delivery)
    pipe.run()
    assert pipe.results() == []
    for n in range(2):
        pipe.send(Message({"n": n}, partition=1))
        pipe.run()
    pipe.run()
    assert pipe.values() == [{"n": 0}, {"n": 1}]


def test_until_end_exits_although_input_keeps_coming(pipeline):
    pipe = pipeline()
    pipe.send(*({"n": n} for n in range(100)))
    worker = pipe.start("--until-end")
    sent, deadline = 100, time.monotonic() + 60
    while worker.running:
        assert time.monotonic() < deadline, "the worker follows the topic instead of stopping"
        pipe.send({"n": sent})
        sent += 1

    assert worker.wait() == 0
    committed = pipe.committed()[0]
    assert committed >= 100
    assert pipe.values() == [{"n": n} for n in range(committed)]


def test_until_end_waits_for_the_whole_group(pipeline):
    pipe = pipeline(partitions=4)
    pipe.send(*(Message({"n": n}, partition=n % 4) for n in range(20_000)))
    for worker in [pipe.start("--until-end") for _ in range(2)]:
        assert worker.wait() == 0
        assert pipe.lag() == 0
    assert sorted(value["n"] for value in pipe.values()) == list(range(20_000))


def test_a_trickle_of_input_is_not_committed_message_by_message(pipeline, kafka):
    pipe = pipeline(commit_interval="1s")
    pipe.send({"n": 0})
    began = time.monotonic()
    worker, producer = pipe.start(), kafka.producer()
    pipe.wait_caught_up()
    for n in range(1, 60):
        kafka.produce(pipe.input, [{"n": n}], producer)
        time.sleep(0.03)
    pipe.wait_caught_up()
    worker.stop()
    commit_markers = kafka.end_offsets(pipe.output)[0] - len(pipe.results(60))
    assert 2 <= commit_markers <= 2 + 2 * (time.monotonic() - began)


def test_sigterm_commits_and_leaves_the_group(pipeline, kafka, delivery):
    pipe = pipeline(delivery=delivery, commit_interval="5s")
    kafka.create_topic(pipe.output)
    pipe.send(*({"n": n} for n in range(1000)))
    worker = pipe.start()
    wait_until(lambda: kafka.end_offsets(pipe.output)[0], "a result, committed or not")
    worker.stop()

    assert kafka.members(pipe.group) == []
    committed = pipe.committed()[0]
    assert committed > 0
    assert pipe.values() == [{"n": n} for n in range(committed)]
    pipe.run()
    assert pipe.values() == [{"n": n} for n in range(1000)]
