"""toDate, format, toEpoch, fromEpoch, truncate and dateAdd."""

import json
import re
import subprocess
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from support.avro import container, container_schema, field_types, from_container, logical, record
from support.worker import flatmill, write_pipeline


@pytest.fixture
def compute(tmp_path):
    """Gives the result or the dead letter for each row, whose values are at /a, /b and /c."""

    def run(expression, rows):
        stages = [{"set": {"field": "/result", "from": expression}}]
        file, errors = write_pipeline(tmp_path / "pipeline.yaml", {"stages": stages}), tmp_path / "errors"
        lines = [json.dumps({"n": n, **dict(zip("abc", row, strict=False))}) for n, row in enumerate(rows)]
        done = flatmill("apply", file, "--errors", errors, stdin="\n".join(lines))
        assert done.returncode in (0, 3), done.stderr
        results = {row["n"]: row["result"] for row in map(json.loads, done.stdout.splitlines())}
        letters = map(json.loads, errors.read_text().splitlines())
        return [results[n] if n in results else next(letters) for n in range(len(rows))]

    return run


@pytest.fixture(scope="module")
def java_cases():
    oracle = Path(__file__).with_name("TimeOracle.java")
    done = subprocess.run(["java", oracle], capture_output=True, text=True, check=True)
    return [line.split("\t") for line in done.stdout.splitlines()]


def without_spare_zeros(time):
    return re.sub(r"\.?0*Z$", "Z", time) if "." in time else time


@pytest.mark.parametrize("function", ["toDate", "format", "truncate"])
def test_agrees_with_java(compute, java_cases, function):
    cases = [case[1:] for case in java_cases if case[0] == function]
    assert len(cases) >= 4000
    results = compute(f"{function}(/a, /b, /c)", [case[:3] for case in cases])
    spell = str if function == "format" else without_spare_zeros
    differences = [
        (case, result)
        for case, result in zip(cases, results, strict=True)
        if spell(case[3]) != ("refused" if isinstance(result, dict) else spell(result))
    ]
    assert differences[:8] == []


INVALID, WRONG_TYPE = {"code": "invalid_value"}, {"code": "wrong_type"}
ZONED = "yyyy-MM-dd HH:mm z"
VALUES = {
    "toDate(/a, /b, /c)": [
        ("2024-03-31 02:30", "yyyy-MM-dd HH:mm", "Europe/Oslo", "2024-03-31T01:30:00.000Z"),
        ("2024-10-27 02:30", "yyyy-MM-dd HH:mm", "Europe/Oslo", "2024-10-27T00:30:00.000Z"),
        ("2024-10-27 02:30 CET", ZONED, "Europe/Oslo", "2024-10-27T01:30:00.000Z"),
        ("2024-01-01 12:00 CST", ZONED, "UTC", "2024-01-01T18:00:00.000Z"),
        ("2024-01-01 12:00 CST", ZONED, "Asia/Shanghai", "2024-01-01T04:00:00.000Z"),
        ("2024-01-01 12:00 GMT+01:00", ZONED, "UTC", "2024-01-01T11:00:00.000Z"),
        ("2024-01-01 12:00 XYZ", ZONED, "UTC", INVALID),
        ("05-MAR-99", "dd-MMM-yy", "GMT+8:00", "2099-03-04T16:00:00.000Z"),
        (20240305, "yyyyMMdd", "UTC", "2024-03-05T00:00:00.000Z"),
        ("10:15:00.1234", "HH:mm:ss.SSSS", "UTC", "1970-01-01T10:15:00.123400Z"),
        ("9999 000000001", "yyyy SSSSSSSSS", "UTC", INVALID),
        ("29.02.2023", "dd.MM.yyyy", "UTC", INVALID),
        ("2024 ", "yyyy", "UTC", INVALID),
        ("", "yyyy", "UTC", INVALID),
        ("2024", "y-" * 129, "UTC", {"code": "limit_exceeded"}),
        ([], "yyyy", "UTC", WRONG_TYPE),
        (None, "yyyy", "UTC", None),
        ("2024", None, "UTC", None),
        ("2024", "yyyy", None, None),
    ],
    "format(/a, /b, /c)": [
        ("2024-07-01T00:00:00Z", "HH z", "Europe/Oslo", "02 CEST"),
        ("2024-03-05", "dd HH", "America/New_York", "05 00"),
        ("2024-03-05T10:00:00", "HH", "Europe/Oslo", "11"),
        ("-0001-01-01", "uuuu yyyy", "UTC", "-0001 0002"),
        (-1, "yyyy ss.SSS", "UTC", "1969 59.999"),
        (1e30, "yyyy", "UTC", INVALID),
        ("+99999999999999999-01-01", "yyyy", "Europe/Oslo", INVALID),
        ("10:15", "HH", "UTC", INVALID),
        (True, "yyyy", "UTC", WRONG_TYPE),
    ],
    "toEpoch(/a, /b)": [
        ("1969-12-31T23:59:59.999Z", "s", -1),
        ("2024-03-05", "d", 19787),
        ("2024-03-05T11:15:00.000001+01:00", "us", 1709633700000001),
        ("9999-01-01", "ns", INVALID),
        (5, "s", WRONG_TYPE),
    ],
    "fromEpoch(/a, /b)": [
        (-1, "ns", "1969-12-31T23:59:59.999999999Z"),
        ("1", "d", "1970-01-02T00:00:00.000Z"),
        (1.000001, "s", "1970-01-01T00:00:01.000001Z"),
        (1.5, "ms", INVALID),
        (2**63, "s", INVALID),
        ("soon", "s", INVALID),
    ],
    "truncate(/a, /b, /c)": [
        ("2024-11-03T12:00:00Z", "1d", "America/Havana", "2024-11-03T04:00:00.000Z"),
        ("2024-09-28T14:05:00Z", "1h", "Pacific/Chatham", "2024-09-28T14:00:00.000Z"),
        ("1969-12-31T23:59:59.999999Z", "250ms", "UTC", "1969-12-31T23:59:59.750000Z"),
        ("2024-03-05", "1d", "America/New_York", "2024-03-05"),
    ],
    "dateAdd(/a, /b)": [
        ("2024-02-28", "2d", "2024-03-01"),
        ("2024-02-28", "1.5h", "2024-02-28T01:30:00.000"),
        ("2024-03-05T10:15:00.000001Z", "-1h 30m", "2024-03-05T08:45:00.000001Z"),
        ("2024-03-05T10:15:00Z", "0s", "2024-03-05T10:15:00.000Z"),
        ("2024-03-05T10:15:00Z", "9223372036854775807ms", INVALID),
        ("2024-03-05T10:15:00Z", "", INVALID),
    ],
}


@pytest.mark.parametrize("expression", VALUES)
def test_values(compute, expression):
    cases = VALUES[expression]
    for case, result in zip(cases, compute(expression, [case[:-1] for case in cases]), strict=True):
        if isinstance(result, dict):
            assert re.search(expression.split("(")[0] + r"\(\) .* in /[abc]", result["message"])
            result = {"code": result["code"]}
        assert result == case[-1], case


def test_a_zone_is_a_name_and_never_a_path(compute):
    names = ["/usr/share/zoneinfo/Europe/Oslo", "Europe/../Europe/Oslo", "Europe//Oslo", "file:Europe/Oslo"]
    names += ["Europe/Oslo\0", "Europe", "localtime", "right/UTC", "libc:localtime", "", "+19:00"]
    letters = compute("format(0, 'HH', /a)", [[name] for name in names])
    assert ["is no time zone" in letter["message"] for letter in letters] == [True] * len(names)


@pytest.mark.parametrize(
    ("expression", "literal", "reason"),
    [
        ("toDate(/a, 'YYYY')", "'YYYY'", "the year is yyyy"),
        ("toDate(/a, 'hh:mm')", "'hh:mm'", "needs 'a'"),
        ("toDate(/a, 'yyyy-mm-dd')", "'yyyy-mm-dd'", "the month is 'M'"),
        ("toDate(/a, 'dd/mm/yyyy HH:mm')", "'dd/mm/yyyy HH:mm'", "the month is 'M'"),
        ("toDate(/a, 'dd/MM/yyyy HH:MM')", "'dd/MM/yyyy HH:MM'", "the month is 'M'"),
        ("toDate(/a, 'yyyy-mm-dd HH')", "'yyyy-mm-dd HH'", "the month is 'M'"),
        ("toDate(/a, 'HH[:mm]')", "'HH[:mm]'", "no optional parts"),
        ("format(/a, 'ddd')", "'ddd'", "wrong number of letters"),
        ("format(/a, /b, 'Europe/Olso')", "'Europe/Olso'", "no time zone"),
        ("toEpoch(/a, 'h')", "'h'", "no unit"),
        ("truncate(/a, '0m')", "'0m'", "above zero"),
        ("dateAdd(/a, '1M')", "'1M'", "no duration"),
    ],
)
def test_check_points_at_a_wrong_literal(tmp_path, expression, literal, reason):
    line = f'  - set: {{field: /r, from: "{expression}"}}'
    done = flatmill("check", write_pipeline(tmp_path / "pipeline.yaml", f"stages:\n{line}\n"))
    assert done.returncode == 2
    assert reason in done.stderr
    assert f"at position {expression.index(literal) + 1} of" in done.stderr


@pytest.mark.parametrize("only_nulls", [False, True])
def test_avro_output_has_one_type_for_each_result(tmp_path, only_nulls):
    micros, millis, day = (
        logical("long", "timestamp-micros"),
        logical("long", "timestamp-millis"),
        logical("int", "date"),
    )
    results = {
        "parsed": ("toDate(/text, 'yyyy')", millis),
        "hour": ("truncate(/at, '1h')", micros),
        "later": ("dateAdd(/iso, '1h')", micros),
        "next": ("dateAdd(/day, '1d')", day),
        "year": ("format(/at, 'yyyy')", "string"),
        "days": ("toEpoch(/at, 'd')", "long"),
        "back": ("fromEpoch(toEpoch(/at, 'ms'), 'ms')", millis),
    }
    at = datetime(2024, 3, 5, 10, 15, 0, 1, UTC)
    rows = [
        {"text": "2024", "at": at, "iso": iso, "day": date(2024, 3, 5)}
        for iso in ("2024-03-05T10:15:00Z", "2024-03-05T10:15:00.000001Z")
    ]
    pipeline = {
        "input": {"format": "avro"},
        "stages": [{"set": {"field": name, "from": source}} for name, (source, _) in results.items()],
        "output": {"format": "avro"},
    }
    if only_nulls:
        rows = [row | {"text": None, "at": None, "day": None} for row in rows]
    schema = record("Row", text=["null", "string"], at=["null", micros], iso="string", day=["null", day])
    data = container(schema, rows)
    done = flatmill("apply", write_pipeline(tmp_path / "pipeline.yaml", pipeline), stdin=data, text=False)
    assert done.returncode == 0, done.stderr
    types = field_types(container_schema(done.stdout))
    assert {name: types[name] for name in results} == {
        name: ["null", kind] for name, (_, kind) in results.items()
    }
    assert [row["later"] for row in from_container(done.stdout)] == [
        at.replace(hour=11, microsecond=n) for n in (0, 1)
    ]
