"""Seeded schemas and values, both ways against fastavro."""

import io

import fastavro
import pytest

from support.avro import container, exact_json, from_container
from support.scale import scaled

from .generate import sample

SEEDS = range(scaled(40, 1000))
CODECS = ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"]


def block_bytes(data):
    return b"".join(block.bytes_.getvalue() for block in fastavro.block_reader(io.BytesIO(data)))


@pytest.mark.parametrize("seed", SEEDS)
def test_values_read_as_their_json_forms_and_keep_their_types(apply, seed):
    schema, values, forms = sample(seed)
    data = container(schema, values, codec=CODECS[seed % len(CODECS)], sync_interval=500)
    assert [exact_json(line) for line in apply(data).lines] == forms
    assert block_bytes(apply(data, to=schema).data) == block_bytes(data)
    assert repr(from_container(apply(data, to="avro").data)) == repr(from_container(data))


@pytest.mark.parametrize("seed", SEEDS)
def test_json_forms_convert_back(apply, seed):
    schema, values, _ = sample(seed, distinct_looks=True)
    data = container(schema, values)
    assert block_bytes(apply(apply(data).data.decode(), to=schema).data) == block_bytes(data)
