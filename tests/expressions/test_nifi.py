"""The functions that flatmill shares with NiFi give what NiFi's own library gives, on generated arguments.

Where the two differ on purpose, a `Difference` names it and gives flatmill's value.
"""

import base64
import json
import random
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from support.cache import maven_jars
from support.worker import flatmill

VERSION = "1.28.1"
RECORDS = 120
FAILS = "<fails>"
ZONES = ["UTC", "GMT+8:00", "GMT-03:30", "Europe/Oslo", "America/New_York", "Asia/Kolkata"]
OFFSET_MINUTES = {"+00": 0, "+0000": 0, "+00:00": 0, "+01": 60, "+1": 60, "-0930": -570, "+05:45": 345}
CHARSETS = ["UTF-8", "utf-8", "UTF-16", "UTF-16BE", "UTF-16LE", "ISO-8859-1", "US-ASCII"]


@dataclass
class Difference:
    name: str
    applies: Callable  # To the record and NiFi's value.
    value: Callable  # Of the record.


class Case:
    """`fields` has a generator for each field of the record. `in_java` is for the driver, if it differs."""

    def __init__(self, expression, *differences, in_java=None, **fields):
        self.expression, self.differences = expression, differences
        self.in_java = in_java or expression
        rng = random.Random(f"{expression} {in_java}")
        self.records = [{name: make(rng) for name, make in fields.items()} for _ in range(RECORDS)]

    def expected(self, record, nifi):
        return next((d.value(record) for d in self.differences if d.applies(record, nifi)), nifi)


def one_of(*values):
    return lambda rng: rng.choice(values)


def mixed(*generators):
    return lambda rng: rng.choice(generators)(rng)


def text_of(parts, most, least=0):
    return lambda rng: "".join(rng.choices(parts, k=rng.randint(least, most)))


def joined(*generators):
    return lambda rng: "".join(make(rng) for make in generators)


def integer(least, most):
    return lambda rng: rng.randint(least, most)


def or_null(generator):
    return lambda rng: generator(rng) if rng.random() < 0.9 else None


def tree(rng, depth=2):
    if depth == 0:
        return mixed(ANY_TEXT, integer(-(2**62), 2**62), one_of(True, False, None, 1.5))(rng)
    if rng.random() < 0.3:
        return [ANY_TEXT(rng) for _ in range(rng.randint(0, 3))]
    return {name: tree(rng, rng.randrange(depth)) for name in rng.sample("abcé", rng.randint(1, 3))}


def time_text(layout):
    """Until 2037, where the zones' lists of changes end."""

    def make(rng):
        time = datetime(2000, 1, 1, tzinfo=UTC) + timedelta(milliseconds=rng.randrange(37 * 365 * 86400_000))
        return time.strftime(layout.replace("%f", f"{time.microsecond // 1000:03}"))

    return make


def encoded(text):
    return base64.b64encode(text.encode()).decode()


TEXT = text_of("aab,, .Bé€1", 10)
ANY_TEXT = text_of('ab Z"\\/\n\t\x01é€😀', 8)
SCALAR = or_null(mixed(TEXT, TEXT, TEXT, integer(-999, 99999), one_of(True, False)))
SEPARATOR = text_of("a,é", 2)
PATTERN = one_of(
    "(a)", "(a*)", "(a)|b", "(?<n>.),", "^(.)", "(.)$", r"(\d+)", r"(\w+)", r"(\s*)", "(?i)(b)", "([^,]*)",
    "()", "(.*)", "(a+?)", "(?<=a)(.)", "(?=(,))", r"(\p{L})", r"(.)\1", "(é|€)", r"\Q.\E(.?)",
)  # fmt: skip
REPLACEMENT = text_of(["x", "é", "$0", "$1", "$1", "$10", r"\$", "\\\\", r"\n", "-"], 3)
ISO_TIME = time_text("%Y-%m-%dT%H:%M:%S.%fZ")
READ_ISO_TIME = """toDate(/s, "yyyy-MM-dd'T'HH:mm:ss.SSSX")"""
# Those that SimpleDateFormat, which this NiFi has, and DateTimeFormatter both know, with one meaning.
TIME_LETTERS = "yyyy yy M MM MMM MMMM d dd H HH h hh a m mm s ss SSS E EEEE XX XXX Z 'T' ''"
TIME_PATTERN = text_of([f"{letters} " for letters in TIME_LETTERS.split()], 6, 1)
# Each letter in every width. flatmill refuses the one-letter names, MMMMM and EEEEE.
FORMATTER_PATTERNS = [
    " ".join(letter * width for width in range(1, widest + 1))
    for letter, widest in zip("yuMdHhamsSEXxZ", [5, 5, 4, 2, 2, 2, 1, 2, 2, 9, 4, 5, 5, 5], strict=True)
] + ["VV"]
# DateTimeFormatter's zones need two digits for the hour.
FORMATTER_ZONE = one_of(
    "UTC", "GMT+08:00", "-03:30", "Europe/Oslo", "America/New_York", "Australia/Lord_Howe"
)

NULL_GIVES_NULL = Difference("a function of null gives null", lambda r, _: None in r.values(), lambda _: None)
TEXT_GIVES_TEXT = Difference(
    "a text function gives text where NiFi returns a number or a boolean unchanged",
    lambda _, nifi: isinstance(nifi, int),
    lambda r: json.dumps(r["s"]),
)
MORE_OFFSETS_ARE_READ = Difference(
    "x reads +0000, and VV reads an offset without its colon",
    lambda r, _: (
        (r["p"].split()[-1], r["s"].split()[-1]) in {("x", "+0000"), *(("VV", o) for o in OFFSET_MINUTES)}
    ),
    lambda r: (
        int(datetime.fromisoformat(r["s"][:16] + "+00:00").timestamp() - 60 * OFFSET_MINUTES[r["s"][17:]])
        * 1000
    ),
)
BAD_VALUE_FAILS = Difference(
    "a bad value fails where NiFi returns it unchanged", lambda r, nifi: nifi == r["s"], lambda _: FAILS
)

CASES = [
    Case("substring(/s, /i, /j)", NULL_GIVES_NULL, s=SCALAR, i=integer(-8, 8), j=integer(-8, 12)),
    Case(
        "substring(/s, 1, 3)",
        Difference("positions count characters", lambda r, _: "😀" in r["s"], lambda r: r["s"][1:3]),
        s=text_of("ab😀", 6, 3),
    ),
    *(
        Case(f"substring{side}(/s, /t)", NULL_GIVES_NULL, TEXT_GIVES_TEXT, s=SCALAR, t=SEPARATOR)
        for side in ("Before", "BeforeLast", "After", "AfterLast")
    ),
    Case("replace(/s, /t, /u)", NULL_GIVES_NULL, s=SCALAR, t=text_of("a,é", 2, 1), u=SEPARATOR),
    Case("replaceRegex(/s, /p, /r)", NULL_GIVES_NULL, s=SCALAR, p=PATTERN, r=REPLACEMENT),
    Case(
        "replaceRegex(/s, '(?<n>a+)(,)?', /r)",
        Difference(
            "a wrong replacement fails even where nothing matches",
            lambda r, _: r["r"] in ("$3", "${x}", "$", "\\"),
            lambda _: FAILS,
        ),
        s=TEXT,
        r=one_of("${n}", "$2${n}1", "$3", "${x}", "$", "\\"),
    ),
    Case("replaceNull(/s, /t)", s=mixed(SCALAR, one_of(None)), t=SCALAR),
    Case("coalesce(/s, /t, /u)", s=mixed(SCALAR, one_of(None)), t=mixed(SCALAR, one_of(None)), u=SCALAR),
    Case("concat(/s, '-', /t)", s=TEXT, t=mixed(TEXT, integer(-9, 9), one_of(True))),
    *(Case(f"{name}(/s)", NULL_GIVES_NULL, s=SCALAR) for name in ("trim", "toUpperCase", "toLowerCase")),
    *(Case(f"{name}(/s, /n)", s=SCALAR, n=integer(-2, 14)) for name in ("padLeft", "padRight")),
    *(
        Case(f"{name}(/s, /n, /t)", s=SCALAR, n=integer(-2, 14), t=text_of("0é-", 3))
        for name in ("padLeft", "padRight")
    ),
    Case("fieldName(/m/*)", m=lambda rng: {text_of("abé ", 4, 1)(rng): 1}),
    Case("count(/l[*])", l=lambda rng: ["a"] * rng.randint(0, 5)),
    Case(
        "mapOf('a', /s, 'b', /t)",
        Difference(
            "mapOf keeps types", lambda r, _: isinstance(r["t"], int), lambda r: {"a": r["s"], "b": r["t"]}
        ),
        s=TEXT,
        t=mixed(TEXT, integer(0, 9)),
    ),
    Case("recordOf('a', /s, 'b', /t)", s=SCALAR, t=tree),
    Case("toBytes(/s, /c)", s=text_of("ab Z", 6), c=one_of(*CHARSETS)),
    Case("toBytes(/t, /c)", t=ANY_TEXT, c=one_of(*CHARSETS[:5])),
    Case("toString(toBytes(/s, /c), /c)", s=ANY_TEXT, c=one_of(*CHARSETS[:5])),
    Case("toString(toBytes(/s, 'UTF-8'), 'ISO-8859-1')", s=ANY_TEXT),
    Case("toString(/s, 'UTF-8')", NULL_GIVES_NULL, s=SCALAR),
    Case("base64Encode(/s)", NULL_GIVES_NULL, s=or_null(ANY_TEXT)),
    # Of bytes NiFi gives bytes, which JSON would show encoded twice. flatmill gives the same as text.
    Case(
        "base64Encode(toBytes(/s, 'UTF-16LE'))",
        in_java="toString(base64Encode(toBytes(/s, 'UTF-16LE')), 'UTF-8')",
        s=ANY_TEXT,
    ),
    Case(
        "base64Decode(/s)",
        s=mixed(lambda rng: encoded(ANY_TEXT(rng)), one_of("YQ", "YWI", "Y", "YQ=", "a*b=")),
    ),
    Case("base64Decode(toBytes(/s, 'UTF-8'))", s=lambda rng: encoded(ANY_TEXT(rng))),
    Case("escapeJson(/s)", NULL_GIVES_NULL, s=mixed(tree, SCALAR)),
    Case(
        "unescapeJson(/s)",
        s=mixed(lambda rng: json.dumps(tree(rng)), one_of("1", '"a"', "true", "{", "[1,]")),
    ),
    Case(
        "hash(/s, /a)",
        NULL_GIVES_NULL,
        Difference("there is no MD2", lambda r, _: r["a"] == "MD2", lambda _: FAILS),
        s=mixed(ANY_TEXT, SCALAR),
        a=one_of(
            "MD2",
            "MD5",
            "SHA",
            "SHA-1",
            "SHA-224",
            "SHA-256",
            "SHA-384",
            "SHA-512",
            "SHA-512/256",
            "SHA3-256",
            "X",
        ),
    ),
    Case("uuid5(/s)", NULL_GIVES_NULL, s=mixed(ANY_TEXT, SCALAR)),
    Case(
        "uuid5(/s, /n)",
        s=ANY_TEXT,
        n=one_of("6ba7b810-9dad-11d1-80b4-00c04fd430c8", "6BA7B811-9DAD-11D1-80B4-00C04FD430C8", "x"),
    ),
    Case(READ_ISO_TIME, BAD_VALUE_FAILS, s=mixed(ISO_TIME, ISO_TIME, one_of("soon", "2024-03"))),
    Case("toDate(/s, 'yyyy-MM-dd')", s=time_text("%Y-%m-%d")),
    Case(
        "toDate(/s, 'dd/MMM/yyyy:HH:mm:ss Z')",
        s=mixed(*(time_text(f"%d/%b/%Y:%H:%M:%S {z}") for z in ("+0100", "-0930"))),
    ),
    # In the afternoon, which summer time neither repeats nor skips.
    Case(
        "toDate(/s, 'EEEE, MMMM d, yyyy h:mm a', /z)",
        s=time_text("%A, %B %-d, %Y %-I:%M PM"),
        z=one_of(*ZONES),
    ),
    Case(f"format({READ_ISO_TIME}, /p, /z)", s=ISO_TIME, p=TIME_PATTERN, z=one_of(*ZONES)),
    Case("format(/n, /p)", n=integer(-(10**12), 2 * 10**12), p=TIME_PATTERN),
    Case("format(/n, 'HH:mm z', /z)", n=integer(10**12, 2 * 10**12), z=one_of(*ZONES)),
    Case("format(/s, 'yyyy')", BAD_VALUE_FAILS, s=one_of("soon", "", True)),
    Case("toDate(/s, 'yyyy')", NULL_GIVES_NULL, s=one_of(None, "2024")),
    Case(
        "format(/s, /p, /z)",
        in_java="DateTimeFormatter.format",
        s=ISO_TIME,
        p=one_of(" ".join(FORMATTER_PATTERNS)),
        z=FORMATTER_ZONE,
    ),
    Case(
        "format(/s, 'z', /z)",
        Difference(
            "a zone has the tz database's abbreviation, which may be an offset",
            lambda _, java: java == "LHDT",
            lambda _: "+11",
        ),
        Difference("the same in winter", lambda _, java: java == "LHST", lambda _: "+1030"),
        in_java="DateTimeFormatter.format",
        s=ISO_TIME,
        p=one_of("z"),
        z=FORMATTER_ZONE,
    ),
    # Days that do not exist, and hours that summer time repeats or skips.
    Case(
        "toDate(/s, /p, /z)",
        in_java="DateTimeFormatter.parse",
        s=joined(
            one_of(
                "2024-03-31",
                "2024-10-27",
                "2024-03-10",
                "2024-11-03",
                "2024-04-07",
                "2024-10-06",
                "2024-02-29",
                "2023-02-29",
                "2024-04-31",
                "2024-13-01",
                "2024-3-5",
            ),
            one_of(" 01", " 02", " 02", " 03", " 2", " 24"),
            one_of(":00", ":15", ":30", ":45", ":59", ":60"),
        ),
        p=one_of("uuuu-MM-dd HH:mm", "u-M-d H:m"),
        z=FORMATTER_ZONE,
    ),
    *(
        Case(
            f"toDate(/s, 'uuuu-MM-dd HH:mm {letters}', /z)",
            MORE_OFFSETS_ARE_READ,
            in_java="DateTimeFormatter.parse",
            s=joined(
                time_text("%Y-%m-%d %H:%M "), one_of(*OFFSET_MINUTES, "Z", "+19:00", "+01:60", "Europe/Oslo")
            ),
            p=one_of(f"uuuu-MM-dd HH:mm {letters}"),
            z=FORMATTER_ZONE,
        )
        for letters in ["X", "XX", "XXX", "x", "xx", "xxx", "Z", "ZZZZZ", "VV"]
    ),
    Case(
        "toBytes(/u, /c)",
        Difference(
            "a character that the set lacks fails, where NiFi writes '?'",
            lambda _, nifi: b"?" in base64.b64decode(nifi),
            lambda _: FAILS,
        ),
        u=text_of("aé€", 3),
        c=one_of("ISO-8859-1", "US-ASCII", "windows-1252", "UTF-32", "UTF8", "latin1"),
    ),
    Case("uuid5(/s, /m)", s=TEXT, m=one_of(None)),
    Case("padLeft(/s, 6, /t)", NULL_GIVES_NULL, s=TEXT, t=one_of(None, 0)),
    Case("substringAfterLast(/s, /n)", s=TEXT, n=one_of(None, 1)),
    Case("replaceRegex(/s, 'a', /r)", NULL_GIVES_NULL, s=TEXT, r=one_of(None, 1)),
    Case("unescapeJson(/s, 'true')", s=lambda rng: json.dumps({"a": tree(rng)})),
]


def as_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


@pytest.fixture(scope="module")
def nifi_answers():
    """For each case, an answer for each record."""
    jars = maven_jars(
        f"nifi-{VERSION}", f"org.apache.nifi:nifi-record-path:{VERSION}", "org.slf4j:slf4j-nop:1.7.36"
    )
    # NiFi's defaults are the JVM's, and flatmill's are these.
    options = ["-Duser.timezone=UTC", "-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8"]
    done = subprocess.run(
        [
            "java",
            "-XX:TieredStopAtLevel=1",
            *options,
            "-cp",
            f"{jars}/*",
            Path(__file__).parent / "nifi/Evaluate.java",
        ],
        input=as_lines([case.in_java, record] for case in CASES for record in case.records).encode(),
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
    answers = map(json.loads, done.stdout.splitlines())
    return {case: [next(answers) for _ in case.records] for case in CASES}


def flatmill_values(case):
    # The driver gives a time as milliseconds.
    expression = (
        f"toEpoch({case.expression}, 'ms')" if case.expression.startswith("toDate") else case.expression
    )
    stage = json.dumps({"set": {"field": "/result", "from": expression}})
    done = flatmill(
        "apply", "-e", stage, stdin=as_lines({"row": row} | r for row, r in enumerate(case.records))
    )
    assert done.returncode in (0, 3), done.stderr
    results = {result["row"]: result["result"] for result in map(json.loads, done.stdout.splitlines())}
    return [results.get(row, FAILS) for row in range(len(case.records))]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.expression)
def test_gives_what_nifi_gives(case, nifi_answers):
    answers = nifi_answers[case]
    assert any("value" in answer for answer in answers), answers[0]
    disagreements = [
        f"{record}: Java gives {answer}, flatmill {value!r}"
        for record, answer, value in zip(case.records, answers, flatmill_values(case), strict=True)
        # As JSON, where 1 is not true.
        if json.dumps(value, sort_keys=True)
        != json.dumps(case.expected(record, answer.get("value", FAILS)), sort_keys=True)
    ]
    if disagreements:
        pytest.fail(
            "\n".join([f"{len(disagreements)} differ", *sorted(disagreements, key=len)[:5]]), pytrace=False
        )
