"""Open groups are stored in Kafka: they outlive workers, and are never read under another rule."""

import pytest

from support.records import Message
from support.wait import wait_until

from .traffic import FAILOVER

# Without this, a client learns of added partitions only after minutes.
WATCHFUL = {"properties": {"topic.metadata.refresh.interval.ms": 1000}}


def merge(**options):
    return [{"merge": {"group_by": "/k", "max_age": "10m", **options}}]


def pairs(scope):
    return merge(scope=scope, complete_when="exists(/a) and exists(/b)")


def test_an_open_group_outlives_its_worker(pipeline, scope):
    pipe = pipeline(pairs(scope), kafka=FAILOVER)
    # Once the second group is out, the first has been stored.
    pipe.send({"k": 1, "a": 1}, {"k": 2, "a": 1, "b": 2})
    first = pipe.start()
    pipe.results(at_least=1)
    assert pipe.committed() == {0: 2}
    first.kill()

    pipe.send({"k": 1, "b": 2})
    pipe.run("--close-groups")
    assert [result.value for result in pipe.results()] == [b'{"k":2,"a":1,"b":2}', b'{"k":1,"a":1,"b":2}']
    assert pipe.letters() == []


def test_until_end_leaves_groups_stored_and_close_groups_ends_them_once(pipeline, scope):
    pipe = pipeline(merge(scope=scope, count_into="/n"))
    pipe.send({"k": "z"}, {"k": "a"})
    pipe.run()
    assert pipe.results() == []
    assert pipe.committed() == {0: 2}

    pipe.send({"k": "m"}, {"k": "z"})
    for _ in range(2):
        pipe.run("--close-groups")
        results = pipe.results()
        assert [r.json for r in results] == [{"k": "z", "n": 2}, {"k": "a", "n": 1}, {"k": "m", "n": 1}]
        assert {result.header("flatmill.merge.closed_by") for result in results} == {"end"}

    pipe.send({"k": "z"})
    pipe.run("--close-groups")
    assert pipe.values()[3:] == [{"k": "z", "n": 1}]


def test_stored_groups_keep_their_values_and_running_totals(pipeline, scope):
    options = {"order_by": "/seq", "reduce": {"/sum": "sum"}, "arrays": "append"}
    pipe = pipeline(merge(scope=scope, **options))
    pipe.send(Message('{"k":1,"seq":2,"sum":0.10,"l":["\\u0000"],"big":18446744073709551615}', b"\xff"))
    pipe.run()
    pipe.send(Message('{"k":1,"seq":1,"sum":0.2,"l":[1.10],"e":{}}', b"\xff", [("h", b"\x00")]))
    pipe.run()
    pipe.run("--close-groups")

    (result,) = pipe.results()
    assert (
        result.value == b'{"k":1,"seq":2,"sum":0.30,"l":[1.10,"\\u0000"],"e":{},"big":18446744073709551615}'
    )
    assert (result.key, result.header("flatmill.merge.count")) == (b"\xff", "2")


def test_a_worker_refuses_groups_that_were_stored_under_another_rule(pipeline, scope):
    old = merge(scope=scope)
    pipe = pipeline(old, partitions=2)
    pipe.send(Message({"k": 1, "j": 1, "a": 1}, partition=1))
    pipe.run()
    pipe.send(Message({"k": 1, "j": 1, "b": 2}, partition=1))

    for changed in (
        merge(scope=scope, group_by="/j"),
        merge(scope="partition", scan="linear"),
        merge(scope="partition" if scope == "all" else "all"),
        merge(scope=scope, strategy="last"),
        [{"flatten": {}}],
    ):
        pipe.update(stages=changed)
        assert "--until-end --close-groups" in pipe.run(status=1).log, changed
        assert pipe.committed()[1] == 1, changed

    pipe.update(stages=old)
    pipe.run("--close-groups")
    assert pipe.values() == [{"k": 1, "j": 1, "a": 1, "b": 2}]

    pipe.update(stages=merge(scope=scope, group_by="/j"))
    pipe.send(Message({"j": 2}, partition=1))
    pipe.run("--close-groups")
    assert {"j": 2} in pipe.values()


def test_closing_rules_may_change_over_stored_groups(pipeline, scope):
    pipe = pipeline(merge(scope=scope))
    pipe.send({"k": 1, "a": 1})
    pipe.run()
    pipe.update(stages=merge(scope=scope, max_age="1h", complete_when="exists(/b)"))
    pipe.send({"k": 1, "b": 2})
    pipe.run()
    assert pipe.values() == [{"k": 1, "a": 1, "b": 2}]


def test_internal_topics_are_created_so_that_nothing_expires(pipeline, kafka):
    pipe = pipeline(merge(), partitions=3)
    pipe.run()
    state, repartition = f"{pipe.group}.state", f"{pipe.group}.repartition"

    assert [kafka.partition_count(topic) for topic in (state, repartition)] == [3, 3]
    assert kafka.topic_config(state)["cleanup.policy"] == "compact"
    settings = kafka.topic_config(repartition)
    assert [settings[name] for name in ("cleanup.policy", "retention.ms", "retention.bytes")] == [
        "delete",
        "-1",
        "-1",
    ]


@pytest.mark.parametrize(
    ("suffix", "setting", "value"),
    [("state", "cleanup.policy", "compact,delete"), ("repartition", "retention.ms", 3_600_000)],
)
def test_an_internal_topic_that_could_lose_data_is_refused(pipeline, kafka, suffix, setting, value):
    pipe = pipeline(merge())
    topic = kafka.create_topic(f"{pipe.group}.{suffix}", config={setting: value})
    log = pipe.run(status=1).log
    assert topic in log
    assert setting in log


def test_records_that_were_repartitioned_and_merged_are_deleted(pipeline, kafka):
    pipe = pipeline(merge(complete_when="groupSize() == 1"))
    pipe.send(*({"k": k} for k in range(100)))
    worker = pipe.start()
    pipe.results(at_least=100)
    repartition = f"{pipe.group}.repartition"
    wait_until(
        lambda: kafka.start_offsets(repartition)[0] >= 100, "repartition records to be deleted", 90, 0.5
    )
    worker.stop()


def test_records_from_an_added_partition_meet_groups_that_were_open(pipeline, kafka):
    keys = range(40)
    pipe = pipeline(pairs("all"), partitions=2, kafka=WATCHFUL)
    pipe.send(*(Message({"k": k, "a": 1}, partition=k % 2) for k in keys))
    worker = pipe.start()
    pipe.wait_caught_up()

    kafka.grow_topic(pipe.input, 5)
    pipe.send(*(Message({"k": k, "b": 2}, partition=2 + k % 3) for k in keys))
    pipe.results(at_least=len(keys))
    worker.stop()
    pipe.run("--close-groups")

    assert sorted(pipe.values(), key=lambda value: value["k"]) == [{"k": k, "a": 1, "b": 2} for k in keys]
    assert pipe.letters() == []
    assert kafka.partition_count(f"{pipe.group}.repartition") == 2


def test_an_added_partition_gets_stored_groups_of_its_own(pipeline, kafka):
    pipe = pipeline(pairs("partition"), partitions=2, kafka=WATCHFUL)
    pipe.send(Message({"k": 1, "a": "old"}, partition=1))
    worker = pipe.start()
    pipe.wait_caught_up()

    kafka.grow_topic(pipe.input, 4)
    pipe.send(Message({"k": 1, "a": "new"}, partition=3))
    pipe.wait_caught_up()
    worker.stop()
    pipe.send(Message({"k": 1, "b": 1}, partition=1), Message({"k": 1, "b": 3}, partition=3))
    pipe.run("--close-groups")

    assert sorted((value["a"], value["b"]) for value in pipe.values()) == [("new", 3), ("old", 1)]
    assert pipe.letters() == []
    assert kafka.partition_count(f"{pipe.group}.state") == 4
