"""Results and dead letters go to topics that keep them."""

import time

import pytest

from support.records import Message

DAY_MS = 86_400_000
KEEPS_ALL = {"retention.ms": -1}


def days_ago(days):
    return int(time.time() * 1000) - days * DAY_MS


def test_created_topics_keep_letters_for_ever_and_cover_the_age_of_the_input(pipeline, kafka):
    pipe = pipeline(partitions=2, topic_config=KEEPS_ALL)
    pipe.send(Message({}, timestamp=days_ago(30), partition=1), Message({}, partition=0))
    pipe.run()
    assert int(kafka.topic_config(pipe.output)["retention.ms"]) // DAY_MS == 37
    assert kafka.topic_config(pipe.dlq)["retention.ms"] == "-1"


def test_a_topic_for_fresh_input_keeps_the_brokers_retention(pipeline, kafka):
    pipe = pipeline()
    pipe.send({})
    pipe.run()
    assert int(kafka.topic_config(pipe.output)["retention.ms"]) == 7 * DAY_MS


@pytest.mark.parametrize("way_out", ["retention", "now", "timestamp()"])
def test_a_backlog_that_is_older_than_the_outputs_retention_stops_the_worker(pipeline, kafka, way_out):
    pipe = pipeline(topic_config=KEEPS_ALL)
    kafka.create_topic(pipe.output)
    pipe.send(Message({"n": 1}, timestamp=days_ago(30)), {"n": 2})
    log = pipe.run(status=1).log
    assert [
        way
        for way in ("retention.ms", "output.timestamp: now", "output.timestamp: timestamp()")
        if way not in log
    ] == []
    assert pipe.results() == []

    if way_out == "retention":
        kafka.configure_topic(pipe.output, "retention.ms", 31 * DAY_MS)
    else:
        pipe.update(output={"timestamp": way_out})
    pipe.run()
    assert pipe.committed() == {0: 2}


def test_one_old_record_among_recent_ones_stops_nothing(pipeline, kafka):
    pipe = pipeline()
    kafka.create_topic(pipe.output)
    pipe.send({"n": 1})
    pipe.run()
    pipe.send(Message({"n": 2}, timestamp=1000))
    pipe.run()
    assert pipe.values() == [{"n": 1}, {"n": 2}]


def test_a_replay_does_not_write_results_that_would_be_deleted(pipeline, kafka):
    pipe = pipeline([{"cast": {"fields": {"n": "long"}}}], topic_config=KEEPS_ALL)
    kafka.create_topic(pipe.output)
    pipe.send(Message({"n": "x"}, timestamp=days_ago(30)))
    pipe.run()
    pipe.update(stages=[{"flatten": {}}])
    assert "output.timestamp: now" in pipe.command("dlq replay", status=1).stderr
    pipe.update(output={"timestamp": "now"})
    pipe.command("dlq replay")
    assert pipe.values() == [{"n": "x"}]


def test_a_computed_timestamp_that_is_past_the_retention_is_a_letter(pipeline):
    pipe = pipeline(output={"timestamp": "/t"})
    pipe.send({"t": days_ago(30)}, {"t": days_ago(1)})
    pipe.run()
    assert (len(pipe.results()), [letter.error["code"] for letter in pipe.letters()]) == (1, ["rejected"])
