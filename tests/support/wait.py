"""Waiting for a condition rather than for a guessed time."""

import time


def wait_until(condition, what="the condition", timeout=60, interval=0.05):
    """Returns the first true result of `condition()`; raises TimeoutError, naming `what`, if none comes."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(interval)
    return result


def now_ms():
    return time.time_ns() // 1_000_000
