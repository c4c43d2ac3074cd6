"""What the tests of Avro on Kafka share."""

import functools
import json

from support.avro import from_datum, original_names

AVRO = {"format": "avro"}
FLATTEN = [{"flatten": {"separator": "_"}}]


def schema_file(folder, schema, name="schema.avsc"):
    (folder / name).write_text(json.dumps(schema))
    return name


def serve(proxy, routes):
    """Has the proxy stand for a registry with these descriptions of schemas, by path, and no others."""

    def answer(_, path):
        found = routes.get(path, routes.get(path.partition("?")[0]))
        if found is None:
            return 404, b'{"error_code":40403}'
        return 200, json.dumps({**found, "schema": json.dumps(found["schema"])}).encode()

    proxy.intercept = answer


def schema_id(message):
    assert message.value[0] == 0
    return int.from_bytes(message.value[1:5], "big")


def read_results(registry, messages, reader_schema=None):
    """Confluent-framed results, each by the schema that it names."""
    schema = functools.cache(registry.schema)
    return [from_datum(schema(schema_id(message)), message.value[5:], reader_schema) for message in messages]


def read_with_latest(registry, subject, messages):
    """Flat results by the subject's last schema, under their original names and without nulls."""
    latest = registry.latest(subject)
    names = original_names(latest)
    return [
        {names[name]: value for name, value in result.items() if value is not None}
        for result in read_results(registry, messages, latest)
    ]
