"""What is computed from Avro values is written with one schema, whichever record comes first."""

import json
import math
from decimal import Decimal

import pytest

from support import avro
from support.worker import flatmill, write_pipeline

PRICE = avro.decimal(10, 2)
ROW = avro.record(
    "Row",
    q=["null", "int"],
    p=["null", PRICE],
    d=["null", "double"],
    s=["null", "string"],
    l=avro.array(avro.record("Line", p=PRICE)),
    ps=["null", avro.array(PRICE)],
)
EMPTY = {"q": None, "p": None, "d": None, "s": None, "l": [], "ps": None}
FULL = {"q": 2, "p": Decimal("9.55"), "d": 0.5, "s": "a,b", "l": [{"p": Decimal(1)}], "ps": [Decimal(1)]}


def run(tmp_path, expressions, rows):
    """The types of the results, their values for each row, and the dead letters."""
    names = [f"r{i}" for i in range(len(expressions))]
    stages = [{"set": {"field": name, "from": text}} for name, text in zip(names, expressions, strict=True)]
    pipeline = {"input": {"format": "avro"}, "stages": stages, "output": {"format": "avro"}}
    file = write_pipeline(tmp_path / "pipeline.yaml", pipeline)
    done = flatmill("apply", file, stdin=avro.container(ROW, rows), text=False)
    assert done.returncode in (0, 3), done.stderr
    types = {field["name"]: field["type"] for field in avro.container_schema(done.stdout)["fields"]}
    values = [[row[name] for name in names] for row in avro.from_container(done.stdout)]
    letters = [line for line in done.stderr.splitlines() if line.startswith("{")]
    return [types[name] for name in names], values, letters


STEADY = {
    "coalesce(/p, 0)": (PRICE, 0),
    "coalesce(/p, /missing, -1.5)": (PRICE, Decimal("-1.5")),
    "coalesce(/p * 2, 0)": (avro.decimal(38, 2), 0),
    "coalesce(/d, 1)": ("double", 1),
    "replaceNull(/p, 0)": (PRICE, 0),
    "replaceNull(/q, 7)": ("int", 7),
    "if(/q > 1, /p, 0)": (PRICE, 0),
    "if(isEmpty(/s), 3, /l[0]/p)": (PRICE, 3),
    "hash(/s, 'MD5')": ("string", None),
    "hmac(/s, 'SHA-256', 'k')": ("string", None),
    "uuid5(/s)": ("string", None),
    "toUpperCase(trim(/s))": ("string", None),
    "substring(/s, 0, 1)": ("string", None),
    "substringAfter(/s, ',')": ("string", None),
    "substringBeforeLast(/s, ',')": ("string", None),
    "replace(/s, 'a', 'b')": ("string", None),
    "replaceRegex(/s, 'a', 'b')": ("string", None),
    "padLeft(/s, 5)": ("string", None),
    "urlDecode(/s)": ("string", None),
    "base64Encode(/s)": ("string", None),
    "escapeJson(/s)": ("string", None),
    "toString(/q)": ("string", None),
    "toBytes(/s)": ("bytes", None),
    "length(/s)": ("long", None),
    "split(/s, ',')": (avro.array("string"), None),
    "sum(/l[*]/p)": (avro.decimal(38, 2), None),
    "sum(/l[*][./p > 0]/p)": (avro.decimal(38, 2), None),
    "max(/l[*]/p)": (PRICE, None),
    "sum(/ps)": (avro.decimal(38, 2), None),
    "min(/ps)": (PRICE, None),
}


@pytest.mark.parametrize("rows", [[EMPTY], [FULL], [EMPTY, FULL], [FULL, EMPTY]])
def test_the_schema_is_the_same_whatever_the_rows(tmp_path, rows):
    types, values, letters = run(tmp_path, STEADY, rows)
    assert not letters
    assert dict(zip(STEADY, types, strict=True)) == {
        text: ["null", kind] for text, (kind, _) in STEADY.items()
    }
    if EMPTY in rows:
        assert values[rows.index(EMPTY)] == [value for _, value in STEADY.values()]


def test_a_literal_that_the_type_cannot_hold_keeps_its_value(tmp_path):
    expressions = ["coalesce(/p, 0.125)", "coalesce(/p, 123456789012)", "coalesce(/q, 0.5)"]
    assert run(tmp_path, expressions, [EMPTY])[1] == [[0.125, 123456789012, 0.5]]


def test_senders_of_urls_cannot_grow_the_schema(tmp_path):
    urls = ["/a", "/a?", "https://example.org:8443/a?x=1&y=2#top", "https://example.org?z=3"]
    rows = [EMPTY | {"s": url} for url in urls]
    types, values, _ = run(tmp_path, ["parseUrl(/s)"], rows)
    assert [url["query"] for (url,) in values] == [None, {}, {"x": "1", "y": "2"}, {"z": "3"}]
    assert {field["name"]: field["type"] for field in types[0][1]["fields"]} == {
        **{name: ["null", "string"] for name in ("scheme", "host", "path", "fragment")},
        "port": ["null", "long"],
        "query": ["null", {"type": "map", "values": "string"}],
    }
    for row in rows:
        assert run(tmp_path, ["parseUrl(/s)"], [row])[0] == types, row


@pytest.mark.parametrize("number", [1e300, -1e300, 1e-300])
def test_a_result_beyond_a_double_is_a_dead_letter(tmp_path, number):
    types, values, letters = run(tmp_path, ["/d * /d"], [FULL | {"d": number}, FULL, FULL | {"d": number}])
    assert (types, values, len(letters)) == ([["null", "double"]], [[0.25]], 2)
    assert all("invalid_value" in letter and "Avro double" in letter for letter in letters)


@pytest.mark.parametrize("expression", ["/d + 1", "add(1, /d)", "round(/d)", "sum(/d)"])
def test_nan_and_infinity_are_named(tmp_path, expression):
    numbers = [math.nan, math.inf, -math.inf]
    _, _, letters = run(tmp_path, [expression], [FULL] + [FULL | {"d": number} for number in numbers])
    for number, letter in zip(numbers, letters, strict=True):
        assert "invalid_value" in letter
        assert f"needs a finite number, but found {json.dumps(number)} in /d" in letter


def test_infinity_has_an_order_and_nan_has_none(tmp_path):
    rows = [FULL | {"d": math.inf}, FULL | {"d": math.nan}]
    _, values, (letter,) = run(tmp_path, ["max(arrayOf(/d, 1))", "min(arrayOf(/d, 1))"], rows)
    assert values == [[math.inf, 1]]
    assert "found NaN" in letter
