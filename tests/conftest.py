"""Fixtures for every Python test. Only those that ask for `brokers`, directly or not, start Kafka."""

import functools

import pytest

pytest.register_assert_rewrite("support")

from support.broker import default_brokers  # noqa: E402
from support.kafka import Kafka  # noqa: E402
from support.pipeline import Pipeline  # noqa: E402
from support.worker import Workers  # noqa: E402

WORKERS = pytest.StashKey[Workers]()


@pytest.fixture(scope="session")
def brokers():
    """The address of the broker that the tests share."""
    with default_brokers() as address:
        yield address


@pytest.fixture
def kafka(brokers):
    client = Kafka(brokers)
    yield client
    client.close()


@pytest.fixture
def workers(request, tmp_path):
    """Starts workers. One that crashes or draws a sanitizer's report fails the test."""
    if "kafka" in request.fixturenames:
        request.getfixturevalue("kafka")  # Set up first, so that topics outlive the workers.
    with Workers(tmp_path) as started:
        request.node.stash[WORKERS] = started
        yield started


@pytest.fixture
def pipeline(kafka, workers):
    """Makes a `Pipeline`: `pipeline([{"flatten": {}}], partitions=6, delivery="at_least_once")`."""
    return functools.partial(Pipeline, kafka, workers)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Adds each worker's log to the report of a failed test."""
    report = yield
    if report.failed and WORKERS in item.stash:
        for worker in item.stash[WORKERS].started:
            report.sections.append(
                (f"{worker.log_file} (status {worker.process.poll()})", worker.log[-6000:])
            )
    return report
