"""Untidy JSON becomes flat Avro whose columns each have one type, as a database sink needs."""

import datetime

import pytest

from support.avro import field_types, logical

from .avro_support import AVRO, read_with_latest

EVENTS = [
    '{"row":{"id":1,"price":12,"note":null},"at":"2024-03-05T10:00:00Z","gone":null}',
    '{"row":{"id":2,"price":9.5,"note":"new"},"at":"2024-03-05T12:00:00.123+02:00","tags":["a"]}',
    '{"row":{"id":3,"price":0.07199999999999999},"at":"2024-03-05T10:00:00.123456Z","gone":null}',
    '{"row":{"id":4,"price":7},"at":1709632800}',
]


def moment(microseconds):
    return datetime.datetime(2024, 3, 5, 10, 0, 0, microseconds, datetime.timezone.utc)


ROWS = [
    {"row_id": 1, "row_price": 12, "at": moment(0)},
    {"row_id": 2, "row_price": 9.5, "row_note": "new", "at": moment(123000), "tags_0": "a"},
    {"row_id": 3, "row_price": 0.072, "at": moment(123456)},
    {"row_id": 4, "row_price": 7, "at": moment(0)},
]


@pytest.mark.parametrize("step", [1, -1], ids=["forwards", "backwards"])
def test_every_value_is_read_back_from_columns_of_one_type(avro_pipeline, registry, step):
    cast = {"cast": {"fields": {"at": "datetime"}, "epoch_unit": "s"}}
    pipe = avro_pipeline([{"flatten": {"separator": "_", "lists": "separator"}}, cast], output=AVRO)
    pipe.send(*(event.encode() for event in EVENTS[::step]))
    pipe.run()
    subject = f"{pipe.output}-value"
    assert read_with_latest(registry, subject, pipe.results()) == ROWS[::step]
    assert field_types(registry.latest(subject)) == {
        "row_id": ["null", "long"],
        "row_price": ["null", "double"],
        "row_note": ["null", "string"],
        "at": ["null", logical("long", "timestamp-micros")],
        "tags_0": ["null", "string"],
    }
