"""A worker's HTTP routes, as a probe or a scraper sees them."""

import json
import re
import urllib.error
import urllib.request

from .wait import wait_until

ANY_PORT = {"listen": "127.0.0.1:0"}
SAMPLE = re.compile(r"^(\w+)\{(.*)\} (\S+)$", re.MULTILINE)
LABEL = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*")')


def fetch(url, method="GET"):
    """The status and the body."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        reply = direct.open(urllib.request.Request(url, method=method), timeout=30)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, reply.read().decode()


class Monitor:
    def __init__(self, worker):
        worker.wait_for_log("/metrics at ")
        self.address = re.search(r"/metrics at ([\d.:]+)", worker.log)[1]

    def get(self, path, method="GET"):
        return fetch(f"http://{self.address}{path}", method)

    def wait_ready(self):
        wait_until(lambda: self.get("/readyz")[0] == 200, "the worker to be ready")

    def series(self, name):
        """Each sample of the metric, as (labels, value)."""
        return [
            ({label: json.loads(text, strict=False) for label, text in LABEL.findall(labels)}, float(value))
            for metric, labels, value in SAMPLE.findall(self.get("/metrics")[1])
            if metric == name
        ]

    def total(self, name, **labels):
        return sum(value for found, value in self.series(name) if labels.items() <= found.items())

    def wait_for(self, name, value, **labels):
        wait_until(lambda: self.total(name, **labels) == value, f"{name} to be {value}")
