"""FLATMILL_TEST_FULL=1 runs the large tests at full size; the default is sized for CI."""

import os

FULL = os.environ.get("FLATMILL_TEST_FULL", "0") not in ("", "0")


def scaled(quick, full):
    return full if FULL else quick
