"""Each of `limits`, at its value and one past it."""

import io

import fastavro
import pytest

from support.scale import scaled

from .cases import NEXT, assert_passed, assert_refused, line, setting

MIB = 1 << 20
SIZE, SIZE_OPTIONS = setting("message_size", 2 * MIB, 256 * MIB)
LARGE = {"memory_mib": scaled(128, 2048), "seconds": scaled(5, 60)}
PIVOT = ["pivot: {field: /l}"]
DEPTHS = pytest.mark.parametrize(("depth", "options"), [(512, {}), (2048, {"depth": 2048})])


def text_record(size):
    return b'{"s":"' + b"x" * (size - 8) + b'"}\n'


def nested(depth):
    return b'{"a":' * depth + b"1" + b"}" * depth + b"\n"


def container(fields, *records):
    schema = {"type": "record", "name": "R", "fields": [{"name": n, "type": t} for n, t in fields.items()]}
    file = io.BytesIO()
    fastavro.writer(file, schema, records, codec="zstandard", sync_interval=1)
    return file.getvalue()


def test_the_size_of_a_message(apply):
    options = LARGE | SIZE_OPTIONS
    assert_passed(apply(text_record(SIZE), **options), text_record(SIZE))
    assert_refused(apply(text_record(SIZE + 1) + NEXT, **options), "limits.message_size")


def test_a_message_far_past_its_size_is_not_held(apply):
    outcome = apply(text_record(96 * MIB) + NEXT, memory_mib=64, message_size=MIB)
    assert_refused(outcome, "limits.message_size")


def test_the_size_of_a_result(apply):
    stages, added = ["set: {field: /n, value: 1}"], b',"n":1}\n'
    options = LARGE | SIZE_OPTIONS
    assert_passed(apply(text_record(SIZE - 6), stages, **options), text_record(SIZE - 6)[:-2] + added)
    outcome = apply(text_record(SIZE - 5) + NEXT, stages, **options)
    assert_refused(outcome, f"the result has {SIZE + 1} bytes", NEXT[:-2] + added)


def test_the_size_of_a_decoded_record(apply):
    def run(size):
        data = container({"s": "string"}, {"s": "x" * (size - 8)}, {"s": ""})
        return apply(data, args=["--input-format", "avro"], **LARGE, **SIZE_OPTIONS)

    assert_passed(run(SIZE), text_record(SIZE) + text_record(8))
    assert_refused(run(SIZE + 1), "limits.message_size", text_record(8))


@DEPTHS
def test_the_depth_of_a_message(apply, depth, options):
    assert_passed(apply(nested(depth), **options), nested(depth))
    assert_refused(apply(nested(depth + 1) + NEXT, **options), "limits.depth")
    assert_refused(apply(nested(1_000_000) + NEXT, **options), "limits.depth")


@DEPTHS
def test_the_depth_of_a_result(apply, depth, options):
    stages = ["set: {field: /, from: arrayOf(/)}"]
    assert_passed(apply(nested(depth - 1), stages, **options), b"[%s]\n" % nested(depth - 1).strip())
    assert_refused(apply(nested(depth) + NEXT, stages, **options), "limits.depth", b"[%s]\n" % NEXT.strip())


@DEPTHS
def test_the_deepest_record_passes_the_stages_that_recurse(apply, depth, options):
    stages = ["flatten: {}", "unflatten: {}", "remove: {fields: //b}", "merge: {group_by: /a}"]
    assert_passed(apply(nested(depth) * 2, stages, **options), nested(depth))


def test_records_per_message(apply):
    most, options = setting("records_per_message", 10_000, 1_000_000)
    assert_passed(apply(line({"l": [0] * most}) * 2, PIVOT, **LARGE, **options), b'{"l":0}\n' * most * 2)
    outcome = apply(line({"l": [0] * (most + 1)}) + NEXT, PIVOT, **LARGE, **options)
    assert_refused(outcome, "limits.records_per_message", b'{"l":1}\n')


@pytest.mark.parametrize("last", [[], ["filter: {keep: /l == 1}"]], ids=["kept", "discarded"])
def test_pivots_that_multiply_stop_at_the_default(apply, last):
    stages = [f"pivot: {{field: /{name}, missing: pass}}" for name in "abl"] + last
    billion = line({name: [0] * 1000 for name in "abl"})
    assert_refused(apply(billion + NEXT, stages), "limits.records_per_message", b'{"l":1}\n')


def test_output_per_message(apply):
    most, options = setting("output_per_message", 4 * MIB, 1024 * MIB)
    options |= {"memory_mib": scaled(128, 3072), "seconds": LARGE["seconds"]}
    text = "x" * (most // 1024 - len('{"s":"","l":0}'))
    outcome = apply(line({"s": text, "l": [0] * 1024}), PIVOT, **options)
    assert_passed(outcome, line({"s": text, "l": 0}) * 1024)
    outcome = apply(line({"s": text, "l": [0] * 1023 + [10]}) + NEXT, PIVOT, **options)
    assert_refused(outcome, "limits.output_per_message", b'{"l":1}\n')


def test_schema_fields(apply):
    def run(count):
        data = line({f"k{i}": i for i in range(count)}) + line({"k0": 7})
        outcome = apply(data, args=["--output-format", "avro"])
        return outcome, list(fastavro.reader(io.BytesIO(outcome.output)))

    outcome, records = run(10_000)
    assert (outcome.status, [len(record) for record in records]) == (0, [10_000, 10_000])
    outcome, records = run(10_001)
    assert (outcome.status, records) == (3, [{"k0": 7}])
    (letter,) = outcome.letters
    assert letter["code"] == "limit_exceeded"
    assert "limits.schema_fields" in letter["message"]


def test_merge_memory(apply):
    """Groups cost a little more than their records, so the edge is found to 2%. Kafka's side is in e2e."""
    most, options = setting("merge_memory", 16 * MIB, 1024 * MIB)
    options |= {"memory_mib": most // MIB * 5 // 4 + 32, "seconds": LARGE["seconds"]}

    def groups(share):
        return b"".join(b'{"id":%d,"s":"%s"}\n' % (i, b"x" * 65536) for i in range(int(share * most / 65536)))

    stages = ["merge: {group_by: /id}"]
    assert_passed(apply(groups(0.98), stages, **options), groups(0.98))
    outcome = apply(groups(1), stages, **options)
    assert (outcome.status, outcome.output, outcome.letters) == (1, b"", [])
    assert "limits.merge_memory" in outcome.log
