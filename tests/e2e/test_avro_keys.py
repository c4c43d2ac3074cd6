"""Keys that pass through: an Avro one's schema is registered for the output, and others are let be."""

from support.avro import confluent, record
from support.records import Message

from .avro_support import AVRO


def send_keyed(pipe, keys):
    pipe.send(*(Message({"n": 1}, key=key) for key in keys))


def assert_keys_passed(pipe, keys):
    assert ([result.key for result in pipe.results()], pipe.letters()) == (keys, [])


def key_schema(pipe, registry):
    """A schema that is this test's alone, and its id."""
    schema = {**record("Key", id="int"), "doc": pipe.name}
    return schema, registry.register(f"{pipe.input}-key", schema)


def test_a_keys_schema_is_registered_for_the_output(avro_pipeline, registry, proxy):
    pipe = avro_pipeline(output=AVRO)
    schema, number = key_schema(pipe, registry)
    subject, failures = f"{pipe.output}-key", [503]
    proxy.intercept = lambda _, path: (failures.pop(), b"") if subject in path and failures else None
    keys = [confluent(number, bytes([n])) for n in (2, 4, 6)]
    send_keyed(pipe, keys)
    pipe.run()
    assert_keys_passed(pipe, keys)
    assert registry.latest(subject) == schema
    assert proxy.requests.count(("POST", f"/subjects/{subject}/versions")) == 1


def test_a_deletes_key_may_name_its_schema_in_a_header(avro_pipeline, registry):
    pipe = avro_pipeline(input=AVRO)
    schema, number = key_schema(pipe, registry)
    pipe.send(Message(None, key=b"\2", headers=[("__key_schema_id", confluent(number, b""))]))
    pipe.run()
    assert registry.latest(f"{pipe.output}-key") == schema


def test_binary_keys_that_begin_with_a_zero_byte_are_let_be(avro_pipeline, registry, proxy):
    pipe = avro_pipeline(output=AVRO)
    _, number = key_schema(pipe, registry)
    keys = [confluent(number, b"no int"), b"\0", *(confluent(2**30 + n, b"abc") for n in range(300))]
    send_keyed(pipe, keys)
    assert "warning" not in pipe.run().log
    assert_keys_passed(pipe, keys)
    assert f"{pipe.output}-key" not in registry.call("GET", "/subjects")
    assert len(proxy.requests) < 100


def test_keys_pass_though_the_registry_refuses_their_schema(avro_pipeline, registry, proxy):
    pipe = avro_pipeline(output=AVRO)
    keys = [confluent(key_schema(pipe, registry)[1], b"\2")] * 2
    proxy.intercept = lambda _, path: (403, b"{}") if f"{pipe.output}-key" in path else None
    send_keyed(pipe, keys)
    assert pipe.run().log.count(f"not registered under '{pipe.output}-key'") == 1
    assert_keys_passed(pipe, keys)
