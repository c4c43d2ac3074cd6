import functools
import socket

import pytest

from support.registry import Proxy, default_registry


@pytest.fixture(params=["exactly_once", "at_least_once"])
def delivery(request):
    return request.param


@pytest.fixture(params=["all", "partition"])
def scope(request):
    return request.param


@pytest.fixture
def dead_address():
    """A port that is ours and refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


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
