"""What ten times the input costs flatmill, in each direction in which input can grow."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .context import Bench
from .data import to_json
from .inputs import cached_data
from .measure import CellFailed, cheapest, run

RUNS = 2
WIDE_RECORDS = 5  # Enough that start-up does not hide the stage's own growth.


def _long_list(items: int) -> Iterator[dict]:
    yield {"id": 1, "items": [{"sku": f"SKU-{n}", "qty": n % 9} for n in range(items)]}


def _wide(keys: int) -> Iterator[dict]:
    fields = {f"k{n}": n for n in range(keys)}
    return ({"id": 1, "n": n, "m": fields} for n in range(WIDE_RECORDS))


def _wide_top(keys: int) -> Iterator[dict]:
    return iter([{"id": 1} | {f"m.k{n}": n for n in range(keys)}] * WIDE_RECORDS)


def _wide_text(keys: int) -> Iterator[dict]:
    return ({"m": to_json(record["m"]).decode()} for record in _wide(keys))


def _wide_pairs(keys: int) -> Iterator[dict]:
    return iter([{"m": [{"key": f"k{n}", "value": n} for n in range(keys)]}] * WIDE_RECORDS)


def _many_groups(groups: int) -> Iterator[dict]:
    return ({"id": n, half: {"text": f"{half} of {n}"}} for half in ["head", "tail"] for n in range(groups))


def _one_group(members: int) -> Iterator[dict]:
    return ({"id": 1, "m": {f"k{n}": n}, "list": [n]} for n in range(members))


def _neighbours(groups: int) -> Iterator[dict]:
    return ({"id": n, part: {"text": f"{part} of {n}"}} for n in range(groups) for part in "abc")


@dataclass(frozen=True)
class Case:
    title: str
    size: int
    generate: Callable[[int], Iterable[dict]]
    stages: list[dict]
    results: Callable[[int], int]
    restores_input: bool = False


def _wide_case(stage: str, options: dict, generate=_wide, results=lambda _: WIDE_RECORDS) -> tuple[str, Case]:
    return f"wide-{stage}", Case(f"Keys in a map: {stage}", 10_000, generate, [{stage: options}], results)


BY_ID = {"group_by": "/id"}
CASES = {
    "long-list": Case("Items in a list: pivot", 50_000, _long_list, [{"pivot": {"field": "/items"}}], int),
    **dict(
        [
            _wide_case("flatten", {}),
            _wide_case("unflatten", {}, _wide_top),
            _wide_case("pivot", {"field": "/m", "name_target": "/key"}, results=lambda n: n * WIDE_RECORDS),
            _wide_case("order", {"fields": ["id"], "extra": "keep"}, _wide_top),
            _wide_case("merge", BY_ID, results=lambda _: 1),
            _wide_case("filter", {"keep": "not (/m/* < 0)"}),
            _wide_case("set", {"field": "/m/added", "value": 1}),
            _wide_case("rename", {"fields": {"/m/k1": "/m/renamed"}}),
            _wide_case("remove", {"fields": ["/m/*"]}),
            _wide_case("cast", {"fields": {"/m/k1": "string"}}),
            _wide_case("parse_json", {"field": "/m"}, _wide_text),
            _wide_case("to_map", {"field": "/m"}, _wide_pairs),
        ]
    ),
    "round-trip": Case(
        "Keys in a map: flatten, order, unflatten",
        50_000,
        _wide,
        [{"flatten": {}}, {"order": {"fields": ["id"], "extra": "keep"}}, {"unflatten": {}}],
        lambda _: WIDE_RECORDS,
        restores_input=True,
    ),
    "groups": Case("Groups: merge", 30_000, _many_groups, [{"merge": BY_ID}], int),
    "members": Case(
        "Members of one group: merge",
        30_000,
        _one_group,
        [{"merge": BY_ID | {"arrays": "append"}}],
        lambda _: 1,
    ),
    "linear": Case(
        "Groups in a file: linear merge", 30_000, _neighbours, [{"merge": BY_ID | {"scan": "linear"}}], int
    ),
}


def _input(case: Case, size: int) -> Path:
    def fill(folder: Path) -> None:
        with open(folder / "input.json", "wb") as out:
            out.writelines(to_json(record) + b"\n" for record in case.generate(size))

    return cached_data(f"{case.generate.__name__.strip('_')}-{size}", fill) / "input.json"


def _measure(bench: Bench, name: str, case: Case, size: int) -> dict:
    command = bench.flatmill("apply", name, {"stages": case.stages}, _input(case, size))
    output = bench.folder / "output.json"
    run(command, output, bench.environment)
    results = output.read_bytes().count(b"\n")
    if results != case.results(size):
        raise CellFailed(f"{results} results, expected {case.results(size)}")
    if case.restores_input and output.read_bytes() != _input(case, size).read_bytes():
        raise CellFailed("the output differs from the input")
    return cheapest(command, RUNS, bench.environment).figures(size)


def prepare(bench: Bench) -> None:
    for name, case in CASES.items():
        if bench.wants_job(name):
            for factor in bench.factors:
                _input(case, bench.scaled(case.size) * factor)


def suite(bench: Bench) -> None:
    for name, case in CASES.items():
        if bench.wants_job(name) and bench.wanted("flatmill"):
            for factor in bench.factors:
                with bench.cell("scaling", name, "flatmill", factor) as figures:
                    figures |= _measure(bench, name, case, bench.scaled(case.size) * factor)
