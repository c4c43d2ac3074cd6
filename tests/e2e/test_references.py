"""Schemas that refer to others, and the contexts that give an id its meaning."""

import json
from urllib.parse import quote

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

from support.avro import confluent, datum, record
from support.records import Message

from .avro_support import AVRO, FLATTEN, read_results, serve

MONEY = record("shop.Money", cents=("long", {"doc": "Gross."}), unit=("string", {"default": "EUR"}))


def reference(name, subject, version=1):
    return {"name": name, "subject": subject, "version": version}


def test_extending_a_subject_keeps_its_references_and_defaults(avro_pipeline, registry):
    pipe = avro_pipeline([{"filter": {"keep": "true"}}], output=AVRO)
    subject, references = f"{pipe.output}-value", [reference("shop.Money", f"{pipe.name}-money")]
    registry.register(f"{pipe.name}-money", MONEY)
    order = record("shop.Order", price="shop.Money", state=("string", {"default": "open"}))
    registry.register(subject, order, references=references)
    first = {"price": {"cents": 1, "unit": "NOK"}, "state": "paid", "more": True}
    pipe.send(first)
    pipe.run()
    assert registry.latest(subject)["fields"][:2] == order["fields"]
    assert registry.call("GET", f"/subjects/{subject}/versions/2")["references"] == references
    deserialize = AvroDeserializer(SchemaRegistryClient({"url": registry.url}))
    assert (
        deserialize(pipe.results()[0].value, SerializationContext(pipe.output, MessageField.VALUE)) == first
    )


def test_a_referenced_type_that_grows_is_spelled_out_with_its_defaults(avro_pipeline, registry, proxy):
    pipe = avro_pipeline([{"filter": {"keep": "true"}}], output=AVRO)
    subject, references = f"{pipe.output}-value", [reference("shop.Money", f"{pipe.name}-money")]
    registry.register(f"{pipe.name}-money", MONEY)
    registry.register(pipe.name, record("shop.Order", price="shop.Money"), references=references)

    def first_version(method, path):
        """It is in another subject, since Apicurio cannot compare it with the next."""
        if method == "GET" and subject in path and all(each == "GET" for each, _ in proxy.requests):
            return registry.send(method, path.replace(subject, pipe.name))
        return None

    proxy.intercept = first_version
    value = {"price": {"cents": 1, "unit": "NOK", "net": 2}}
    pipe.send(value)
    pipe.run()
    assert read_results(registry, pipe.results()) == [value]
    assert registry.latest(subject)["fields"][0]["type"]["fields"][:2] == MONEY["fields"]


def assert_reads_both(pipe):
    pipe.send(confluent(7, b"\2\0\4\0"))
    pipe.run()
    assert pipe.letters() == []
    assert pipe.values() == [{"a_m_cents": 1, "a_m_unit": "", "b_m_cents": 2, "b_m_unit": ""}]


BOTH = {"schema": record("shop.R", a="shop.A", b="shop.B")}
BOTH["references"] = [reference("shop.A", "a"), reference("shop.B", "b")]


def test_a_type_that_two_references_each_define(avro_pipeline, proxy):
    inline = {f"/subjects/{n}/versions/1": {"schema": record(f"shop.{n.upper()}", m=MONEY)} for n in "ab"}
    serve(proxy, {"/schemas/ids/7": BOTH, **inline})
    assert_reads_both(avro_pipeline(FLATTEN, input=AVRO))


def test_a_type_that_two_references_reach_at_different_versions(avro_pipeline, proxy):
    routes = {"/schemas/ids/7": BOTH}
    for version, name in enumerate("ab", 1):
        routes[f"/subjects/money/versions/{version}"] = {"schema": {**MONEY, "doc": f"Version {version}."}}
        routes[f"/subjects/{name}/versions/1"] = {
            "schema": record(f"shop.{name.upper()}", m="shop.Money"),
            "references": [reference("shop.Money", "money", version)],
        }
    serve(proxy, routes)
    assert_reads_both(avro_pipeline(FLATTEN, input=AVRO))


PRICED = {"schema": record("shop.R", m="shop.Money"), "references": [reference("shop.Money", "money")]}


def assert_reads_priced(pipe):
    pipe.send(confluent(7, datum(MONEY, {"cents": 1, "unit": "NOK"})))
    pipe.run()
    assert pipe.values() == [{"m_cents": 1, "m_unit": "NOK"}]


def test_a_soft_deleted_reference(avro_pipeline, proxy):
    serve(proxy, {"/schemas/ids/7": PRICED, "/subjects/money/versions/1?deleted=true": {"schema": MONEY}})
    assert_reads_priced(avro_pipeline(FLATTEN, input=AVRO))


def test_a_reference_is_in_its_parents_context(avro_pipeline, proxy):
    routes = {
        "/schemas/ids/7": {**PRICED, "subject": ":.eu:orders-value"},
        f"/subjects/{quote(':.eu:money')}/versions/1": {"schema": MONEY},
    }
    serve(proxy, routes)
    assert_reads_priced(avro_pipeline(FLATTEN, input=AVRO))


def test_one_id_names_a_schema_in_each_topics_context(avro_pipeline, proxy):
    pipe = avro_pipeline(topics=3, input=AVRO)
    first, second, unregistered = pipe.inputs
    routes = {
        f"/schemas/ids/7?subject={first}-value": {"schema": record("R", first="int")},
        f"/schemas/ids/7?subject={second}-value": {"schema": record("R", second="int")},
        f"/schemas/ids/7?subject={unregistered}-value": None,
        "/schemas/ids/7": {"schema": record("R", default="int")},
    }
    serve(proxy, routes)
    for topic in pipe.inputs:
        pipe.kafka.produce(topic, [Message(confluent(7, b"\2"))])
    pipe.run()
    assert sorted(pipe.values(), key=json.dumps) == [{"default": 1}, {"first": 1}, {"second": 1}]
