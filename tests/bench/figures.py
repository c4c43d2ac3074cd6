"""A run's figures, with the cheapest round standing for each cell."""

from .file_jobs import FILE_JOBS
from .jobs import JOBS

SUITE_JOBS = {"files": FILE_JOBS, "kafka": JOBS}


def ratio(top: float | None, bottom: float | None) -> float | None:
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
        return ratio(self.get(suite, job, top, figure), self.get(suite, job, bottom, figure))

    def growth(self, suite: str, job: str, figure: str) -> float | None:
        return ratio(*(self.get(suite, job, "flatmill", figure, factor) for factor in (10, 1)))
