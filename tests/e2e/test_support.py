"""The other tests trust the reader to see all that was committed and nothing else."""

import threading

from support.records import Message


def test_a_message_is_read_back_whole(kafka):
    topic = kafka.create_topic(partitions=6)
    headers = [("a", b"1"), ("a", b"\xff"), ("none", None)]
    kafka.produce(topic, [Message({"n": 1}, "order-1", headers, 1234), Message(None, "k", partition=5)])

    assert kafka.read(topic) == [
        Message(b'{"n":1}', b"order-1", headers, 1234, partition=4, offset=0, topic=topic),
        Message(None, b"k", [], kafka.read(topic)[1].timestamp, partition=5, offset=0, topic=topic),
    ]


def test_the_reader_skips_aborted_records_and_outwaits_an_open_transaction(kafka):
    topic = kafka.create_topic()
    producer = kafka.producer({"transactional.id": kafka.name()})
    producer.init_transactions()
    producer.begin_transaction()
    kafka.produce(topic, ["aborted"], producer)
    producer.abort_transaction()
    assert kafka.read(topic) == []

    producer.begin_transaction()
    kafka.produce(topic, ["late"], producer)
    kafka.produce(topic, ["behind it"])
    commit = threading.Timer(1, producer.commit_transaction)
    commit.start()
    assert [message.value for message in kafka.read(topic)] == [b"late", b"behind it"]
    commit.join()
