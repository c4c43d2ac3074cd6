"""Avro through a real broker and registry: framings, types, and stored state."""

import datetime
import json
import uuid
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from fastavro.schema import fingerprint, to_parsing_canonical_form

from support.avro import (
    array,
    confluent,
    container,
    datum,
    decimal,
    field_types,
    from_container,
    from_datum,
    logical,
    record,
)
from support.records import Message

from .avro_support import AVRO, FLATTEN, read_results, schema_file, schema_id

MICROS = logical("long", "timestamp-micros")
MOMENT = datetime.datetime(2023, 11, 14, 22, 13, 20, 123456, datetime.timezone.utc)
NESTED, FLAT = record("Nested", a=record("A", b="int")), record("Flat", a_b="int")


def test_confluent_serializers_on_both_sides(avro_pipeline, registry):
    line = record("Line", sku="string", price=decimal(6, 2))
    order = record("Order", id=logical("string", "uuid"), e=record("E", at=MICROS), lines=array(line))
    pipe = avro_pipeline([{"pivot": {"field": "/lines"}}, *FLATTEN], input=AVRO, output=AVRO)
    client = SchemaRegistryClient({"url": registry.url})
    lines = [{"sku": "a", "price": Decimal("-12.30")}, {"sku": "b", "price": Decimal("1.28")}]
    value = {"id": uuid.UUID(int=7), "e": {"at": MOMENT}, "lines": lines}
    serialize = AvroSerializer(client, json.dumps(order))
    pipe.send(serialize(value, SerializationContext(pipe.input, MessageField.VALUE)))
    pipe.run()
    deserialize, context = AvroDeserializer(client), SerializationContext(pipe.output, MessageField.VALUE)
    assert [deserialize(result.value, context) for result in pipe.results()] == [
        {"id": value["id"], "e_at": MOMENT, "lines_sku": item["sku"], "lines_price": item["price"]}
        for item in lines
    ]
    assert field_types(registry.latest(f"{pipe.output}-value")) == {
        "id": ["null", logical("string", "uuid")],
        "e_at": ["null", MICROS],
        "lines_sku": ["null", "string"],
        "lines_price": ["null", decimal(6, 2)],
    }


def test_a_value_keeps_its_branch_though_another_could_hold_it(avro_pipeline, registry):
    paid, refunded = record("Paid", n="int"), record("Refunded", n="int")
    schema = record("R", event=[paid, refunded, {"type": "map", "values": "int"}])
    pipe = avro_pipeline([{"filter": {"keep": "true"}}], input=AVRO, output=AVRO)
    number = registry.register(f"{pipe.input}-value", schema)
    bodies = [b"\0\2", b"\2\2", b"\4\2\2n\2\0"]
    pipe.send(*[confluent(number, body) for body in bodies])
    pipe.run()
    # The derived union starts with null, so each branch is one further on.
    assert [result.value[5] for result in pipe.results()] == [2, 4, 6]
    branches = field_types(registry.latest(f"{pipe.output}-value"))["event"][1:]
    assert [branch.get("name", "map") for branch in branches] == ["Paid", "Refunded", "map"]


def test_ids_and_guids_in_the_value_or_the_header(avro_pipeline, registry, proxy):
    pipe = avro_pipeline(input=AVRO)
    number = registry.register(f"{pipe.input}-value", NESTED)
    names = [confluent(number, b""), b"\1" + proxy.guid(number)]
    body = datum(NESTED, {"a": {"b": 1}})
    pipe.send(*[name + body for name in names] * 2)
    pipe.send(*[Message(body, headers=[("__value_schema_id", name), ("t", "1")]) for name in names])
    pipe.run()
    assert pipe.values() == [{"a.b": 1}] * 6
    assert pipe.results()[-1].headers == [("t", b"1")]
    assert len(proxy.requests) == 2


def test_references_are_resolved(avro_pipeline, registry):
    pipe = avro_pipeline(input=AVRO)

    def reference(name, schema, *references):
        subject = f"{pipe.name} {name}?"
        registry.register(subject, schema, references=references)
        return {"name": name, "subject": subject, "version": 1}

    money = reference("shop.Money", record("shop.Money", cents="long"))
    tax = reference("shop.Tax", record("shop.Tax", due="Money"), money)
    order = record("Order", total="shop.Money", tax="shop.Tax")
    number = registry.register(f"{pipe.input}-value", order, references=[money, tax])
    pipe.send(confluent(number, datum("long", 250) + datum("long", 50)))
    pipe.run()
    assert pipe.values() == [{"total.cents": 250, "tax.due.cents": 50}]


def test_wrong_messages_are_letters_with_their_bytes(avro_pipeline, registry):
    pipe = avro_pipeline(input=AVRO)
    good = confluent(registry.register(f"{pipe.input}-value", NESTED), b"\2")
    proto = registry.register(f"{pipe.name}-proto", 'syntax = "proto3"; message M {}', schemaType="PROTOBUF")
    invalid = [b"", b"\0\0", b'{"a":1}', good[:-1], good + b"\0"]
    unknown = [confluent(number, b"\2") for number in (0, 2**31 - 1, 2**32 - 1, proto)] + [b"\1" * 18]
    pipe.send(*invalid, *unknown, Message(b"\2", headers=[("__value_schema_id", "7")]), good)
    pipe.run()
    assert pipe.values() == [{"a.b": 1}]
    assert [(letter.error["code"], letter.value) for letter in pipe.letters()] == [
        *(("invalid_avro", value) for value in invalid),
        *(("unknown_schema", value) for value in unknown),
        ("invalid_avro", b"\2"),
    ]


def test_a_reader_schema_gives_every_version_one_shape(avro_pipeline, registry, tmp_path):
    old, new = record("R", a="int"), record("R", a="long", b=("string", {"default": "none"}))
    pipe = avro_pipeline(input={**AVRO, "reader_schema": schema_file(tmp_path, new)})
    first, second = (registry.register(f"{pipe.input}-value", schema) for schema in (old, new))
    pipe.send(confluent(first, b"\2"), confluent(second, b"\4\2x"))
    pipe.run()
    assert pipe.values() == [{"a": 1, "b": "none"}, {"a": 2, "b": "x"}]


def test_a_schema_of_bytes_has_no_length(avro_pipeline, registry, tmp_path):
    output = {**AVRO, "schema": schema_file(tmp_path, "bytes")}
    pipe = avro_pipeline([{"filter": {"keep": "/ == 'YWJj'"}}], input=AVRO, output=output)
    pipe.send(confluent(registry.register(f"{pipe.input}-value", '"bytes"'), b"abc"))
    pipe.run()
    assert [result.value[5:] for result in pipe.results()] == [b"abc"]


def single_object(schema, value):
    digest = bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))
    return b"\xc3\x01" + digest + datum(schema, value)


@pytest.mark.parametrize(
    ("framing", "frame", "code"),
    [("raw", datum, "invalid_avro"), ("single_object", single_object, "unknown_schema")],
)
def test_framings_with_schema_files(pipeline, tmp_path, framing, frame, code):
    pipe = pipeline(
        FLATTEN,
        input={**AVRO, "framing": framing, "schema": schema_file(tmp_path, NESTED, "in.avsc")},
        output={**AVRO, "framing": framing, "schema": schema_file(tmp_path, FLAT, "out.avsc")},
    )
    pipe.send(frame("string", "other"), frame(NESTED, {"a": {"b": 5}}))
    pipe.run()
    assert [result.value for result in pipe.results()] == [frame(FLAT, {"a_b": 5})]
    assert [letter.error["code"] for letter in pipe.letters()] == [code]


def test_a_container_is_a_batch_that_is_read_whole(pipeline):
    framed = {**AVRO, "framing": "container"}
    pipe = pipeline(FLATTEN, input=framed, output=framed)
    batch = container(NESTED, [{"a": {"b": n}} for n in range(3)], codec="deflate", sync_interval=1)
    pipe.send(batch, batch[:-1], container(record("Other", c="string"), [{"c": "x"}]))
    pipe.run()
    assert [from_container(result.value) for result in pipe.results()] == [
        *([{"a_b": n}] for n in range(3)),
        [{"a_b": None, "c": "x"}],
    ]
    assert [letter.value for letter in pipe.letters()] == [batch[:-1]]


def test_avro_to_csv(avro_pipeline, registry):
    schema = record("R", at=MICROS, price=decimal(6, 2), note="string")
    pipe = avro_pipeline(
        [{"order": {"fields": ["price", "note", "at"]}}], input=AVRO, output={"format": "csv"}
    )
    body = datum(schema, {"at": MOMENT, "price": Decimal("1.50"), "note": "a,b"})
    pipe.send(confluent(registry.register(f"{pipe.input}-value", schema), body))
    pipe.run()
    assert [result.value for result in pipe.results()] == [b'1.50,"a,b",2023-11-14T22:13:20.123456Z']


def test_a_given_schema_is_registered_for_each_route(avro_pipeline, registry, tmp_path):
    pipe = avro_pipeline(FLATTEN, output={**AVRO, "schema": schema_file(tmp_path, FLAT)})
    routed = f"{pipe.name}.large"
    pipe.update(output={"routes": [{"when": "/a_b > 9", "topic": routed}]})
    pipe.send({"a": {"b": 1}}, {"a": {"b": 10}}, {"a": {"b": 1.5}})
    pipe.run()
    assert read_results(registry, pipe.results() + pipe.kafka.read(routed)) == [{"a_b": 1}, {"a_b": 10}]
    assert registry.latest(f"{routed}-value") == registry.latest(f"{pipe.output}-value") == FLAT
    assert [letter.error["code"] for letter in pipe.letters()] == ["schema_mismatch"]


def test_latest_follows_the_subject(avro_pipeline, registry):
    pipe = avro_pipeline(FLATTEN)
    pipe.update(output={**AVRO, "schema": "latest", "subject": pipe.name})
    pipe.send({"a": {"b": 1}})
    assert f"no subject '{pipe.name}'" in pipe.run(status=1).log
    first = registry.register(pipe.name, FLAT)
    worker = pipe.start()
    pipe.results(1)
    wider = record("Flat", a_b="int", c=("int", {"default": 0}))
    second = registry.register(pipe.name, wider)
    pipe.send({"a": {"b": 2}, "c": 3})
    results = pipe.results(2)
    worker.stop()
    assert [schema_id(result) for result in results] == [first, second]
    assert from_datum(wider, results[1].value[5:]) == {"a_b": 2, "c": 3}


def test_types_survive_stored_groups_and_repartition_records(avro_pipeline, registry, scope):
    state = {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]}
    ship = ["null", record("Ship", zip="int")]
    head = record("Head", k="int", at=MICROS, total=decimal(6, 2), u=["long", "float"], s=state, ship=ship)
    tail = record("Tail", k="int", blob="bytes")
    merge = {"group_by": "/k", "scope": scope, "complete_when": "groupSize() == 2", "max_age": "1h"}
    pipe = avro_pipeline([{"merge": merge}, *FLATTEN], partitions=2, input=AVRO, output=AVRO)
    first = {"k": 1, "at": MOMENT, "total": Decimal("2.50"), "u": 0.5, "s": "PAID", "ship": None}
    for index, (schema, value) in enumerate([(head, first), (tail, {"k": 1, "blob": b"\xff"})]):
        framed = confluent(registry.register(f"{pipe.name}-{index}", schema), datum(schema, value))
        pipe.send(Message(framed, partition=index if scope == "all" else 0))
        pipe.run()
    del first["ship"]
    assert read_results(registry, pipe.results()) == [first | {"ship_zip": None, "blob": b"\xff"}]
    types = {"k": "int", "at": MICROS, "total": decimal(6, 2), "u": "float", "s": state}
    types |= {"ship_zip": "int", "blob": "bytes"}
    assert field_types(registry.latest(f"{pipe.output}-value")) == {n: ["null", t] for n, t in types.items()}


@pytest.mark.parametrize(
    ("output", "mistake"),
    [
        ({**AVRO, "record_name": "my-order"}, "'record_name' must be an Avro name"),
        ({**AVRO, "schema": "latest", "field_names": "escape"}, "'field_names' is for a derived schema"),
        ({"record_name": "Order"}, "'record_name' has no effect without 'format: avro'"),
    ],
)
def test_names_that_no_derived_schema_could_take(avro_pipeline, output, mistake):
    assert mistake in avro_pipeline(output=output).command("check", status=2).stderr
