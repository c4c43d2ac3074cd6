"""The registry's outages, logins and refusals, and derived schemas under rivals."""

import base64
import json
import random
import re
import threading
import time

import pytest

from support.avro import confluent, field_types, record
from support.records import Message
from support.registry import Proxy, self_signed
from support.scale import scaled
from support.token_server import Signer, TokenServer
from support.wait import wait_until

from .avro_support import AVRO, FLATTEN, read_results, read_with_latest, schema_file, serve

SECRET = "s3cret-w0rd"
NUMBER = record("R", n="int")


@pytest.fixture
def reading(avro_pipeline, registry):
    """A pipeline with one Avro message waiting."""
    pipe = avro_pipeline(input=AVRO)
    pipe.send(confluent(registry.register(f"{pipe.input}-value", NUMBER), b"\2"))
    return pipe


def test_an_outage_is_waited_out(reading, proxy):
    committed = []

    def fail_three_times(*_):
        committed.append(reading.committed().get(0, 0))
        return (503, b"") if len(committed) <= 3 else None

    proxy.intercept = fail_three_times
    reading.run()
    assert (reading.values(), reading.letters()) == ([{"n": 1}], [])
    assert committed == [0] * 4


def test_an_outage_while_a_merged_group_is_written(avro_pipeline, registry, proxy, scope):
    merge = {"group_by": "/k", "scope": scope, "complete_when": "groupSize() == 2", "count_into": "/n"}
    pipe = avro_pipeline([{"merge": merge}], output=AVRO)
    failures = [429, 500, 408]
    proxy.intercept = lambda method, _: (failures.pop(), b"") if method == "POST" and failures else None
    pipe.send({"k": 1, "a": 1}, {"k": 1, "b": 2})
    pipe.run()
    assert read_results(registry, pipe.results()) == [{"k": 1, "a": 1, "b": 2, "n": 2}]
    assert (failures, pipe.letters()) == ([], [])


def test_work_is_committed_before_a_silent_registry_is_waited_for(reading, registry, proxy):
    silent, answers = registry.register(reading.name, record("Later", m="int")), threading.Event()
    proxy.intercept = lambda _, path: f"/ids/{silent}?" in f"{path}?" and answers.wait(60) and None
    reading.send(confluent(silent, b"\4"))
    worker = reading.start("--until-end", "-X", "transaction.timeout.ms=3000")
    try:
        wait_until(reading.committed, "the first message's commit", 20)
    finally:
        answers.set()
    assert worker.wait() == 0
    assert reading.values() == [{"n": 1}, {"m": 2}]
    assert "Timeout was reached" not in worker.log and "timed out" not in worker.log


def test_a_worker_that_waits_says_why_and_can_be_stopped(reading, proxy):
    proxy.__exit__()
    reading.update(schema_registry={"url": proxy.url.replace("//", f"//me:{SECRET}@")})
    worker = reading.start()
    worker.wait_for_log(f"the schema registry at {proxy.url} is unavailable")
    worker.stop()
    assert (reading.lag(), reading.letters()) == (1, [])
    assert SECRET not in worker.log


BASIC = {"Authorization": "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()}


@pytest.mark.parametrize(
    ("login", "required"),
    [
        ({"username": "me", "password": SECRET}, BASIC),
        ({"token": SECRET, "headers": {"Pool": "p1"}}, {"Authorization": f"Bearer {SECRET}", "Pool": "p1"}),
    ],
    ids=["basic", "bearer"],
)
def test_logins(reading, proxy, login, required):
    reading.update(schema_registry=login)
    proxy.required = {"Authorization": "another"}
    log = reading.run(status=1).log
    assert "refused the login" in log
    assert SECRET not in log
    proxy.required = required
    reading.run()
    assert (reading.values(), reading.letters()) == ([{"n": 1}], [])


@pytest.fixture
def tokens(reading, proxy, tmp_path):
    """The token endpoint of `reading`. The registry takes only its newest token."""
    identity = self_signed(tmp_path, "login")
    with TokenServer(Signer(tmp_path), identity, "me", SECRET) as server:
        oauth = {"url": server.url, "client_id": "me", "client_secret": SECRET, "scope": "schemas"}
        reading.update(schema_registry={"oauth": {**oauth, "ca_file": identity[0]}})
        proxy.admits = lambda headers: headers["Authorization"] == f"Bearer {server.tokens[-1]}"
        yield server


def test_a_bearer_token_is_fetched_and_renewed(reading, registry, proxy, tokens):
    def read_a_new_schema(name):
        count = len(reading.values())
        reading.send(
            confluent(registry.register(f"{reading.name}-{name}", record("R", **{name: "int"})), b"\2")
        )
        assert reading.values(count + 1)[-1] == {name: 1}

    tokens.failure = 503
    worker = reading.start()
    worker.wait_for_log("the token endpoint is unavailable: HTTP 503")
    tokens.failure = None
    reading.values(1)
    read_a_new_schema("cached")
    assert tokens.scopes == ["schemas"]
    tokens.lifetime = 1
    tokens.tokens.append("withdraws the first")
    read_a_new_schema("withdrawn")
    time.sleep(0.6)
    read_a_new_schema("expiring")
    assert len(tokens.scopes) == 3
    worker.stop()
    assert not re.search(f"{SECRET}|eyJ", worker.log)


def test_a_wrong_oauth_login_stops_the_worker(reading, proxy, tokens):
    proxy.admits = lambda _: False
    assert "refused the login" in reading.run(status=1).log
    tokens.secret = "another"
    assert "invalid_client); check schema_registry.oauth" in reading.run(status=1).log
    reading.update(schema_registry={"oauth": {"client_id": None}})
    assert "'oauth' needs" in reading.run(status=2).log


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"domainRules": [{"type": "CEL"}, {"type": "ENCRYPT"}]}, "an ENCRYPT rule"),
        ({"encodingRules": [{"type": "ENCRYPT_PAYLOAD"}]}, "an ENCRYPT rule"),
        ({"migrationRules": [{"type": "JSONATA"}]}, "migration rules"),
    ],
    ids=["fields", "payload", "migration"],
)
def test_rules_stop_the_reader_unless_they_are_ignored(avro_pipeline, proxy, rules, cause):
    harmless = {"domainRules": [{"type": "CEL"}, {"type": "ENCRYPT", "disabled": True}]}
    routes = {
        f"/schemas/ids/{n}": {"schema": NUMBER, "ruleSet": each} for n, each in enumerate([harmless, rules])
    }
    serve(proxy, routes)
    pipe = avro_pipeline(input=AVRO)
    pipe.send(confluent(0, b"\2"))
    pipe.run()
    pipe.send(confluent(1, b"\4"))
    assert re.search(f"{cause}.*schema_registry.ignore_rules", pipe.run(status=1).log)
    pipe.update(schema_registry={"ignore_rules": True})
    pipe.run()
    assert (pipe.values(), pipe.letters()) == ([{"n": 1}, {"n": 2}], [])


@pytest.mark.parametrize("schema", ["derived", "latest", "file"])
def test_nothing_is_written_in_the_clear_to_a_subject_that_encrypts(avro_pipeline, proxy, tmp_path, schema):
    given = {"derived": {}, "latest": {"schema": "latest"}, "file": {"schema": schema_file(tmp_path, NUMBER)}}
    pipe = avro_pipeline(output={**AVRO, "subject": "s", **given[schema]})
    found = {"id": 7, "version": 1, "schema": NUMBER, "ruleSet": {"domainRules": [{"type": "ENCRYPT"}]}}
    serve(proxy, {"/subjects/s": found, "/subjects/s/versions/latest": found})
    pipe.send({"n": 1})
    assert "results would be written unencrypted" in pipe.run(status=1).log
    assert pipe.lag() == 1


@pytest.mark.parametrize(("status", "code", "name_length"), [(422, 42209, 1), (500, 50001, 1_000_000)])
def test_a_schema_too_large_for_the_registry_is_a_letter(avro_pipeline, proxy, status, code, name_length):
    pipe = avro_pipeline(output=AVRO)
    pipe.send({"n": 1})
    pipe.run()
    refusal = status, json.dumps({"error_code": code}).encode()
    proxy.intercept = lambda method, _: refusal if method == "POST" else None
    pipe.send({"x" * name_length: 1}, {"n": 2})
    pipe.run(timeout=20)
    assert len(pipe.results()) == 2
    (letter,) = pipe.letters()
    assert letter.error["code"] == "schema_mismatch"
    assert int(re.search(r"has (\d+) bytes.*output.schema", letter.error["message"])[1]) > name_length


def test_mutual_tls(reading, registry, tmp_path):
    server, client = self_signed(tmp_path, "server"), self_signed(tmp_path, "client")
    with Proxy(registry, server, client[0]) as proxy:
        for wanting in ({"url": proxy.url}, {"ca_file": server[0]}):
            reading.update(schema_registry=wanting)
            assert "TLS with the schema registry" in reading.run(status=1, timeout=30).log
        reading.update(schema_registry={"cert_file": client[0], "key_file": client[1]})
        reading.run()
    assert (reading.values(), reading.letters()) == ([{"n": 1}], [])


def test_an_address_that_is_no_registry_stops_the_worker(reading, proxy):
    for reply in (200, b"<html>"), (404, b'{"error_code":404}'):
        proxy.intercept = lambda *_, reply=reply: reply
        assert "check schema_registry.url" in reading.run(status=1).log
    assert (reading.lag(), reading.letters()) == (1, [])


def test_a_thousand_unknown_schemas_in_a_row_stop_the_worker(avro_pipeline, registry, proxy):
    pipe = avro_pipeline(input=AVRO)
    unknown, known = confluent(2**30, b"\2"), confluent(registry.register(pipe.name, NUMBER), b"\2")
    pipe.send(*[unknown] * 999, known, *[unknown] * 1500)
    assert "probably the wrong one" in pipe.run(status=1).log
    assert (len(pipe.values()), len(pipe.letters()), pipe.committed()) == (1, 1998, {0: 1999})
    assert len(proxy.requests) < 100


def test_a_refused_schema(avro_pipeline, registry, tmp_path):
    pipe = avro_pipeline(output=AVRO)
    subject = f"{pipe.output}-value"
    registry.set_compatibility(subject, "FULL")
    pipe.send({"n": 1}, {"n": "text"}, {"n": 2, "m": 3})
    pipe.run()
    assert read_with_latest(registry, subject, pipe.results()) == [{"n": 1}, {"n": 2, "m": 3}]
    assert [(letter.error["code"], letter.json) for letter in pipe.letters()] == [
        ("schema_mismatch", {"n": "text"})
    ]
    pipe.update(output={"schema": schema_file(tmp_path, record("Other", z="int"))})
    pipe.send({"z": 1})
    assert "output.schema: the registry refused" in pipe.run(status=1).log


def test_a_refused_record_name_stops_the_worker(avro_pipeline, proxy):
    pipe = avro_pipeline(output=AVRO)
    pipe.send({"n": 1})
    pipe.run()
    proxy.intercept = lambda method, _: (409, b'{"error_code":409}') if method == "POST" else None
    pipe.update(output={"record_name": "shop.Order"})
    pipe.send({"n": 2})
    assert "output.record_name: the registry refused" in pipe.run(status=1).log
    assert pipe.letters() == []


def test_a_schema_written_by_hand_is_extended(avro_pipeline, registry):
    pipe = avro_pipeline(output=AVRO)
    subject = f"{pipe.output}-value"
    registry.register(subject, record("shop.Order", id=("long", {"doc": "The key."}), note="string"))
    pipe.send({"id": 1, "note": "a"}, {"id": 2, "more": True})
    pipe.run()
    assert read_with_latest(registry, subject, pipe.results()) == [
        {"id": 1, "note": "a"},
        {"id": 2, "more": True},
    ]
    assert registry.versions(subject) == [1, 2]
    assert registry.latest(subject)["fields"][0] == {"name": "id", "type": "long", "doc": "The key."}


@pytest.mark.parametrize("rival_record", [{"n": 1, "+1": 5}, {"n": "text"}], ids=["one name", "another type"])
def test_a_rival_that_registers_first_loses_nothing(avro_pipeline, registry, proxy, rival_record):
    """The rival's whole run falls between the worker's reading of the subject and its registration."""
    pipe, rival = avro_pipeline(), avro_pipeline(schema_registry={"url": registry.url})
    for each in pipe, rival:
        each.update(output={**AVRO, "subject": pipe.name})
    pipe.send({"n": 0})
    pipe.run()
    rival_worker = rival.start()
    rival.wait_members(1)
    waiting = [rival_record]

    def let_the_rival_in(method, _):
        if method == "POST" and waiting:
            rival.send(waiting.pop())
            wait_until(lambda: len(registry.versions(pipe.name)) == 2, "the rival's version")

    proxy.intercept = let_the_rival_in
    pipe.send({"n": 2, "-1": 7})
    pipe.run()
    results = pipe.results() + rival.results(1)
    rival_worker.stop()
    assert read_with_latest(registry, pipe.name, results) == [{"n": 0}, {"n": 2, "-1": 7}, rival_record]


def test_the_winner_of_a_race_goes_on_though_a_rival_follows_each_of_its_versions(
    avro_pipeline, registry, proxy
):
    pipe = avro_pipeline(output=AVRO)
    subject = f"{pipe.output}-value"
    pipe.send({"n": 0})
    pipe.run()
    rivals = []

    def follow(method, _):
        if method == "POST":
            version, schema = registry.versions(subject)[-1], registry.latest(subject)
            schema["fields"].append({"name": f"rival{version}", "type": ["null", "long"], "default": None})
            rivals.append({**schema, "flatmill.extends": version})
        elif rivals:
            registry.register(subject, rivals.pop())

    proxy.intercept = follow
    pipe.send({"n": 1, "won": True})
    pipe.run(timeout=30)
    assert registry.versions(subject) == [1, 2, 3]

    # The rival never mended its version, so the next worker does.
    proxy.intercept = lambda method, path: None
    pipe.send({"n": 2})
    pipe.run()
    assert read_with_latest(registry, subject, pipe.results()) == [{"n": 0}, {"n": 1, "won": True}, {"n": 2}]


def test_workers_take_turns_at_a_slow_registry(avro_pipeline, registry, proxy):
    """It takes one registration at a time, so each worker's begins before the other's has ended."""
    turn = threading.Lock()

    def queue_up(method, _):
        if method == "POST":
            with turn:
                time.sleep(0.2)

    proxy.intercept = queue_up
    pipe = avro_pipeline(partitions=2, output=AVRO)
    workers = [pipe.start(), pipe.start()]
    pipe.wait_members(2)
    records = [{f"f{n}": n} for n in range(8)]
    pipe.send(*(Message(value, partition=n % 2) for n, value in enumerate(records)))
    pipe.wait_caught_up()
    for worker in workers:
        worker.stop()
    subject = f"{pipe.output}-value"
    assert read_with_latest(registry, subject, pipe.results()) == records[::2] + records[1::2]
    assert len(registry.versions(subject)) < 6 * len(records)


def test_two_workers_meet_new_fields_at_once(avro_pipeline, registry):
    chance = random.Random(6)
    names = [f"{sign}{number}" for sign in ("f", "+", "-") for number in range(scaled(12, 100))]
    values = [lambda: chance.randrange(2**62), lambda: chance.random(), lambda: "text", lambda: True]
    groups = [
        {name: chance.choice(values)() for name in chance.sample(names, 2)} for _ in range(scaled(60, 600))
    ]
    pipe = avro_pipeline(FLATTEN, partitions=4, output=AVRO)
    workers = [pipe.start(), pipe.start("--threads", 2)]
    pipe.wait_members(3)
    pipe.send(
        *(Message({"id": index, "g": group}, partition=index % 4) for index, group in enumerate(groups))
    )
    pipe.wait_caught_up(300)
    for worker in workers:
        worker.stop()
    assert pipe.letters() == []
    subject = f"{pipe.output}-value"
    results = sorted(read_with_latest(registry, subject, pipe.results()), key=lambda result: result["id"])
    assert results == [
        {"id": index, **{f"g_{name}": value for name, value in group.items()}}
        for index, group in enumerate(groups)
    ]
    assert all(kind[0] == "null" for kind in field_types(registry.latest(subject)).values())
