import functools

import pytest

from support.registry import Proxy, default_registry


@pytest.fixture(params=["exactly_once", "at_least_once"])
def delivery(request):
    return request.param


@pytest.fixture(params=["all", "partition"])
def scope(request):
    return request.param


@pytest.fixture(scope="session")
def registry():
    with default_registry() as running:
        yield running


@pytest.fixture
def proxy(registry):
    with Proxy(registry) as started:
        yield started


@pytest.fixture
def avro_pipeline(pipeline, proxy):
    """Like `pipeline`, with the registry behind `proxy`."""
    return functools.partial(pipeline, schema_registry={"url": proxy.url})
