"""The functions for encodings, digests, conditions and maps."""

import base64
import gzip
import hashlib
import hmac
import json
import random
import uuid

import pytest

from support import avro
from support.worker import flatmill, write_pipeline

RECORD = {
    "name": "Zoë",
    "n": 3,
    "none": None,
    "list": [10, 20, 30],
    "home": {"city": "Oslo", "zip": 150},
    "accounts": [{"id": 1}, {"id": 2}, 7, {}],
    "junk": "a b!",
}
ALGORITHMS = {
    "MD5": "md5",
    "SHA": "sha1",
    "SHA-1": "sha1",
    "sha-256": "sha256",
    "SHA-512/256": "sha512_256",
    **{f"SHA-{bits}": f"sha{bits}" for bits in (224, 256, 384, 512)},
    **{f"SHA3-{bits}": f"sha3_{bits}" for bits in (224, 256, 384, 512)},
}
KEY = "pepper-of-the-day"


def b64(data):
    return base64.b64encode(data).decode()


@pytest.fixture
def run(tmp_path):
    """Gives the values of an expression, and the dead letters."""

    def evaluate(expression, *records, **settings):
        pipeline = {"stages": [{"set": {"field": "/", "from": f"arrayOf({expression})"}}], **settings}
        file = write_pipeline(tmp_path / "pipeline.yaml", pipeline)
        done = flatmill("apply", file, stdin="\n".join(map(json.dumps, records)))
        letters = [json.loads(line) for line in done.stderr.splitlines() if line.startswith("{")]
        assert done.returncode == (3 if letters else 0), done.stderr
        return [value for line in done.stdout.split("\n")[:-1] for value in json.loads(line)], letters

    return evaluate


VALUES = {
    "toString(/n)": "3",
    "toString(true, 'UTF-16')": "true",
    "toString(toBytes(/name))": "Zoë",
    "toBytes('a', 'UTF-16')": b64(b"\xfe\xff\0a"),
    "toString(toBytes('a', 'UTF-16BE'), 'UTF-16')": "a",
    "toString(base64Decode('//5hAA=='), 'UTF-16')": "a",
    "length(toBytes(/name))": 4,
    "base64Encode(toBytes(/name, 'iso-8859-1'))": "Wm/r",
    "base64Encode('')": "",
    "base64Decode('')": "",
    "base64Decode('YQ')": "a",
    "base64Decode('YWI')": "ab",
    "length(base64Decode('Wm/Dqw=='))": 3,
    "length(base64Decode(toBytes('Wm/Dqw==')))": 4,
    "escapeJson('a\"b')": '"a\\"b"',
    "escapeJson(unescapeJson(' [1.50, 1e400] '))": "[1.50,1e400]",
    "unescapeJson(toBytes('{\"a\":1}'), 'true', 'true')": {"a": 1},
    "hash(base64Decode('/w=='), 'MD5')": hashlib.md5(b"\xff").hexdigest(),
    "hmac(/name, 'MD5', base64Decode('/w=='))": hmac.digest(b"\xff", "Zoë".encode(), "md5").hex(),
    "hmac(/name, 'MD5', 1234)": hmac.digest(b"1234", "Zoë".encode(), "md5").hex(),
    "hmac(/name, 'MD5', concat(/n, 12, 'x'))": hmac.digest(b"312x", "Zoë".encode(), "md5").hex(),
    "uuid5(/name, /none)": str(uuid.uuid5(uuid.UUID(int=0), "Zoë")),
    "if(/n > 2, 'a', gunzip(1))": "a",
    "if(/none, gunzip(1), 'b')": "b",
    "replaceNull(/missing, /n)": 3,
    "replaceNull(false, gunzip(1))": False,
    "mapOf('a', /n, /name, /list, 'a', /none)": {"a": None, "Zoë": [10, 20, 30]},
    "recordOf(/n, recordOf('b', true))": {"3": {"b": True}},
    "arrayOf(at(/list, 0), at(/list, -3), at(/list, 3), at(/list, -4))": [10, 10, None, None],
    "at(/list, -9223372036854775808)": None,
    "anchored(/home, concat(/city, ./zip))": "Oslo150",
    "arrayOf(anchored(/accounts, /id))": [1, 2],
    "count(anchored(/accounts[*], /id))": 2,
    "arrayOf(anchored(/missing, /id))": [],
    "exists(anchored(/home, /name))": False,
    "arrayOf(fieldName(/home/*))": ["city", "zip"],
    "fieldName(/list[1])": "list",
    "fieldName(/)": None,
    "/home/*[startsWith(fieldName(.), 'z')]": 150,
    "/home/city[fieldName(..) == 'home']": "Oslo",
    "typeName(/home)": None,
}


def test_values(run):
    values, _ = run(", ".join(VALUES), RECORD)
    assert dict(zip(VALUES, values, strict=True)) == VALUES


def test_null_gives_null(run):
    names = "toString toBytes base64Encode base64Decode escapeJson unescapeJson gunzip uuid5 typeName"
    calls = [f"{name}(/none)" for name in names.split()]
    calls += ["hash(/none, 'MD5')", "hash('a', /none)", "hmac(/none, 'MD5', 'k')", "hmac('a', 'MD5', /none)"]
    calls += ["toBytes('a', /none)", "at(/none, 0)", "at(/list, /none)"]
    assert run(", ".join(calls), RECORD) == ([None] * len(calls), [])


def test_digests_agree_with_python(run):
    rng = random.Random(1)
    records = [
        {
            "text": "".join(rng.choices("aë\0😀", k=length)),
            "algorithm": name,
            "key": "k" * rng.randint(1, 200),
            "space": str(uuid.UUID(int=rng.getrandbits(128))).upper(),
        }
        for name in ALGORITHMS
        for length in (0, 5, 300)
    ]
    wanted = []
    for record in records:
        data, name = record["text"].encode(), ALGORITHMS[record["algorithm"]]
        wanted += [
            hashlib.new(name, data).hexdigest(),
            hashlib.sha256(data).hexdigest(),
            hmac.digest(record["key"].encode(), data, name).hex(),
            hmac.digest(KEY.encode(), data, "sha256").hex(),
            str(uuid.uuid5(uuid.UUID(record["space"]), record["text"])),
        ]
    calls = "hash(/text, /algorithm), hash(/text, 'SHA-256'), hmac(/text, /algorithm, /key), "
    assert run(calls + f"hmac(/text, 'SHA-256', '{KEY}'), uuid5(/text, /space)", *records) == (wanted, [])


def test_character_sets_agree_with_python(run):
    text = "Zoë " * 10000
    names = ["UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32BE", "ISO-8859-1", "windows-1252"]
    values, _ = run(
        "toBytes(/text, /set), toString(toBytes(/text, /set), /set)",
        *({"text": text, "set": name} for name in names),
    )
    assert values == [value for name in names for value in (b64(text.encode(name)), text)]


@pytest.mark.parametrize(
    ("expression", "code", "path"),
    [
        ("toString(/home)", "wrong_type", "/home"),
        ("toString(base64Decode('/w=='))", "invalid_value", "/w=="),
        ("toString(toBytes('a'), 'UTF-16')", "invalid_value", "toBytes"),
        ("toBytes(/name, 'US-ASCII')", "invalid_value", "/name"),
        ("toBytes(/name, /junk)", "invalid_value", "/junk"),
        ("base64Decode(/junk)", "invalid_value", "/junk"),
        ("base64Decode('YQ=')", "invalid_value", "YQ="),
        ("base64Decode('YWJjZ')", "invalid_value", "YWJjZ"),
        ("unescapeJson(/junk)", "invalid_value", "/junk"),
        ("unescapeJson(base64Decode('Iv8i'))", "invalid_value", "Iv8i"),
        ("gunzip(/name)", "wrong_type", "/name"),
        ("hash(/list, 'MD5')", "wrong_type", "/list"),
        ("hash(/name, /junk)", "invalid_value", "/junk"),
        ("uuid5(/name, /junk)", "invalid_value", "/junk"),
        ("mapOf(/none, 1)", "invalid_value", "/none"),
        ("mapOf(base64Decode('/w=='), 1)", "invalid_value", "/w=="),
        ("at(/home, 0)", "wrong_type", "/home"),
        ("at(/list, 0.5)", "invalid_value", "0.5"),
    ],
)
def test_a_wrong_value_is_a_letter(run, expression, code, path):
    _, (letter,) = run(expression, RECORD)
    assert letter["code"] == code
    assert expression.split("(")[0] + "()" in letter["message"]
    assert path in letter["message"]


@pytest.mark.parametrize(
    ("expression", "position", "words"),
    [
        ("hash(/a, 'MD2')", 10, "SHA-256"),
        ("hmac(/a, 'MD5', '')", 17, "not empty"),
        ("uuid5(/a, '6ba7b810-9dad-11d1-80b4-00c04fd430cg')", 11, "UUID"),
        ("toBytes(/a, 'UTF-9')", 13, "character set"),
        ("toString(/a, 'ASCII//IGNORE')", 14, "character set"),
        ("mapOf('a', 1, 'b')", 15, "no value"),
        ("fieldName('a')", 11, "a path"),
    ],
)
def test_a_wrong_literal_is_refused_at_start(expression, position, words):
    done = flatmill("apply", "-e", f'set: {{field: /, from: "{expression}"}}')
    assert done.returncode == 2
    assert f"position {position} " in done.stderr
    assert words in done.stderr


def test_gunzip_reads_every_member_and_nothing_damaged(run):
    packed = gzip.compress(b"one")
    whole = [packed + gzip.compress(b"\xff"), gzip.compress(b"")]
    damaged = [packed[:-1], packed + b"more", packed[:-8] + bytes(8), b"\xff"]
    values, letters = run("gunzip(base64Decode(/z))", *({"z": b64(data)} for data in whole + damaged))
    assert values == [b64(b"one\xff"), ""]
    assert [letter["code"] for letter in letters] == ["invalid_value"] * len(damaged)


@pytest.mark.parametrize(
    ("expression", "fitting", "too_large", "length"),
    [
        ("gunzip(base64Decode(/v))", *(b64(gzip.compress(bytes(n))) for n in (65536, 65537)), 65536),
        ("toBytes(/v, 'UTF-32')", "a" * 16384, "a" * 16385, 65536),
        ("base64Encode(/v)", "a" * 49152, "a" * 49153, 65536),
        ("escapeJson(escapeJson(/v))", '"' * 16382, '"' * 16383, 65534),
    ],
    ids=["gunzip", "toBytes", "base64Encode", "escapeJson"],
)
def test_results_keep_to_the_message_size(run, expression, fitting, too_large, length):
    values, (letter,) = run(
        f"length({expression})", {"v": fitting}, {"v": too_large}, limits={"message_size": "64KiB"}
    )
    assert values == [length]
    assert letter["code"] == "limit_exceeded"
    assert "limits.message_size" in letter["message"]


def test_avro_types(tmp_path):
    event = {**avro.record("Paid", amount="int"), "namespace": "shop.events"}
    schema = avro.record("Row", event=["null", event], body="bytes")
    fields = "'kind', typeName(/event), 'raw', gunzip(/body), 'text', toString(gunzip(/body))"
    stage = {"set": {"field": "/", "from": f"recordOf({fields}, 'n', /event/amount)"}}
    pipeline = {"input": {"format": "avro"}, "stages": [stage], "output": {"format": "avro"}}
    data = avro.container(schema, [{"event": {"amount": 5}, "body": gzip.compress(b"hi")}])
    done = flatmill("apply", write_pipeline(tmp_path / "pipeline.yaml", pipeline), stdin=data, text=False)
    assert done.returncode == 0, done.stderr
    assert avro.from_container(done.stdout) == [{"kind": "Paid", "raw": b"hi", "text": "hi", "n": 5}]
    assert "int" in avro.field_types(avro.container_schema(done.stdout))["n"]


@pytest.mark.parametrize(
    ("expression", "status"),
    [
        (f"at(hmac(/name, 'MD5', '{KEY}'), 0)", 3),
        (f"at(hmac(/name, 'MD5', '{KEY * 100}'), 0)", 3),
        ("at(hmac(/name, 'MD5', '${SALT}'), 0)", 3),
        (f"at(hmac(/name, /algorithm, concat('{KEY}', /name)), 0)", 3),
        (f"hmac(/name, 'MD5', base64Decode('{KEY}'))", 3),
        (f"toString(/list[hmac('a', 'MD5', '{KEY}') != ''])", 3),
        (f"hmac(/name, '{KEY}', 'MD5')", 2),
        (f"hmac(/name, '{KEY}')", 2),
        (f"hmac(/name, 'MD5', '{KEY}'", 2),
        (f"hmac(/name, 'MD5', '{KEY})", 2),
        (f"HMAC(/name, 'MD5', {KEY})", 2),
        (f"nothing(hmac(/name, 'MD5', '{KEY}'))", 2),
    ],
    ids=range(12),
)
def test_no_message_shows_the_key_of_an_hmac(tmp_path, expression, status):
    stages = [{"set": {"field": "/x", "from": expression}}]
    file = write_pipeline(tmp_path / "pipeline.yaml", {"stages": stages})
    record = json.dumps({"name": "a", "algorithm": "MD5", "list": []})
    applied = flatmill("apply", file, stdin=record, env={"SALT": KEY})
    checked = flatmill("check", file, env={"SALT": KEY})
    assert applied.returncode == status
    assert "pepper" not in applied.stdout + applied.stderr + checked.stdout + checked.stderr


def test_json_that_is_too_deep_is_a_letter(run):
    _, letters = run("unescapeJson(/text)", *({"text": "[" * depth + "]" * depth} for depth in (600, 5000)))
    assert [letter["code"] for letter in letters] == ["limit_exceeded"] * 2


def test_an_anchored_path_is_not_sought_in_the_record(run):
    assert run("anchored(/h, /b.c)", {"h": {"b.c": 1}, "b": {"c": 2}}) == ([1], [])


@pytest.mark.parametrize("saved", [b"pepper", b"\xef\xbb\xbfpepper\r\n\r\n", b"pepper\n\n"])
def test_a_key_file_gives_one_digest_however_it_is_saved(tmp_path, saved):
    (tmp_path / "key").write_bytes(saved)
    done = flatmill("eval", f"hmac(/name, 'SHA-256', '${{file:{tmp_path}/key}}')", stdin='{"name":"a"}')
    assert json.loads(done.stdout) == hmac.new(b"pepper", b"a", "sha256").hexdigest()


@pytest.mark.parametrize(
    ("algorithm", "key", "reason"), [("SHA-257", "pepper", "SHA3-512"), ("MD5", "pepper\\n", "base64Decode")]
)
def test_a_mistake_beside_a_key_is_named(tmp_path, algorithm, key, reason):
    (tmp_path / "key").write_text(key)
    stages = [{"set": {"fields": {"x": f"hmac(/name, '{algorithm}', '${{file:key}}')"}}}]
    done = flatmill("check", write_pipeline(tmp_path / "pipeline.yaml", {"stages": stages}))
    assert done.returncode == 2
    assert reason in done.stderr


@pytest.mark.parametrize(
    "options",
    [f"field: /x, from: hmac(/a, MD5, {KEY})", f"field: \"/x[hmac(/a, 'MD5', '{KEY}')]\", value: 1"],
    ids=["unquoted", "target"],
)
def test_no_mistake_in_an_option_shows_the_key(options):
    done = flatmill("apply", "-e", f"set: {{{options}}}")
    assert done.returncode == 2
    assert "pepper" not in done.stderr
