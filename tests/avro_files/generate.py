"""Seeded schemas. Each comes with a maker of values: what fastavro is given, and the JSON form."""

import base64
import datetime
import math
import random
import struct
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from support.avro import array, decimal, logical, record

EPOCH = datetime.datetime(1970, 1, 1)
YEAR_1, YEAR_9999 = -62135510400, 253402214400
SPECS = {"millis": (1000, "milliseconds"), "micros": (1000000, "microseconds")}


@dataclass
class Kind:
    schema: object
    make: Callable
    looks: str  # Its kind of JSON value.

    @property
    def branch(self):
        """Its name in a union."""
        return self.schema if isinstance(self.schema, str) else self.schema.get("name", self.schema["type"])


def same(value):
    return value, value


class Generator(random.Random):
    """With `distinct_looks`, a JSON form tells which branch of a union it came from."""

    def __init__(self, seed, distinct_looks=False):
        super().__init__(seed)
        self.distinct_looks = distinct_looks
        self.names = 0

    def name(self):
        self.names += 1
        return f"test.T{self.names}"

    def integer(self, bits):
        edge = 1 << self.randrange(bits)
        return self.choice([-edge, edge - 1, self.randrange(-edge, edge)])

    def text(self):
        return "".join(self.choices('abcdefgh "\\\n\0é€😀', k=self.choice([0, 1, 5, 15, 16, 17, 70])))

    def blob(self, size):
        data = self.randbytes(size)
        return data, base64.b64encode(data).decode()

    def double(self):
        (wild,) = struct.unpack("d", self.randbytes(8))
        number = self.choice(
            [wild if math.isfinite(wild) else -0.0, round(self.uniform(-1e4, 1e4), 2), 5e-324]
        )
        return number, Decimal(repr(number))

    def single(self):
        text = f"{self.randrange(-999999, 999999)}e{self.randint(-30, 30)}"
        return float(text), Decimal(text)

    def scalar(self):
        makers = [self.primitive, self.primitive, self.enum, self.fixed, self.decimal, self.moment, self.uuid]
        return self.choice(makers)()

    def primitive(self):
        return self.choice(
            [
                Kind("null", lambda: same(None), "null"),
                Kind("boolean", lambda: same(self.random() < 0.5), "boolean"),
                Kind("int", lambda: same(self.integer(32)), "number"),
                Kind("long", lambda: same(self.integer(64)), "number"),
                Kind("float", self.single, "number"),
                Kind("double", self.double, "number"),
                Kind("string", lambda: same(self.text()), "string"),
                Kind("bytes", lambda: self.blob(self.randrange(9)), "string"),
            ]
        )

    def enum(self):
        symbols = [f"S{index}" for index in range(self.choice([1, 3, 100]))]
        schema = {"type": "enum", "name": self.name(), "symbols": symbols}
        return Kind(schema, lambda: same(self.choice(symbols)), "string")

    def fixed(self):
        size = self.randrange(1, 6)
        return Kind({"type": "fixed", "name": self.name(), "size": size}, lambda: self.blob(size), "string")

    def uuid(self):
        return Kind(
            logical("string", "uuid"), lambda: same(str(uuid.UUID(bytes=self.randbytes(16)))), "string"
        )

    def decimal(self):
        precision = self.choice([1, 6, 18, 19, 20, 38, 80])
        scale = self.randint(0, precision)
        schema = decimal(precision, scale)
        size = precision // 2 + 2
        if fixed := self.random() < 0.5:
            schema |= {"type": "fixed", "name": self.name(), "size": size}

        def make():
            unscaled = max(1 - 10**precision, min(10**precision - 1, self.integer(precision * 4)))
            length = size if fixed else max(unscaled, ~unscaled).bit_length() // 8 + 1
            return unscaled.to_bytes(length, "big", signed=True), Decimal(f"{unscaled}e-{scale}")

        return Kind(schema, make, "number")

    def moment(self):
        what, unit = self.choice(["date", "time", "timestamp", "local-timestamp"]), self.choice(list(SPECS))
        per_second, spec = SPECS[unit]

        def make():
            seconds = (0, 86400) if what == "time" else (YEAR_1, YEAR_9999)
            count = self.randrange(seconds[0] * per_second, seconds[1] * per_second)
            moment = EPOCH + datetime.timedelta(**{spec: count})
            if what == "date":
                return (moment - EPOCH).days, moment.date().isoformat()
            text = (moment.time() if what == "time" else moment).isoformat(timespec=spec)
            return count, text + "Z" * (what == "timestamp")

        name = what if what == "date" else f"{what}-{unit}"
        return Kind(logical("int" if name in ("date", "time-millis") else "long", name), make, "string")

    def record(self, depth):
        fields = {f"f{index}": self.field(depth - 1) for index in range(self.randint(1, 6))}
        schema = record(self.name(), **{name: kind.schema for name, kind in fields.items()})
        return Kind(schema, lambda: split({name: kind.make() for name, kind in fields.items()}), "map")

    def array(self, depth):
        item = self.field(depth - 1)

        def make():
            pairs = [item.make() for _ in range(self.randrange(4))]
            return [pair[0] for pair in pairs], [pair[1] for pair in pairs]

        return Kind(array(item.schema), make, "list")

    def map(self, depth):
        item = self.field(depth - 1)
        schema = {"type": "map", "values": item.schema}
        return Kind(
            schema, lambda: split({self.text(): item.make() for _ in range(self.randrange(4))}), "map"
        )

    def any(self, depth):
        if depth <= 0 or self.random() < 0.6:
            return self.scalar()
        return self.choice([self.record, self.array, self.map])(depth)

    def field(self, depth):
        if self.random() < 0.6:
            return self.any(depth)
        kinds = {kind.branch: kind for kind in (self.any(depth) for _ in range(self.randint(1, 4)))}
        if self.random() < 0.5:
            kinds["null"] = Kind("null", lambda: same(None), "null")
        branches = list(kinds.values())
        if self.distinct_looks:
            branches = list({kind.looks: kind for kind in branches}.values())
        self.shuffle(branches)

        def make():
            kind = self.choice(branches)
            given, shown = kind.make()
            return (kind.branch, given), shown

        return Kind([kind.schema for kind in branches], make, "any")


def split(pairs):
    return {key: pair[0] for key, pair in pairs.items()}, {key: pair[1] for key, pair in pairs.items()}


def sample(seed, distinct_looks=False):
    """A record schema, values for fastavro, and their JSON forms."""
    kind = Generator(seed, distinct_looks).record(4)
    return kind.schema, *map(list, zip(*(kind.make() for _ in range(20)), strict=True))
