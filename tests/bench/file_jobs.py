"""The jobs on files: their pipelines, and their input with the output that it must give."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

from . import data, jobs
from .inputs import cached_data


@dataclass(frozen=True)
class FileJob:
    name: str
    title: str
    records: int
    pipeline: dict
    model: Callable[[Iterable[dict]], Iterable[dict]]
    generate: Callable[[int], Iterable[dict]] = data.orders
    block: int | None = 5000  # Distinct records, which then repeat. With None, none repeats.
    encode_output: Callable[[dict], bytes] = lambda result: data.to_json(result) + b"\n"


def _flat(records: Iterable[dict]) -> Iterator[dict]:
    return map(jobs.flatten, records)


def _flat_items(orders: Iterable[dict]) -> Iterator[dict]:
    return _flat({**order, "items": item} for order in orders for item in order["items"])


def _flat_from_avro(orders: Iterable[dict]) -> Iterator[dict]:
    """A timestamp becomes ISO 8601 text, and a double its shortest text: 5, not 5.0."""
    for order in orders:
        time = datetime(1970, 1, 1) + timedelta(milliseconds=order["created_at"])
        flat = jobs.flatten({**order, "created_at": time.isoformat(timespec="milliseconds") + "Z"})
        yield {name: int(v) if isinstance(v, float) and v.is_integer() else v for name, v in flat.items()}


def with_computed_fields(order: dict) -> dict:
    item, customer = order["items"][0], order["customer"]
    return {
        **order,
        "placed_at": datetime.strptime(order["placed"], "%d/%m/%Y %H:%M").isoformat() + ".000Z",
        "names": customer["name"].split(" "),
        "size": "large" if order["payment"]["total"] > 100 else "small",
        "email_hash": hashlib.sha256(customer["email"].encode()).hexdigest(),
        "amount": item["qty"] * Decimal(repr(item["price"])),
    }


def _line_with_exact_amount(result: dict) -> bytes:
    others = {name: value for name, value in result.items() if name != "amount"}
    return data.to_json(others)[:-1] + f',"amount":{result["amount"]}}}\n'.encode()


COMPUTED_FIELDS = {
    "/placed_at": "toDate(/placed, 'dd/MM/yyyy HH:mm')",
    "/names": "split(/customer/name, ' ')",
    "/size": "if(/payment/total > 100, 'large', 'small')",
    "/email_hash": "hash(/customer/email, 'SHA-256')",
    "/amount": "/items[0]/qty * /items[0]/price",
}
COMPUTE = FileJob(
    "compute",
    "Five computed fields",
    500_000,
    {"stages": [{"set": {"fields": COMPUTED_FIELDS}}]},
    lambda orders: map(with_computed_fields, orders),
    data.orders_with_typed_dates,
    encode_output=_line_with_exact_amount,
)
CONTAINER = {"format": "avro", "framing": "container"}
FLATTEN = FileJob("flatten", jobs.FLATTEN.title, 500_000, {"stages": jobs.FLATTEN.stages}, _flat)
FILE_JOBS = {
    job.name: job
    for job in [
        FLATTEN,
        COMPUTE,
        FileJob(
            "pivot",
            "Pivot, flatten",
            200_000,
            {"stages": [{"pivot": {"field": "/items"}}, *jobs.FLATTEN.stages]},
            _flat_items,
        ),
        FileJob(
            "avro-in",
            "Avro to flat JSON",
            300_000,
            {"input": CONTAINER, "stages": jobs.FLATTEN.stages, "output": {"format": "json"}},
            _flat_from_avro,
        ),
        FileJob(
            "avro",
            jobs.AVRO.title,
            200_000,
            {"input": CONTAINER, "stages": jobs.AVRO.stages, "output": jobs.AVRO.output | CONTAINER},
            jobs.AVRO.model,
            encode_output=jobs.AVRO.encode_output,
        ),
        FileJob(
            "merge",
            jobs.MERGE.title,
            500_000,
            {"stages": jobs.MERGE.stages},
            jobs.MERGE.model,
            data.fragments,
            jobs.MERGE.block,
        ),
        FileJob(
            "unique-keys",
            "Flatten, all keys different",
            200_000,
            FLATTEN.pipeline,
            _flat,
            data.orders_with_unique_keys,
            block=None,
        ),
    ]
}


@dataclass(frozen=True)
class Input:
    file: Path
    records: int
    expected: Path  # The results of one pass over the block.
    passes: int


def input_of(job: FileJob, records: int) -> Input:
    """About that many records: whole passes over the block, which holds whole orders of four fragments."""
    length = min(job.block or records, records - records % 4)
    passes = records // length
    is_avro = job.pipeline.get("input") == CONTAINER
    name = "input.avro" if is_avro else "input.json"

    def fill(folder: Path) -> None:
        if is_avro:
            header, body = data.avro_container(data.ORDER_SCHEMA, job.generate(length))
        else:
            header, body = b"", b"".join(data.to_json(record) + b"\n" for record in job.generate(length))
        with open(folder / name, "wb") as out:
            out.writelines([header, *[body] * passes])
        with open(folder / "expected", "wb") as out:
            out.writelines(map(job.encode_output, job.model(job.generate(length))))

    folder = cached_data(f"files-{job.name}-{length}x{passes}", fill)
    return Input(folder / name, length * passes, folder / "expected", passes)
