"""Client properties that cannot work are refused by name, before a worker starts."""

import re

import pytest

from support.records import Message
from support.worker import flatmill


def librdkafka_version():
    return tuple(map(int, re.search(r"librdkafka (\d+)\.(\d+)", flatmill("--version").stdout).groups()))


@pytest.mark.parametrize(
    "setting", ["delivery.timeout.ms=120000", "acks=1", "max.poll.interval.ms=2000", "fetch.max.bytes=1000"]
)
def test_check_refuses_what_run_refuses(pipeline, setting):
    pipe = pipeline()
    cause = re.search("cannot start a Kafka client: .*", pipe.run("-X", setting, status=1).log)[0]
    for flags in [], ["--connect"]:
        assert cause in pipe.command("check", *flags, "-X", setting, status=2).stderr


def test_check_needs_neither_transactions_that_are_unused_nor_a_logins_files(pipeline):
    pipe = pipeline(delivery="at_least_once")
    login = ["-X", "security.protocol=ssl", "-X", "ssl.ca.location=/on/another/machine.pem"]
    pipe.command("check", "-X", "delivery.timeout.ms=120000", *login)


@pytest.mark.parametrize("role", ["producer", "consumer"])
@pytest.mark.parametrize("name", ["bootstrap.servers", "metadata.broker.list"])
def test_a_second_cluster_is_refused(pipeline, dead_address, role, name):
    stderr = pipeline(kafka={role: {name: dead_address}}).command("check", status=2).stderr
    assert f"'kafka.{role}' may not set '{name}'" in stderr
    assert "one cluster" in stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("sasl.oauthbearer.grant.type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
        ("sasl.oauthbearer.assertion.file", "assertion.jwt"),
        ("sasl.oauthbearer.metadata.authentication.type", "azure_imds"),
    ],
)
def test_other_oauth_grants_are_refused(pipeline, name, value):
    stderr = pipeline().command("check", "-X", f"{name}={value}", status=2).stderr
    assert f"'{name}' is not supported: flatmill fetches OAuth tokens itself" in stderr


def test_the_consumer_group_protocol_works_or_blames_the_library(pipeline):
    merge = {"group_by": "/id", "complete_when": "groupSize() == 2"}
    pipe = pipeline([{"merge": merge}], partitions=2, kafka={"consumer": {"group.protocol": "consumer"}})
    if librdkafka_version() < (2, 12):
        assert "needs librdkafka 2.12 or later" in pipe.run(status=2).log
        return
    first = pipe.start()
    pipe.send(*(Message({"id": n, "a": 1}, partition=n % 2) for n in range(8)))
    pipe.wait_caught_up()
    second = pipe.start()
    pipe.wait_members(2)
    first.stop()
    pipe.send(*(Message({"id": n, "b": 2}, partition=n % 2) for n in range(8)))
    assert sorted(pipe.values(8), key=lambda value: value["id"]) == [
        {"id": n, "a": 1, "b": 2} for n in range(8)
    ]
    second.stop()


def test_fetches_wait_as_long_as_remote_storage_expects(pipeline):
    log = pipeline().run("-X", "debug=conf").log
    assert "connections.max.idle.ms = 180000" in log
    assert "fetch.error.backoff.ms" in log
    assert "fetch.wait.max.ms" not in log
