"""A record keeps its name through the stages, so that it never becomes another record of its union."""

import io

import fastavro
import pytest

from support.avro import array, container, container_schema, field_types, record

OPENED, CLOSED = record("Opened", id="long"), record("Closed", id="long")
EVENTS = [("Opened", {"id": 1}), ("Closed", {"id": 2})]


def read(outcome):
    return list(fastavro.reader(io.BytesIO(outcome.data), return_record_name=True))


@pytest.mark.parametrize(
    "stages",
    [
        [{"flatten": {}}],
        [{"unflatten": {}}],
        [{"order": {"fields": ["id"]}}],
        [{"flatten": {"target": "/"}}],
        [{"set": {"field": "l", "value": [{}]}}, {"pivot": {"field": "l", "target": "/"}}],
        [
            {"set": {"field": "/l", "from": "arrayOf(/id)"}},
            {"pivot": {"field": "l", "target": "id", "copy_all_fields": False}},
        ],
        [{"merge": {"group_by": "/id", "strategy": "collect", "into": "l"}}, {"remove": {"fields": "l"}}],
    ],
    ids=str,
)
def test_the_top_record_does_not_become_its_twin(apply, stages):
    schema = [OPENED, CLOSED]
    assert read(apply(container(schema, EVENTS), stages, to=schema)) == EVENTS


@pytest.mark.parametrize(
    "stages",
    [
        [{"flatten": {"source": "/e"}}],
        [{"unflatten": {"source": "/e"}}],
        [{"flatten": {}}, {"cast": {"fields": {"e.id": "long"}}}, {"unflatten": {}}],
        [{"flatten": {}}, {"set": {"field": "e.id", "from": "/n"}}, {"unflatten": {}}],
        [{"flatten": {}}, {"order": {"fields": ["n", "e.id"]}}, {"unflatten": {}}],
    ],
    ids=str,
)
def test_a_nested_record_does_not_become_its_twin(apply, stages):
    schema = record("Top", e=[OPENED, CLOSED], n="long")
    values = [{"e": event, "n": event[1]["id"]} for event in EVENTS]
    assert read(apply(container(schema, values), stages, to=schema)) == values


def test_twins_with_equal_fields_are_different_items_of_a_merged_list(apply):
    schema = record("Top", k="long", events=array([OPENED, CLOSED]))
    opened, closed = ("Opened", {"id": 1}), ("Closed", {"id": 1})
    data = container(schema, [{"k": 1, "events": [event]} for event in (opened, closed, opened, closed)])
    merged = apply(data, [{"merge": {"group_by": "/k", "arrays": "union"}}], to=schema)
    assert read(merged) == [{"k": 1, "events": [opened, closed]}]


@pytest.mark.parametrize(
    "stage", [{"set": {"field": "/e/id", "value": 3}}, {"flatten": {"source": "/e"}}], ids=str
)
def test_a_null_record_that_is_filled_in_has_its_name(apply, stage):
    data = container(record("Top", e=["null", OPENED]), [{"e": None}])
    null, derived = field_types(container_schema(apply(data, [stage], to="avro").data))["e"]
    assert (null, derived["name"]) == ("null", "Opened")


def test_a_flattened_field_keeps_its_attributes(apply):
    moment = {"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}
    schema = record("Top", after=["null", record("Row", at=moment)])
    for after in ({"at": 5}, None):
        flat = apply(container(schema, [{"after": after}]), [{"flatten": {"separator": "_"}}], to="avro")
        assert field_types(container_schema(flat.data)) == {"after_at": ["null", moment]}
