import pytest


@pytest.fixture(params=["exactly_once", "at_least_once"])
def delivery(request):
    return request.param


@pytest.fixture(params=["all", "partition"])
def scope(request):
    return request.param
