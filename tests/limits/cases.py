"""What the tests of limits share."""

import json

from support.scale import FULL

NEXT = b'{"l":[1]}\n'  # Follows a refused message, and must come through.


def line(value):
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"


def setting(name, quick, default):
    """A limit's value, and the options that give it. At full size that is the default, left unset."""
    return (default, {}) if FULL else (quick, {name: quick})


def assert_passed(outcome, expected):
    assert outcome.status == 0, [letter["message"] for letter in outcome.letters] or outcome.log
    is_same = outcome.output == expected  # pytest would take minutes to explain a difference.
    assert is_same, f"{len(outcome.output)} bytes came out, starting with {outcome.output[:200]}"


def assert_refused(outcome, cause, expected=NEXT):
    """The first message is one letter that names `cause`, and has no other effect."""
    assert outcome.status == 3, outcome.log
    letters = [(letter["code"], letter["payload"], letter["message"]) for letter in outcome.letters]
    assert [letter[:2] for letter in letters] == [("limit_exceeded", "original")]
    assert cause in letters[0][2]
    assert outcome.output[: len(expected) + 1] == expected
