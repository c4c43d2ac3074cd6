"""What `unflatten` needs to know survives the topics that a merge keeps records in."""

from support.avro import confluent, datum, record

from .avro_support import AVRO, schema_file


def test_a_flattened_record_of_a_union_is_itself_after_a_restart(avro_pipeline, registry, scope, tmp_path):
    schema = record("Top", k="long", e=[record("Opened", id="long"), record("Closed", id="long")])
    merge = {"group_by": "/k", "scope": scope, "max_age": "1h"}
    output = AVRO | {"schema": str(tmp_path / schema_file(tmp_path, schema))}
    pipe = avro_pipeline([{"flatten": {}}, {"merge": merge}, {"unflatten": {}}], input=AVRO, output=output)
    number = registry.register(f"{pipe.input}-value", schema)
    bodies = [datum(schema, {"k": k, "e": (name, {"id": 1})}) for k, name in enumerate(["Opened", "Closed"])]
    pipe.send(*(confluent(number, body) for body in bodies))
    pipe.run()
    assert not pipe.results()
    pipe.run("--close-groups")
    assert sorted(result.value[5:] for result in pipe.results()) == bodies
