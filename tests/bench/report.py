"""Markdown tables of the figures, and the ratios that the project aims for."""

import operator
from collections.abc import Iterator

from .jobs import JOBS
from .scaling import CASES

NAMES = {
    "flatmill": "flatmill",
    "portable": "flatmill, portable scanner",
    "copy": "Copy loop",
    "streams": "Kafka Streams",
    "jq": "jq",
    "miller": "Miller",
}
COMPARISONS = {"≤": operator.le, "≥": operator.ge, "<": operator.lt}


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def _ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top is not None and bottom else None


class Figures:
    def __init__(self, results: dict):
        self.setup = results["setup"]
        self.failed = [cell for cell in results["cells"] if "error" in cell]
        cheapest: dict[tuple, dict] = {}
        for cell in results["cells"]:
            key = cell["suite"], cell["job"], cell["tool"], cell["factor"]
            if "error" not in cell and (key not in cheapest or cell["cpu_us"] < cheapest[key]["cpu_us"]):
                cheapest[key] = cell
        self._cells = list(cheapest.values())

    def cells(self, suite: str) -> list[dict]:
        return [cell for cell in self._cells if cell["suite"] == suite]

    def get(self, suite: str, job: str, tool: str, figure: str, factor: int | None = None):
        """At that factor, or else at the suite's largest. None if it was not measured."""
        factor = factor or max((cell["factor"] for cell in self.cells(suite)), default=1)
        found = (c for c in self.cells(suite) if (c["job"], c["tool"], c["factor"]) == (job, tool, factor))
        return next(found, {}).get(figure)

    def versus(self, suite: str, job: str, figure: str, top: str, bottom: str) -> float | None:
        return _ratio(self.get(suite, job, top, figure), self.get(suite, job, bottom, figure))

    def growth(self, suite: str, job: str, figure: str) -> float | None:
        return _ratio(*(self.get(suite, job, "flatmill", figure, factor) for factor in (10, 1)))


def _table(title: str, header: list[str], rows: list[list]) -> str:
    if not rows:
        return ""
    rule = ["---" if isinstance(value, str) else "--:" for value in rows[0]]
    lines = [header, rule, *([v if isinstance(v, str) else number(v) for v in row] for row in rows)]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines) + "\n"


def _costs(figures: Figures, suite: str, title: str) -> str:
    order = list(JOBS), list(NAMES)
    cells = sorted(
        figures.cells(suite), key=lambda c: (order[0].index(c["job"]), c["factor"], order[1].index(c["tool"]))
    )
    rows = [
        [
            *[JOBS[cell["job"]].title, NAMES[cell["tool"]], cell["records"], cell["cpu_us"]],
            _ratio(cell["cpu_us"], figures.get(suite, cell["job"], "flatmill", "cpu_us", cell["factor"])),
            *[cell["per_second"], cell["peak_mib"]],
        ]
        for cell in cells
    ]
    header = ["Job", "Tool", "Records", "CPU µs a record", "Times flatmill's", "Records a second", "Peak MiB"]
    return _table(title, header, rows)


def _scaling(figures: Figures) -> str:
    rows = []
    for name, case in CASES.items():
        size, small_s, large_s, small_mib, large_mib = (
            figures.get("scaling", name, "flatmill", figure, factor)
            for figure, factor in [
                ("records", 1),
                ("cpu_s", 1),
                ("cpu_s", 10),
                ("peak_mib", 1),
                ("peak_mib", 10),
            ]
        )
        if small_s or large_s:
            times_ms = [seconds and seconds * 1000 for seconds in (small_s, large_s)]
            rows.append([case.title, size, *times_ms, _ratio(large_s, small_s), small_mib, large_mib])
    header = ["What grows", "From", "CPU ms", "At 10x", "Ratio", "Peak MiB", "At 10x"]
    return _table("Ten times the input", header, rows)


def _plain(figures: Figures, suite: str, title: str, columns: dict[str, str]) -> str:
    rows = [[NAMES[cell["tool"]], *(cell[name] for name in columns)] for cell in figures.cells(suite)]
    return _table(title, ["Tool", *columns.values()], rows)


def _kafka_goals(figures: Figures) -> Iterator[tuple]:
    stalls = tuple(map(int, figures.setup["librdkafka"].split(".")[:2])) < (2, 2)
    for name, job in JOBS.items():

        def versus(figure, top, bottom, name=name):
            return figures.versus("kafka", name, figure, top, bottom)

        flattens = name in ("flatten", "events")
        if name == "flatten":
            yield f"{job.title}: CPU, flatmill / copy loop", versus("cpu_us", "flatmill", "copy"), "≤", 1.6
        cheaper = versus("cpu_us", "streams", "flatmill")
        yield f"{job.title}: CPU, Streams / flatmill", cheaper, "≥", 3.5 if flattens else 4
        yield f"{job.title}: rate, flatmill / Streams", versus("per_second", "flatmill", "streams"), "≥", 2
        yield f"{job.title}: memory, flatmill / Streams", versus("peak_mib", "flatmill", "streams"), "≤", 0.6
        yield f"{job.title}: memory, 10x / 1x", figures.growth("kafka", name, "peak_mib"), "<", 1.1
        if flattens and not stalls:
            yield f"{job.title}: peak MiB", figures.get("kafka", name, "flatmill", "peak_mib"), "≤", 100


def _goals(figures: Figures) -> Iterator[tuple]:
    get, versus = figures.get, figures.versus
    yield "Files: CPU, jq / flatmill", versus("files", "flatten", "cpu_us", "jq", "flatmill"), "≥", 150
    yield "Files: CPU, Miller / flatmill", versus("files", "flatten", "cpu_us", "miller", "flatmill"), "≥", 70
    avro, json = (get("files", job, "flatmill", "cpu_us") for job in ("avro", "flatten"))
    yield "Files: CPU, Avro / JSON", _ratio(avro, json), "≤", 1
    growths = [(figures.growth("scaling", name, "cpu_s"), name) for name in CASES]
    worst, name = max((pair for pair in growths if pair[0]), default=(None, ""))
    yield f"Scaling: CPU, 10x / 1x, at worst ({name})", worst, "≤", 13
    yield "Linear merge: memory, 10x / 1x", figures.growth("scaling", "linear", "peak_mib"), "<", 1.1
    peaks = [get("state", "merge", "flatmill", figure) for figure in ("peak_mib", "restore_peak_mib")]
    yield "Open groups: peak MiB", peaks[0] and max(peaks), "≤", 1024
    yield "Open groups: seconds to restore", get("state", "merge", "flatmill", "restore_s"), "≤", 15
    yield from _kafka_goals(figures)
    yield (
        "p99 latency, flatmill / Streams",
        versus("live", "flatten", "p99_ms", "flatmill", "streams"),
        "≤",
        1,
    )
    yield "Idle: % of a core", get("live", "flatten", "flatmill", "idle_percent"), "<", 1


def markdown(figures: Figures) -> str:
    live = {
        "start_s": "Start-up s",
        "p50_ms": "p50 ms",
        "p99_ms": "p99 ms",
        "idle_percent": "Idle % of a core",
    }
    state = {
        "records": "Groups",
        "cpu_us": "CPU µs a group",
        "peak_mib": "Peak MiB",
        "restore_s": "Restore s",
        "restore_peak_mib": "Peak MiB, restoring",
    }
    goals = [
        [what, value, f"{sign} {bound}", "yes" if COMPARISONS[sign](value, bound) else "**no**"]
        for what, value, sign, bound in _goals(figures)
        if value is not None
    ]
    failures = [
        [
            f"{cell['suite']} {cell['job']} {cell['factor']}x",
            NAMES[cell["tool"]],
            cell["error"].split("\n")[0],
        ]
        for cell in figures.failed
    ]
    tables = [
        _table("Setup", ["Part", "Used"], [[name, str(value)] for name, value in figures.setup.items()]),
        _costs(figures, "files", "Files"),
        _scaling(figures),
        _costs(figures, "kafka", "Kafka to Kafka, on a backlog"),
        _plain(figures, "live", "Flatten at 10,000 records a second", live),
        _plain(figures, "state", "Open groups of 200-byte records", state),
        _table("Goals", ["Measure", "Found", "Goal", "Met"], goals),
        _table("Failed", ["Cell", "Tool", "Reason"], failures),
    ]
    return "".join(tables).rstrip()
