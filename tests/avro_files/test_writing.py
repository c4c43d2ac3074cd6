"""Given and derived output schemas."""

import io
import json
from decimal import Decimal

import fastavro
import pytest

from support.avro import (
    array,
    container,
    container_schema,
    decimal,
    field_types,
    from_container,
    logical,
    original_names,
    record,
)
from support.worker import flatmill, write_pipeline

FLATTEN = [{"flatten": {"separator": "_"}}]
MICROS = logical("long", "timestamp-micros")


def test_fields_match_by_name_alias_or_legal_name(apply):
    schema = record("R", a_0_b="int", new=("int", {"aliases": ["old"]}), _1="int", d=("int", {"default": 9}))
    data = apply('{"1":3,"old":2,"a[0].b":1}', to=schema).data
    assert from_container(data) == [{"a_0_b": 1, "new": 2, "_1": 3, "d": 9}]


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        ("int", "2147483648", "/v[0] is 2147483648, which does not fit the schema's int"),
        ("long", "1.5", "/v[0] is 1.5"),
        ("double", "9007199254740993", "double"),
        ("float", "0.123456789", "float"),
        ("string", "null", "/v[0] is null"),
        ("bytes", '"not base64"', "bytes"),
        (decimal(4, 2), "100", "decimal(4,2)"),
        (decimal(4, 2), "0.001", "decimal(4,2)"),
        (decimal(4, 2), "1e999999999", "decimal(4,2)"),
        (MICROS, '"2023-11-14T22:13:20.1234567Z"', "timestamp-micros"),
        (MICROS, '"2023-11-14T22:13:20"', "timestamp-micros"),
        (logical("int", "time-millis"), "86400001", "time-millis"),
        (logical("long", "time-micros"), "-1", "time-micros"),
        (logical("string", "uuid"), '"x"', "uuid"),
        (["null", "int", "boolean"], '"x"', "null or int or boolean"),
        (["int", record("S", a="int"), "string"], '{"a":true}', "/v[0]/a is true"),
        (record("S", a="int"), '{"a":1,"b":2}', "/v[0]/b has no field"),
        (record("S", a="int"), "{}", "/v[0] lacks 'a'"),
        (record("S", a_b="int"), '{"a.b":1,"a-b":2}', "/v[0]/a-b goes to a field"),
    ],
)
def test_what_does_not_fit_is_named_by_its_path(apply, kind, text, words):
    outcome = apply(f'{{"v":[{text}]}} {{"v":[]}}', to=record("R", v=array(kind)), letters=True)
    assert from_container(outcome.data) == [{"v": []}]
    assert outcome.codes == ["schema_mismatch"]
    assert words in outcome.letters[0]["message"]


def test_unions_inside_unions_cannot_take_exponential_time(apply):
    other = record("B", next=["null", "A", "B"], end=("int", {"default": 0}))
    schema = record("A", next=["null", "A", other], end=("int", {"default": 0}))
    text = '{"next":' * 100 + '{"next":null,"end":"x"}' + "}" * 100
    assert apply(text, to=schema, letters=True).codes == ["limit_exceeded"]


def test_logical_types_survive_flatten(apply):
    data = container(record("R", e=record("E", at=MICROS)), [{"e": {"at": 1700000000123456}}])
    out = apply(data, FLATTEN, to="avro").data
    assert field_types(container_schema(out)) == {"e_at": ["null", MICROS]}
    assert from_container(out) == [{"e_at": from_container(data)[0]["e"]["at"]}]


def test_names_become_legal_and_distinct(apply):
    out = apply('{"r":{"+1":2,"-1":0,"1":5},"é":1,"":3}', FLATTEN, to="avro").data
    names = original_names(container_schema(out))
    assert names["r_1"] == "r_1"
    (result,) = from_container(out)
    assert {names[name]: value for name, value in result.items()} == {
        "r_+1": 2,
        "r_-1": 0,
        "r_1": 5,
        "é": 1,
        "": 3,
    }


def test_a_field_takes_each_type_that_comes(apply):
    texts = ["1.5", "1", "18446744073709551617", "1e400", "true", "[1,null]", '{"a":[]}', "null"]
    out = apply("".join(f'{{"v":{text}}}' for text in texts), to="avro").data
    values = [1.5, 1.0, "18446744073709551617", "1e400", True, [1, None], {"a": []}, None]
    assert repr([result["v"] for result in from_container(out)]) == repr(values)


def test_a_type_that_cannot_join_its_union(apply):
    stages = [{"cast": {"fields": {"v": "datetime"}, "epoch_unit": "ms", "when": "/cast"}}]
    outcome = apply('{"v":1} {"v":2,"cast":true} {"v":3}', stages, to="avro", letters=True)
    assert from_container(outcome.data) == [{"v": 1}, {"v": 3}]
    assert outcome.codes == ["schema_mismatch"]


def test_cast_decimals_of_any_scale_keep_their_values(apply):
    out = apply('{"v":1.5} {"v":"19.99"} {"v":7}', [{"cast": {"fields": {"v": "decimal"}}}], to="avro").data
    assert [json.loads(line)["v"] for line in apply(out).lines] == [1.5, 19.99, 7]


def test_a_sum_may_outgrow_its_type(apply):
    data = container(record("R", k="int", n="int"), [{"k": 1, "n": 2**31 - 1}] * 2)
    out = apply(data, [{"merge": {"group_by": "k", "reduce": {"n": "sum"}}}], to="avro").data
    assert from_container(out) == [{"k": 1, "n": 2**32 - 2}]


@pytest.mark.parametrize(("precision", "total_type"), [(6, decimal(38, 2)), (38, decimal(76, 2))])
def test_a_sum_of_decimals_stays_a_decimal(apply, precision, total_type):
    nines = "9" * (precision - 2)
    rows = [{"k": 1, "n": Decimal(f"{nines}.00")}] * 2 + [{"k": 2, "n": Decimal("0.10")}]
    data = container(record("R", k="int", n=decimal(precision, 2)), rows)
    out = apply(data, [{"merge": {"group_by": "k", "reduce": {"n": "sum"}}}], to="avro").data
    assert field_types(container_schema(out))["n"] == ["null", total_type]
    assert [str(row["n"]) for row in from_container(out)] == [f"{2 * int(nines)}.00", "0.10"]


def test_a_record_goes_to_its_namesake_in_another_namespace(apply):
    def events(space):
        return record("R", event=[record(f"{space}.Paid", n="int"), record(f"{space}.Refunded", n="int")])

    out = apply(container(events("old"), [{"event": ("old.Refunded", {"n": 1})}]), to=events("new")).data
    assert list(fastavro.reader(io.BytesIO(out), return_record_name=True)) == [
        {"event": ("new.Refunded", {"n": 1})}
    ]


def test_the_limit_on_fields(apply):
    text = '{"a":1} {"b":1,"c":1} {"c":2}'
    outcome = apply(text, to="avro", limits={"schema_fields": 2}, letters=True)
    assert from_container(outcome.data) == [{"a": 1, "c": None}, {"a": None, "c": 2}]
    assert outcome.codes == ["limit_exceeded"]


def test_the_schema_command_prints_what_can_be_given_back(apply):
    text = '{"r":{"+1":2,"-1":0}}\n{"s":"x"}\n'
    done = flatmill("schema", "-e", "flatten: {separator: _}", stdin=text + "oops\n")
    assert done.returncode == 0
    assert "leaves out 1 dead letter" in done.stderr
    schema, derived = json.loads(done.stdout), apply(text, FLATTEN, to="avro").data
    assert schema == container_schema(derived)
    assert from_container(apply(text, FLATTEN, to=schema).data) == from_container(derived)


def test_the_schema_command_needs_a_result():
    done = flatmill("schema", "-e", "flatten: {}", stdin="")
    assert (done.returncode, done.stdout) == (1, "")


def test_a_wrong_schema_file_is_a_mistake_in_the_pipeline(tmp_path):
    (tmp_path / "out.avsc").write_text(json.dumps(record("R", a="strnig")))
    pipeline = {"stages": FLATTEN, "output": {"format": "avro", "schema": "out.avsc"}}
    done = flatmill("check", write_pipeline(tmp_path / "p.yaml", pipeline))
    assert done.returncode == 2
    assert "p.yaml:6:" in done.stderr
    assert "the type 'strnig' is not defined" in done.stderr
