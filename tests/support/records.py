"""A Kafka message, as tests write and read it."""

import json
from dataclasses import dataclass, field

ERROR_PREFIX = "flatmill.error."


def encode(value):
    """Bytes and None stay, text becomes its UTF-8, and anything else compact JSON."""
    if value is None or isinstance(value, bytes):
        return value
    return (value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))).encode()


@dataclass(slots=True)
class Message:
    """Keys, values and header values are `encode`d when sent, and are bytes or None when read."""

    value: object = None
    key: object = None
    headers: list = field(default_factory=list)  # (name, value) pairs
    timestamp: int | None = None  # Milliseconds; None is now.
    partition: int | None = None  # None is the one that Java's client would pick.
    offset: int | None = None
    topic: str | None = None

    @property
    def json(self):
        return json.loads(self.value)

    def header(self, name):
        """The last header of that name as text, or None."""
        value = dict(self.headers).get(name)
        return None if value is None else value.decode()

    @property
    def error(self):
        """A dead letter's headers, without their prefix: {"code": "invalid_json", ...}."""
        return {
            name.removeprefix(ERROR_PREFIX): value.decode()
            for name, value in self.headers
            if name.startswith(ERROR_PREFIX)
        }
