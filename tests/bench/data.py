"""Seeded records. Each data set is a block that is generated once and repeated to any length."""

import io
import json
import random
from collections.abc import Iterator
from datetime import datetime, timezone
from functools import cache

import fastavro

SEED = 20240611
MOST_ITEMS = 5
MOST_TAGS = 2
OPEN_ORDERS = 1000

FIRST_NAMES = ["Ana", "Bjørn", "Chen", "Dmitri", "Elif", "Fatima", "Grace", "Hugo", "Inès", "Jamal"]
LAST_NAMES = ["Alvarez", "Brown", "Costa", "Dubois", "Evans", "Fischer", "García", "Haddad", "Ito"]
PLACES = [("Lisbon", "PT"), ("München", "DE"), ("Lyon", "FR"), ("Toronto", "CA"), ("Osaka", "JP")]
WORDS = ["steel", "cotton", "lamp", "kettle", "cable", "green", "travel", "mug", "chair", "filter", "large"]


def to_json(value) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def _words(rng: random.Random, count: int) -> str:
    return " ".join(rng.choices(WORDS, k=count))


def _item(rng: random.Random) -> dict:
    return {
        "sku": f"SKU-{rng.randrange(10**6):06}",
        "name": _words(rng, 2),
        "qty": rng.randint(1, 9),
        "price": rng.randrange(99, 20000) / 100,
    }


def _order(rng: random.Random, number: int) -> dict:
    """About 600 bytes as JSON."""
    first, last = rng.choice(FIRST_NAMES), rng.choice(LAST_NAMES)
    city, country = rng.choice(PLACES)
    items = [_item(rng) for _ in range(rng.randint(1, MOST_ITEMS))]
    return {
        "order_id": f"ord-{number:08}",
        "created_at": 1_700_000_000_000 + number * 137,
        "status": rng.choice(["created", "paid", "packed"]),
        "customer": {
            "id": rng.randrange(10**7),
            "name": f"{first} {last}",
            "email": f"{last.lower()}{rng.randrange(1000)}@example.com",
            "address": {
                "street": f"{rng.randint(1, 400)} {rng.choice(LAST_NAMES)} Street",
                "city": city,
                "zip": f"{rng.randrange(10**5):05}",
                "country": country,
            },
        },
        "items": items,
        "payment": {
            "method": rng.choice(["card", "transfer", "wallet"]),
            "currency": "EUR",
            "total": round(sum(item["qty"] * item["price"] for item in items), 2),
            "captured": rng.random() < 0.7,
        },
        "coupon": rng.choice([None, None, "WELCOME10"]),
        "tags": rng.sample(["gift", "express", "mobile", "repeat"], rng.randint(1, MOST_TAGS)),
    }


def _account(rng: random.Random) -> dict:
    login = f"{rng.choice(WORDS)}-{rng.randrange(10**4)}"
    links = ["profile", "avatar", "followers", "projects", "events"]
    return {
        "id": rng.randrange(10**8),
        "login": login,
        "admin": rng.random() < 0.1,
        "links": {name: f"https://api.example.com/users/{login}/{name}" for name in links},
    }


def _event(rng: random.Random, number: int) -> dict:
    """About 10 KB, shaped like a code host's webhook: many links, some prose with escapes."""
    project = f"https://api.example.com/projects/{rng.choice(WORDS)}-{rng.randrange(10**4)}"
    commits = [
        {
            "id": f"{rng.getrandbits(160):040x}",
            "message": f'{_words(rng, 6)}\n\n{_words(rng, 25)} "{_words(rng, 2)}"',
            "time": datetime.fromtimestamp(1_700_000_000 + number, timezone.utc).isoformat(),
            "author": _account(rng),
            "files": [f"src/{rng.choice(WORDS)}/{rng.choice(WORDS)}.c" for _ in range(rng.randrange(5))],
            "stats": {"added": rng.randrange(500), "removed": rng.randrange(200)},
        }
        for _ in range(rng.randint(8, 12))
    ]
    return {
        "event_id": f"evt-{number:08}",
        "sender": _account(rng),
        "project": {
            "owner": _account(rng),
            "description": _words(rng, 40),
            "homepage": None,
            "settings": {},
            "links": {word: f"{project}/{word}" for word in WORDS},
        },
        "commits": commits,
    }


@cache
def orders(count: int) -> list[dict]:
    rng = random.Random(SEED)
    return [_order(rng, number) for number in range(count)]


def orders_with_typed_dates(count: int) -> Iterator[dict]:
    """With a date as people type it, which is another for each order."""
    for number, order in enumerate(orders(count)):
        placed = datetime.fromtimestamp(1_700_000_000 + number * 4099, timezone.utc)
        yield {**order, "placed": placed.strftime("%d/%m/%Y %H:%M")}


def _with_suffix(value, suffix: str):
    if isinstance(value, dict):
        return {key + suffix: _with_suffix(child, suffix) for key, child in value.items()}
    return [_with_suffix(item, suffix) for item in value] if isinstance(value, list) else value


def orders_with_unique_keys(count: int) -> Iterator[dict]:
    """Every key, at every depth, ends in its record's number, so no two records share one."""
    rng = random.Random(SEED)
    return (_with_suffix(_order(rng, number), f"_{number:x}") for number in range(count))


def events(count: int) -> list[dict]:
    rng = random.Random(SEED)
    return [_event(rng, number) for number in range(count)]


def _split(order: dict) -> list[dict]:
    fields = [["created_at", "status", "customer"], ["items"], ["payment", "coupon"], ["tags"]]
    parts = [{name: order[name] for name in ["order_id", *names]} for names in fields]
    parts[-1] |= {"status": "shipped", "customer": {"notified": True}}
    return parts


def fragments(count: int) -> list[dict]:
    """Quarters of orders, shuffled among OPEN_ORDERS at a time. Each order's last says "shipped"."""
    rng = random.Random(SEED)
    waiting = [_split(order) for order in reversed(orders(count // 4))]
    started, mixed = [], []
    while waiting or started:
        while waiting and len(started) < OPEN_ORDERS:
            started.append(waiting.pop())
        index = rng.randrange(len(started))
        mixed.append(started[index].pop(0))
        if not started[index]:
            del started[index]
    return mixed


def _record(name: str, /, **fields) -> dict:
    return {"type": "record", "name": name, "fields": [{"name": k, "type": v} for k, v in fields.items()]}


_ADDRESS = _record("Address", street="string", city="string", zip="string", country="string")
ORDER_SCHEMA = _record(
    "Order",
    order_id="string",
    created_at={"type": "long", "logicalType": "timestamp-millis"},
    status="string",
    customer=_record("Customer", id="long", name="string", email="string", address=_ADDRESS),
    items={"type": "array", "items": _record("Item", sku="string", name="string", qty="int", price="double")},
    payment=_record("Payment", method="string", currency="string", total="double", captured="boolean"),
    coupon=["null", "string"],
    tags={"type": "array", "items": "string"},
)


def _flat_fields(schema, name: str = "", optional: bool = False):
    kind = schema["type"] if isinstance(schema, dict) else None
    if kind == "record":
        for field in schema["fields"]:
            yield from _flat_fields(field["type"], f"{name}_{field['name']}".lstrip("_"), optional)
    elif kind == "array":
        for index in range({"items": MOST_ITEMS, "tags": MOST_TAGS}[name]):
            yield from _flat_fields(schema["items"], f"{name}_{index}", optional=True)
    elif optional:
        yield {"name": name, "type": ["null", schema], "default": None}
    else:
        yield {"name": name, "type": schema}


FLAT_ORDER_SCHEMA = {"type": "record", "name": "FlatOrder", "fields": list(_flat_fields(ORDER_SCHEMA))}


def avro_encoder(schema: dict):
    parsed = fastavro.parse_schema(schema)

    def encode(record: dict) -> bytes:
        out = io.BytesIO()
        fastavro.schemaless_writer(out, parsed, record)
        return out.getvalue()

    return encode


def avro_container(schema: dict, records: list[dict]) -> tuple[bytes, bytes]:
    """A container's header and its blocks; the blocks may be repeated."""

    def container(content: list[dict]) -> bytes:
        out = io.BytesIO()
        fastavro.writer(out, schema, content, sync_marker=random.Random(SEED).randbytes(16))
        return out.getvalue()

    header = container([])
    return header, container(records)[len(header) :]
