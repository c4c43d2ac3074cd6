"""Seeded schemas and values through stages that should give them back, with every type and union branch.

What a stage cannot give back is left out of its input. Only `flatten` needs that:
- A null that stands for a record, which becomes that record's fields, each null.
- A map's key that holds the separator or ends in an index, which `unflatten` splits.
With a derived schema, the top record's own name and attributes are not compared: it is FlatmillRecord.
"""

import io
import json

import fastavro
import pytest

from support.avro import array, container, container_schema, record
from support.scale import scaled

from .generate import Generator, Kind, same

SEEDS = range(scaled(10, 400))
NAMED = ("record", "enum", "fixed")
ATTRIBUTES = [
    {"connect.name": "io.debezium.time.MicroTimestamp", "connect.version": 1},
    {"connect.type": "int32"},
    {"connect.parameters": {"length": "12", "allowed": 'a,"b"'}},
    {"confluent:tags": ["PII"]},
]


class Schemas(Generator):
    """Adds attributes, twin records, types that are used twice, and records that hold themselves."""

    def __init__(self, seed, flattened):
        super().__init__(seed)
        self.flattened = flattened
        self.earlier = []

    def text(self):
        awkward = ["0", "1", "[x]"] + ([] if self.flattened else ["a.b", "a[0]"])
        return self.choice(awkward) if self.random() < 0.2 else super().text()

    def any(self, depth):
        luck = self.random()
        if luck < 0.1 and self.earlier:
            return self.choice(self.earlier)
        kind = self.tree(depth) if luck > 0.95 and depth > 0 else super().any(depth)
        if kind.schema != "null" and self.random() < 0.3:
            spelled = {"type": kind.schema} if isinstance(kind.schema, str) else kind.schema
            kind = Kind(spelled | self.choice(ATTRIBUTES), kind.make, kind.looks)
        if depth <= 1:
            self.earlier.append(kind)
        return kind

    def tree(self, depth):
        name, leaf = self.name(), self.field(depth - 2)

        def make(levels=2):
            children = [make(levels - 1)[0] for _ in range(self.randint(0, levels))]
            return same({"leaf": leaf.make()[0], "children": children})

        return Kind(record(name, leaf=leaf.schema, children=array(name)), make, "map")

    def twins(self, kind):
        return [
            Kind(kind.schema | {"name": self.name()}, kind.make, "map") for _ in range(self.randint(2, 3))
        ]

    def union(self, branches):
        branches = list({kind.branch: kind for kind in branches}.values())
        self.shuffle(branches)
        chosen = branches
        if self.flattened and len(branches) == 2:
            records = [k for k in branches if isinstance(k.schema, dict) and k.schema["type"] == "record"]
            chosen = records if records and any(k.schema == "null" for k in branches) else branches

        def make():
            kind = self.choice(chosen)
            return same((kind.branch, kind.make()[0]))

        return Kind([kind.schema for kind in branches], make, "any")

    def field(self, depth):
        if self.random() < 0.55:
            return self.any(depth)
        branches = [self.any(depth) for _ in range(self.randint(1, 3))]
        if depth > 0 and self.random() < 0.4:
            branches = branches[1:] + self.twins(self.record(depth - 1))
        if self.random() < 0.5:
            branches.append(Kind("null", lambda: same(None), "null"))
        return self.union(branches)

    def top(self):
        """A schema whose top is a record or a union of twins, values with distinct ids, and its fields."""
        top, ids = self.record(4), iter(range(12))
        fields = [*top.schema["fields"], {"name": "id", "type": "long"}]
        kind = Kind(top.schema | {"fields": fields}, lambda: same(top.make()[0] | {"id": next(ids)}), "map")
        if self.random() < 0.3:
            kind = self.union(self.twins(kind))
        return (
            defined_once(kind.schema, set()),
            [kind.make()[0] for _ in range(12)],
            [f["name"] for f in fields],
        )


def with_children(schema, change):
    changed = {key: change(schema[key]) for key in ("items", "values") if key in schema}
    if "fields" in schema:
        changed["fields"] = [{"name": f["name"], "type": change(f["type"])} for f in schema["fields"]]
    return schema | changed


def defined_once(schema, names):
    if isinstance(schema, list):
        return [defined_once(branch, names) for branch in schema]
    if isinstance(schema, str):
        return schema
    if schema.get("name") in names:
        return schema["name"]
    if schema["type"] in NAMED:
        names.add(schema["name"])
    return with_children(schema, lambda child: defined_once(child, names))


def labelled(schema, labels):
    """The same bytes, read so that each value is a map from a description of its type to the bare value."""
    if isinstance(schema, list):
        return [labelled(branch, labels) for branch in schema]
    if isinstance(schema, str) and schema in labels:
        return f"{schema}_labelled"
    schema = {"type": schema} if isinstance(schema, str) else schema
    label = {key: value for key, value in schema.items() if key not in ("fields", "items", "values")}
    name = schema["name"] if schema["type"] in NAMED else f"test.Unnamed{len(labels)}"
    labels.add(name)
    bare = with_children(schema, lambda child: labelled(child, labels))
    bare.pop("logicalType", None)
    return record(f"{name}_labelled", **{json.dumps(label, sort_keys=True): bare})


def read(data):
    schema = fastavro.parse_schema(labelled(container_schema(data), set()))
    blocks = fastavro.block_reader(io.BytesIO(data))
    return [fastavro.schemaless_reader(b.bytes_, schema) for b in blocks for _ in range(b.num_records)]


def exactly(value):
    """Tells -0.0 from 0.0 and true from 1, and keeps the order of everything."""
    return json.dumps(value, default=bytes.hex, indent=0).splitlines()


def below_top(value):
    (fields,) = value.values()
    return dict(sorted(fields.items()))


MERGE = {"merge": {"group_by": "/id"}}
CHAINS = {
    "flatten": lambda _: [{"flatten": {}}, {"unflatten": {}}],
    "flatten twice": lambda _: [{"flatten": {"max_depth": 2}}, {"flatten": {}}, {"unflatten": {}}],
    "flatten across a merge": lambda _: [{"flatten": {}}, MERGE, {"unflatten": {}}],
    "order": lambda names: [{"order": {"fields": names[::-1]}}],
    "merge": lambda _: [MERGE],
    "collect": lambda _: [
        {"merge": {"group_by": "/id", "strategy": "collect", "into": "/all"}},
        {"pivot": {"field": "/all", "target": "/", "copy_all_fields": False}},
    ],
    "edits": lambda _: [
        {"set": {"field": "/pairs", "value": [{"key": "k"}]}},
        {"set": {"field": "/pairs[0]/value", "from": "/f0"}},
        {"remove": {"fields": "/f0"}},
        {"to_map": {"field": "/pairs"}},
        {"set": {"field": "/rows", "value": [{}]}},
        {"rename": {"fields": {"/pairs/k": "/rows[0]/f0"}}},
        {"remove": {"fields": "/pairs"}},
        {"pivot": {"field": "/rows", "target": "/"}},
    ],
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("chain", CHAINS)
def test_values_come_back_with_their_types(apply, chain, seed):
    generator = Schemas(seed, flattened=chain.startswith("flatten"))
    schema, values, names = generator.top()
    stages = CHAINS[chain](names)
    data = container(schema, values)
    assert exactly(read(apply(data, stages, to=schema).data)) == exactly(read(data))
    for arrival in (values, generator.sample(values, len(values))):
        data = container(schema, arrival)
        results = read(apply(data, stages, to="avro").data)
        assert exactly(list(map(below_top, results))) == exactly(list(map(below_top, read(data))))
