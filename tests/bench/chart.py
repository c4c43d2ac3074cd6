"""An SVG bar chart of CPU time per record, by job and tool."""

from html import escape

from .figures import Figures
from .jobs import JOBS
from .report import NAMES, number

COLOURS = {"flatmill": "#0072b2", "copy": "#a0a7ae", "streams": "#e69f00"}
WIDTH = 720
MARGIN = 16
BARS_LEFT = 190
LONGEST_BAR = 440
ROW = 20
GAP = 16
TOP = 84


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(text)}</text>'


def _bar(x: float, y: float, width: float, tool: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{ROW - 4}" fill="{COLOURS[tool]}"/>'


def svg(figures: Figures) -> str:
    """Each job has a scale of its own, since a 10 KB event costs many times what an order does."""
    title = "CPU time per record, Kafka to Kafka, exactly once"
    shapes = [
        _text(MARGIN, 26, title, 'font-size="16" font-weight="bold"'),
        _text(MARGIN, 44, "Shorter is better. Each job has its own scale.", 'fill="#57606a"'),
    ]
    for index, tool in enumerate(COLOURS):
        x = BARS_LEFT + index * 130
        shapes += [_bar(x, 56, ROW - 4, tool), _text(x + ROW + 2, 69, NAMES[tool])]
    y = TOP
    for job in JOBS.values():
        costs = {tool: cost for tool in COLOURS if (cost := figures.get("kafka", job.name, tool, "cpu_us"))}
        if not costs:
            continue
        shapes.append(_text(MARGIN, y + len(costs) * ROW / 2 + 3, job.title))
        for tool, cost in costs.items():
            width = cost / max(costs.values()) * LONGEST_BAR
            shapes += [
                _bar(BARS_LEFT, y, width, tool),
                _text(BARS_LEFT + width + 6, y + 13, f"{number(cost)} µs"),
            ]
            y += ROW
        y += GAP
    if y == TOP:
        raise SystemExit("the chart needs figures from the kafka suite")
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" viewBox="0 0 {WIDTH} {y}"'
            ' role="img" font-family="sans-serif" font-size="13" fill="#1f2328">',
            f"<title>{title}</title>",
            f'<rect width="{WIDTH}" height="{y}" fill="#ffffff"/>',
            *shapes,
            "</svg>\n",
        ]
    )
