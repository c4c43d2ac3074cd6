"""Avro schemas and bytes, through fastavro."""

import io
import json
from decimal import Decimal

import fastavro

SYNC = b"0123456789abcdef"


def record(name, /, **fields):
    """Each field is a type, or a pair of a type and the field's other attributes."""
    pairs = {key: value if isinstance(value, tuple) else (value, {}) for key, value in fields.items()}
    members = [{"name": key, "type": kind, **more} for key, (kind, more) in pairs.items()]
    return {"type": "record", "name": name, "fields": members}


def array(items):
    return {"type": "array", "items": items}


def logical(base, name, **more):
    return {"type": base, "logicalType": name, **more}


def decimal(precision, scale):
    return logical("bytes", "decimal", precision=precision, scale=scale)


def datum(schema, value):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, value)
    return out.getvalue()


def from_datum(schema, data, reader_schema=None):
    stream = io.BytesIO(data)
    value = fastavro.schemaless_reader(stream, schema, reader_schema)
    assert not stream.read()
    return value


def container(schema, values, **options):
    out = io.BytesIO()
    fastavro.writer(out, schema, values, **options)
    return out.getvalue()


def from_container(data, reader_schema=None):
    return list(fastavro.reader(io.BytesIO(data), reader_schema))


def container_schema(data):
    return json.loads(fastavro.reader(io.BytesIO(data)).metadata["avro.schema"])


def raw_container(schema, *blocks, codec="null"):
    """A container whose blocks, each a count and bytes, may hold anything."""
    metadata = {"avro.schema": json.dumps(schema).encode(), "avro.codec": codec.encode()}
    parts = [b"Obj\x01" + datum({"type": "map", "values": "bytes"}, metadata)]
    parts += [datum("long", count) + datum("bytes", data) for count, data in blocks]
    return SYNC.join(parts) + SYNC


def confluent(schema_id, body):
    return b"\0" + schema_id.to_bytes(4, "big") + body


def exact_json(text):
    return json.loads(text, parse_float=Decimal)


def original_names(schema):
    """From the names of a derived record's fields to those that they had in the results."""
    return {field["name"]: field.get("flatmill.name", field["name"]) for field in schema["fields"]}


def field_types(schema):
    return {field["name"]: field["type"] for field in schema["fields"]}
