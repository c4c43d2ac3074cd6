"""Rows of (options, input, *outcomes). An outcome is a result's exact text, or a `Letter`."""

import json
from dataclasses import dataclass

import pytest

from support.worker import flatmill


@dataclass
class Letter:
    code: str
    mentions: str = ""
    value: str | None = None  # Checked if given.


def rows(*table):
    return pytest.mark.parametrize("row", table, ids=[row[0] for row in table])


def check(stage, row):
    options, records, *outcomes = row
    done = flatmill("apply", "-e", f"{stage}: {{{options}}}", stdin=records)
    wanted = [outcome for outcome in outcomes if isinstance(outcome, Letter)]
    assert done.returncode == (3 if wanted else 0), done.stderr
    assert done.stdout.splitlines() == [outcome for outcome in outcomes if isinstance(outcome, str)]
    letters = [json.loads(line) for line in done.stderr.splitlines() if line.startswith("{")]
    assert [letter["code"] for letter in letters] == [letter.code for letter in wanted]
    for letter, want in zip(letters, wanted, strict=True):
        assert want.mentions in letter["message"]
        assert want.value in (None, letter["value"])


def check_refused(stage, row):
    options, words = row
    done = flatmill("apply", "-e", f"{stage}: {{{options}}}")
    assert done.returncode == 2
    assert words in done.stderr
