"""How a subject of derived schemas grows, under the compatibility BACKWARD."""

from datetime import datetime

import pytest

from support.avro import confluent, datum, field_types, logical, record
from support.records import Message

from .avro_support import AVRO, FLATTEN, read_results

MICRO_TIMESTAMP = {"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}
KEEP = [{"filter": {"keep": "true"}}]


def optional(*kinds):
    return (["null", *kinds], {"default": None})


@pytest.fixture
def deriving(avro_pipeline, registry):
    """A pipeline, and its subject, which may hold a schema that an earlier release derived."""

    def make(stages=KEEP, earlier=None, output=None, **sections):
        pipe = avro_pipeline(stages, output=AVRO | (output or {}), **sections)
        subject = f"{pipe.output}-value"
        if earlier:
            registry.register(subject, {**record("FlatmillRecord", **earlier), "flatmill.extends": 0})
        registry.set_compatibility(subject, "BACKWARD")
        return pipe, subject

    return make


def test_a_field_is_left_out_until_it_has_a_value(deriving, registry):
    pipe, subject = deriving()
    pipe.send({"a": 1, "b": None}, {"a": 2, "c": None}, {"a": 3, "b": "x"}, {"a": 4, "b": None})
    pipe.run()
    assert read_results(registry, pipe.results()) == [
        {"a": 1},
        {"a": 2},
        {"a": 3, "b": "x"},
        {"a": 4, "b": None},
    ]
    assert len(registry.versions(subject)) == 2


def test_a_null_from_avro_has_its_column(deriving, registry):
    pipe, subject = deriving(input=AVRO)
    for name in "ab":
        schema = record("R", nothing="null", **{name: ["null", "int"]})
        pipe.send(confluent(registry.register(f"{pipe.name}-{name}", schema), b"\0"))
    pipe.run()
    assert field_types(registry.latest(subject)) == {"a": ["null", "int"], "b": ["null", "int"]}


def test_a_long_is_promoted_and_comes_back_for_a_number_that_needs_it(deriving, registry):
    pipe, subject = deriving()
    pipe.send({"n": 12}, {"n": 9.5}, {"n": 13})
    pipe.run()
    assert field_types(registry.latest(subject)) == {"n": ["null", "double"]}
    pipe.send({"n": 2**53 + 1})
    pipe.run()
    assert field_types(registry.latest(subject)) == {"n": ["null", "long", "double"]}
    results = read_results(registry, pipe.results(), registry.latest(subject))
    assert [result["n"] for result in results] == [12, 9.5, 13, 2**53 + 1]


def test_a_long_that_was_needed_is_never_promoted(deriving, registry):
    pipe, subject = deriving()
    numbers = [12, 2**53 + 1, 2**53 + 3, 9.5]
    for batch in (numbers[:3], numbers[3:]):
        pipe.send(*[{"n": n, "list": [n]} for n in batch])
        pipe.run()
    results = read_results(registry, pipe.results(), registry.latest(subject))
    assert results == [{"n": n, "list": [n]} for n in numbers]
    assert len(registry.versions(subject)) == 3


def test_an_earlier_subject_keeps_its_columns(deriving, registry):
    earlier = {
        "at": optional(logical("long", "timestamp-millis")),
        "made": optional("long"),
        "n": optional("long", "double"),
        "none": ("null", {"default": None}),
        "e": optional(record("FlatmillRecord_e", id=optional("int"))),
        "v": optional(record("shop.Value", id=optional("int"))),
    }
    pipe, subject = deriving([{"cast": {"fields": {"at": "datetime"}}}], earlier, input=AVRO)
    fields = {"at": "string", "made": MICRO_TIMESTAMP, "n": "long", "none": "null"}
    fields |= {"e": record("E", id="int"), "v": record("shop.Value", id="int")}
    value = {
        "at": "2024-03-05T10:15:00.123Z",
        "made": 5,
        "n": 1,
        "none": None,
        "e": {"id": 1},
        "v": {"id": 2},
    }
    for index, schema in enumerate([record("R", **fields), record("R", **fields, new=MICRO_TIMESTAMP)]):
        number = registry.register(f"{pipe.name}-{index}", schema)
        pipe.send(confluent(number, datum(schema, value | {"new": 6})))
    pipe.run()
    value["at"] = datetime.fromisoformat(value["at"])
    assert read_results(registry, pipe.results()) == [value, value | {"new": 6}]
    assert len(registry.versions(subject)) == 2
    kept = {name: kind for name, (kind, _) in earlier.items()}
    assert field_types(registry.latest(subject)) == kept | {"new": ["null", MICRO_TIMESTAMP]}


def test_record_name_renames_a_subjects_record(deriving, registry):
    pipe, subject = deriving(earlier={"a": optional("long")}, output={"record_name": "Order"})
    pipe.send({"a": 1})
    pipe.run()
    pipe.update(output={"record_name": None})
    pipe.send({"b": 2})
    pipe.run()
    assert registry.latest(subject)["name"] == "Order"
    assert len(registry.versions(subject)) == 3


def test_attributes_and_casts_survive_stored_groups_and_repartition_records(deriving, registry, scope):
    merge = {"group_by": "/k", "scope": scope, "complete_when": "groupSize() == 2", "max_age": "1h"}
    stages = [{"cast": {"fields": {"at": "datetime"}}}, {"merge": merge}, *FLATTEN]
    pipe, subject = deriving(stages, partitions=2, input=AVRO)
    head = record("Head", k="int", at="string", e=record("E", made_at=MICRO_TIMESTAMP))
    first = {"k": 1, "at": "2024-03-05T10:15:00.123Z", "e": {"made_at": 5}}
    for index, (schema, value) in enumerate([(head, first), (record("Tail", k="int"), {"k": 1})]):
        framed = confluent(registry.register(f"{pipe.name}-{index}", schema), datum(schema, value))
        pipe.send(Message(framed, partition=index if scope == "all" else 0))
        pipe.run()
    assert field_types(registry.latest(subject)) == {
        "k": ["null", "int"],
        "at": ["null", logical("long", "timestamp-micros")],
        "e_made_at": ["null", MICRO_TIMESTAMP],
    }
