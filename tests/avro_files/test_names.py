"""Names pick a value's column and its branch of a union."""

import io
import json

import fastavro
import pytest

from support.avro import (
    container,
    container_schema,
    datum,
    field_types,
    from_container,
    logical,
    original_names,
    raw_container,
    record,
)
from support.worker import flatmill, write_pipeline

OPENED, CLOSED = record("Opened", id="int"), record("Closed", id="int")
INTS = {"type": "map", "values": "int"}


def enum(name, *symbols):
    return {"type": "enum", "name": name, "symbols": list(symbols)}


def fixed(name):
    return {"type": "fixed", "name": name, "size": 1}


def named_values(data):
    return [row["e"] for row in fastavro.reader(io.BytesIO(data), return_named_type=True)]


def events(branches, *values):
    return container(record("R", e=branches), [{"e": value} for value in values])


def body(data):
    return b"".join(block.bytes_.getvalue() for block in fastavro.block_reader(io.BytesIO(data)))


@pytest.fixture
def derive(tmp_path):
    def run(data, **output):
        pipeline = {
            "input": {"format": "avro" if isinstance(data, bytes) else "json"},
            "stages": [{"filter": {"keep": "true"}}],
            "output": {"format": "avro", **output},
        }
        done = flatmill("apply", write_pipeline(tmp_path / "p.yaml", pipeline), stdin=data, text=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_twins_in_different_namespaces_stay_apart(apply):
    values = [("a.Event", {"id": 1}), ("b.Event", {"id": 2})]
    data = events([record("a.Event", id="int"), record("b.Event", id="int")], *values)
    assert named_values(apply(data, to="avro").data) == values


def test_twins_stay_apart_beside_a_map_without_a_name(apply):
    schema = record("R", e=[OPENED, CLOSED], fix="boolean")
    values = [("Opened", {"id": 1}), ("Closed", {"id": 2})]
    stages = [{"set": {"field": "/e", "value": {"id": 0}, "when": "/fix"}}]
    nameless = ("FlatmillRecord_e", {"id": 0})
    for position in range(3):
        rows = [{"e": value, "fix": False} for value in values]
        rows.insert(position, {"e": values[0], "fix": True})
        out = apply(container(schema, rows), stages, to="avro").data
        assert named_values(out) == [*values[:position], nameless, *values[position:]]


@pytest.mark.parametrize(
    ("branches", "value", "given"),
    [
        ([OPENED, CLOSED], ("Closed", {"id": 2}), ["null", OPENED]),
        ([OPENED, CLOSED], ("Closed", {"id": 2}), [OPENED, record("Closed", id="string")]),
        ([CLOSED, INTS], ("Closed", {"id": 2}), [INTS, record("Closed", id="string")]),
        ([CLOSED, INTS], ("map", {"id": 2}), [CLOSED, {"type": "map", "values": "string"}]),
        ([enum("A", "X"), enum("B", "X")], ("B", "X"), [enum("A", "X"), enum("B", "Y")]),
        ([enum("A", "X"), enum("B", "X")], ("B", "X"), ["null", enum("A", "X")]),
        ([fixed("A"), fixed("B")], ("B", b"x"), ["null", fixed("A")]),
    ],
)
def test_a_value_never_becomes_its_twin(apply, branches, value, given):
    assert apply(events(branches, value), to=record("R", e=given), letters=True).codes == ["schema_mismatch"]


@pytest.mark.parametrize(
    ("given", "text"),
    [
        ([OPENED, CLOSED], '{"id":1}'),
        ([enum("A", "X"), enum("B", "X")], '"X"'),
        ([fixed("A"), fixed("B")], '"eA=="'),
    ],
)
def test_a_value_without_a_name_must_fit_only_one_twin(apply, given, text):
    outcome = apply(f'{{"e":{text}}}', to=record("R", e=given), letters=True)
    assert outcome.codes == ["schema_mismatch"]
    assert "/e fits both" in outcome.letters[0]["message"]


def test_an_alias_or_the_content_picks_a_renamed_branch(apply):
    data = events([OPENED, CLOSED], ("Closed", {"id": 2}))
    for given in (
        [record("Begun", id="int"), {**record("Ended", id="int"), "aliases": ["Closed"]}],
        [record("Begun", at="int"), record("Ended", id="int")],
    ):
        assert named_values(apply(data, to=record("R", e=given)).data) == [("Ended", {"id": 2})]


@pytest.mark.parametrize("name", ["grüße", "gr_e"])
def test_a_field_with_an_original_name_matches_no_other(apply, name):
    schema = container_schema(apply('{"größe":1}', to="avro").data)
    outcome = apply(json.dumps({name: 2}) + '{"größe":3}', to=schema, letters=True)
    assert (outcome.codes, from_container(outcome.data)) == (["schema_mismatch"], [{"gr_e": 3}])


def test_derived_results_can_be_written_with_their_own_schema(apply):
    data = apply('{"größe":1}', to="avro").data
    assert from_container(apply(data, to=container_schema(data)).data) == [{"gr_e": 1}]


def test_escaped_names_do_not_depend_on_arrival(derive):
    names = {
        "gr_u00f6_u00dfe": "größe",
        "gr_u00fc_u00dfe": "grüße",
        "gr_u005fu00f6_u005fu00dfe": "gr_u00f6_u00dfe",
        "_u0031_u002ea": "1.a",
        "_U0001f600": "\U0001f600",
        "_u1f600": "\u1f600",
        "_U00000000": "",
        "a_b": "a_b",
    }
    lines = [json.dumps({name: 1}) for name in names.values()]
    for order in (lines, lines[::-1]):
        assert original_names(container_schema(derive("".join(order), field_names="escape"))) == names


def test_the_top_record_can_be_named(derive):
    address = record("Address", city="string")
    rows = [{"home": {"city": "a"}, "work": {"city": "b"}}]
    out = derive(container(record("R", home=address, work="Address"), rows), record_name="shop.Order")
    assert (container_schema(out)["name"], from_container(out)) == ("shop.Order", rows)
    assert container_schema(derive("", record_name="shop.Order"))["name"] == "shop.Order"


JAVA = record(
    "com.example.Outer$.R",
    **{
        "user-id": "int",
        'a"b': enum("E-1", "x-y", 'q"'),
        "end": logical("long", "time-micros"),
        "inner": record("my-topic.9.In$", n="int"),
    },
)
JAVA_DATUM = b"".join(datum("long", number) for number in (7, 1, 86_400_000_000, 3))
JAVA_VALUE = {"user-id": 7, 'a"b': 'q"', "end": "24:00:00.000000", "inner": {"n": 3}}


def test_what_java_writes_is_read(apply):
    data = raw_container(JAVA, (1, JAVA_DATUM))
    assert [json.loads(line) for line in apply(data).lines] == [JAVA_VALUE]
    assert JAVA_DATUM in apply(data, to=JAVA).data


def test_what_java_writes_gets_legal_names(apply):
    out = apply(raw_container(JAVA, (1, JAVA_DATUM)), to="avro").data
    types = field_types(container_schema(out))
    assert list(types) == ["user_id", "a_b", "end", "inner"]
    assert (types["a_b"], types["inner"][1]["name"]) == (["null", "string"], "my_topic._9.In_")
    assert list(json.loads(apply(out).lines[0]).values()) == list(JAVA_VALUE.values())


def test_illegal_namespaces_become_legal_and_stay_apart(apply):
    branches = [record("my-topic.Value", id="int"), record("my_topic.Value", id="int")]
    data = events(branches, ("my-topic.Value", {"id": 1}), ("my_topic.Value", {"id": 2}))
    out = apply(data, to="avro").data
    assert named_values(out) == [("my_topic.Value", {"id": 1}), ("my_topic.Value_2", {"id": 2})]
    assert body(apply(data, to=container_schema(out)).data) == body(out)


def test_a_schema_file_may_have_comments(derive, tmp_path):
    (tmp_path / "out.avsc").write_text(
        '/* Licence\n * "text */ {"type": "record", // one\r\n "name": "R", "doc": "a \\" // b /* c",\n'
        '"fields": [{"name": "a", "type": "int"}]} // end'
    )
    out = derive('{"a":1}', schema="out.avsc")
    assert (container_schema(out)["doc"], from_container(out)) == ('a " // b /* c', [{"a": 1}])
