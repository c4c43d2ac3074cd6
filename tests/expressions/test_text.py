"""The functions on text, patterns and URLs."""

import json
import random
import re

import pytest

from support.worker import flatmill


def stage(expression):
    return json.dumps({"set": {"field": "/", "from": expression}})


def outcomes(done):
    letters = [json.loads(line) for line in done.stderr.split("\n") if line.startswith("{")]
    assert done.returncode == (3 if letters else 0), done.stderr
    return [json.loads(line)["r"] for line in done.stdout.split("\n") if line], letters


@pytest.fixture
def run(tmp_path):
    """Evaluates an expression on rows of /a, /b and /c. Gives the results and the dead letters."""

    def evaluate(expression, rows, *, binary=False, **sections):
        stages = [{"set": {"field": "a", "from": "base64Decode(/a)"}}] if binary else []
        stages.append({"set": {"field": "r", "from": expression}})
        file = tmp_path / "pipeline.yaml"
        file.write_text(json.dumps({"stages": stages, **sections}, ensure_ascii=False))
        lines = "\n".join(json.dumps(dict(zip("abc", row, strict=False))) for row in rows)
        return outcomes(flatmill("apply", str(file), stdin=lines))

    return evaluate


def url(**parts):
    return dict.fromkeys(("scheme", "host", "port", "path", "query", "fragment")) | parts


# Each row holds the arguments and then the result.
VALUES = {
    "substring(/a, /b, /c)": [
        ("John Doe", 0, -1, "John Doe"),
        ("John Doe", -3, -1, "oe"),
        ("John Doe", 5, 2**63 - 1, "Doe"),
        ("John Doe", -(2**63), -1, ""),
        ("John Doe", 100, 200, ""),
        ("John Doe", 3, 1, ""),
        ("é😀\0z", 1, -2, "😀\0"),
        (12345, "1", 3, "23"),
        (None, 0, 1, None),
        ("a", None, 1, None),
    ],
    "substringAfterLast(/a, /b)": [
        ("a.b.c", ".", "c"),
        ("a.", ".", ""),
        ("aaab", "aa", "b"),
        ("é→ü→ß", "→", "ß"),
        ("abc", "xy", "abc"),
        ("abc", "", "abc"),
        (None, ".", None),
    ],
    "substringBeforeLast(/a, /b)": [("a.b.c", ".", "a.b"), ("aaa", "aa", "a"), ("a", "ab", "a")],
    "padLeft(/a, /b, /c)": [
        (7, 3, 0, "007"),
        ("é", 6, "😀ü", "😀ü😀ü😀é"),
        ("long", 2, "0", "long"),
        ("a", -(2**63), "0", "a"),
        ("a", 2, "", "_a"),
        (None, 2, "0", None),
        ("a", None, "0", None),
    ],
    "padRight(/a, /b)": [("é", 4, "é___"), ("", 1, "_")],
    "split(/a, /b)": [
        (",a,,", ",", ["", "a", "", ""]),
        ("", ",", [""]),
        ("a.b|c", ".", ["a", "b|c"]),
        ('é→→→"', "→→", ["é", '→"']),
        (None, ",", None),
        ("a", None, None),
    ],
    "replaceRegex(/a, /b, /c)": [
        ("é😀", "", "-", "-é-😀-"),
        ("baac", "a*", "-", "-b--c-"),
        ("aaa", "^a", "-", "-aa"),
        ("aaa", r"a\K", "-", "a-a-a-"),
        ("ab", "(a)", "$10$0", "a0ab"),
        ("abcdefghij", "(.)" * 10, "$10${1}0", "ja0"),
        ("ab", "(?<x>a)|(b)", "[${x}|$2]", "[a|][|b]"),
        ("a", "a", r"\$1\\\é", "$1\\é"),
        ("a", "x", "y", "a"),
        ("a", "a", "", ""),
        (None, "a", "b", None),
        ("a", None, "b", None),
        ("a", "a", None, None),
    ],
    "replaceRegex(/a, '(?<y>[0-9]+)-([0-9]+)', '$2/$${y}')": [("2026-12 1-2", "12/2026 2/1")],
    "extract(/a, /b)": [
        ("é1 b2", "(?<z>.)(?<a>[0-9])( )(?<no>x)?", {"z": "é", "a": "1", "no": None}),
        ("b", "(?J)(?<n>a)|(?<n>b)", {"n": "b"}),
        ("b", "(?<n>a)", None),
        (None, "(?<n>a)", None),
    ],
    "urlDecode(/a)": [("caf%C3%a9+%2B%2541", "café +%41"), ("5% %4%00%", "5% %4\0%"), ("", ""), (None, None)],
    "parseUrl(/a)": [
        ("HTTP://Example.ORG", url(scheme="HTTP", host="Example.ORG")),
        ("http://0x7f.1:80/a/../%2e é", url(scheme="http", host="0x7f.1", port=80, path="/a/../%2e é")),
        ("s3://me:secret@[::0001]:9/", url(scheme="s3", host="[::0001]", port=9, path="/")),
        ("http://[::1]?#", url(scheme="http", host="[::1]", query={}, fragment="")),
        ("//bücher.de:#a?b%20", url(host="bücher.de", fragment="a?b%20")),
        ("file:///a", url(scheme="file", path="/a")),
        ("/?a=1&&b&%61=x+%26=&c=//d@e", url(path="/", query={"a": "x &=", "b": "", "c": "//d@e"})),
        (None, None),
    ],
}


@pytest.mark.parametrize("expression", VALUES)
def test_values(run, expression):
    rows = VALUES[expression]
    results, letters = run(expression, [row[:-1] for row in rows])
    assert letters == []
    assert json.dumps(results) == json.dumps([row[-1] for row in rows])


NO_URLS = ["", "no url", "a.org/b", "a:80", "http://a:65536", "http://a b", "http://[::1", "http://:80"]
NO_URLS += ["http://me@", "http://a\\@b", "http://a\0b", "/?q=%FF"]

# Each row holds the arguments, the code and the path that is blamed.
WRONG_VALUES = {
    "substring(/a, /b, 2)": [([], 0, "wrong_type", "/a"), ("a", "x", "wrong_type", "/b")],
    "padLeft(/a, /b, '😀')": [
        ("a", 1.5, "invalid_value", "/b"),
        ("a", 2**63 - 1, "limit_exceeded", "/a"),
        ("a", 100_000_000, "limit_exceeded", "/a"),
    ],
    "split(/a, /b)": [({}, ",", "wrong_type", "/a"), ("a", "", "invalid_value", "/b")],
    "replaceRegex(/a, /b, /c)": [
        ("a", "(", "", "invalid_value", "/b"),
        ("a", "a", "$1", "invalid_value", "/c"),
        ("a", "a", "${-1}", "invalid_value", "/c"),
        ("a" * 40 + "!", "(a+)+$", "", "limit_exceeded", "/a"),
        # Each match is cheap, but together they are quadratic.
        ("a" * 100_000, "a(?=a*$)", "", "limit_exceeded", "/a"),
        ("a" * 100_000, "", "$0" * 10_000, "limit_exceeded", "/a"),
    ],
    "extract(/a, '(?<n>a+)+$')": [("a" * 40 + "!", "limit_exceeded", "/a")],
    "urlDecode(/a)": [("%E9", "invalid_value", "/a"), ([], "wrong_type", "/a")],
    "parseUrl(/a)": [(text, "invalid_value", "/a") for text in NO_URLS],
}


@pytest.mark.parametrize("expression", WRONG_VALUES)
def test_wrong_values(run, expression):
    rows = WRONG_VALUES[expression]
    results, letters = run(expression, [row[:-2] for row in rows])
    assert results == []
    for letter, (*_, code, path) in zip(letters, rows, strict=True):
        assert letter["code"] == code
        assert expression.split("(")[0] + "()" in letter["message"]
        assert f"in {path}" in letter["message"]


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("substring(/a, 0, 1.5)", "whole number"),
        ("padLeft(/a, '0x', 3)", "whole number"),
        ("padRight(/a, true)", "whole number"),
        ("split(/a, '')", "the separator is empty"),
        ("replaceRegex(/a, '(', '')", "no regular expression"),
        ("replaceRegex(/a, '(a)', '$2')", "no group '2'"),
        ("replaceRegex(/a, '(a)', '$${b}')", "no group 'b'"),
        ("replaceRegex(/a, /b, 'US$')", "for a plain $"),
        ("replaceRegex(/a, '(?<year>a)', '${year}')", "write $${year}"),
        ("extract(/a, '(a)')", "needs a named group"),
    ],
)
def test_wrong_literals(expression, words):
    done = flatmill("apply", "-e", stage(expression))
    assert done.returncode == 2
    assert words in done.stderr


@pytest.mark.parametrize(
    ("expression", "fits", "too_much"),
    [
        ("padRight(/a, /b)", ("", 900), ("", 1025)),
        ("replaceRegex(/a, '.', '$0$0$0$0$0')", ("a" * 100,), ("a" * 205,)),
        ("split(/a, ',')", ("," * 200,), ("," * 400,)),
    ],
)
def test_message_size_bounds_results(run, expression, fits, too_much):
    results, (letter,) = run(expression, [too_much, fits], limits={"message_size": "1KiB"})
    assert len(results) == 1
    assert letter["code"] == "limit_exceeded"
    assert "() would give more than limits.message_size" in letter["message"]


def test_bytes_are_read_as_bytes(run):
    text, binary = "w6ksYg==", "/yxi"  # é,b and \xff,b
    assert run("split(/a, ',')", [(text,), (binary,)], binary=True) == ([["é", "b"], ["/w==", "b"]], [])
    assert run("substringBeforeLast(/a, ',')", [(binary,)], binary=True) == (["/w=="], [])
    for expression in ("substring(/a, 0, 3)", "padLeft(/a, 1)", "replaceRegex(/a, 'x', '')", "urlDecode(/a)"):
        results, (letter,) = run(expression, [(text,), (binary,)], binary=True)
        assert results == ["é,b"]
        assert "not UTF-8" in letter["message"]


def test_long_texts_stay_within_the_bound_on_work(run):
    text = "ab" * 500_000
    assert run("replaceRegex(/a, '(a)(b)', '$2')", [(text,)]) == (["b" * 500_000], [])
    assert run("replaceRegex(/a, '(a|b)+', '$1')", [(text,)]) == (["b"], [])


def test_random_texts_agree_with_python(run):
    chance = random.Random(1)

    def word(least, most):
        return "".join(chance.choices("aaé😀", k=chance.randint(least, most)))

    rows = [(word(0, 12), word(1, 3)) for _ in range(500)]
    for expression, model in {
        "split(/a, /b)": str.split,
        "substringAfterLast(/a, /b)": lambda a, b: a.rsplit(b, 1)[-1],
        "substringBeforeLast(/a, /b)": lambda a, b: a.rsplit(b, 1)[0],
        "padRight(/a, 11, /b)": lambda a, b: (a + b * 11)[: max(11, len(a))],
        "substring(/a, 2, -2)": lambda a, _: a[2:-1],
        "replaceRegex(/a, concat(/b, '*'), '<$0>')": lambda a, b: re.sub(b + "*", r"<\g<0>>", a),
    }.items():
        assert run(expression, rows) == ([model(*row) for row in rows], []), expression
