"""A short seed, and proof that the checker can fail. tests/faults/run has the long ones."""

import subprocess
from pathlib import Path

import pytest

from . import experiment
from .checker import Item, compare

EXPECTED = [Item(n, f"content {n}", stream=n % 2) for n in range(4)]


@pytest.mark.parametrize(
    ("found", "faults"),
    [
        (EXPECTED, {}),
        ([EXPECTED[n] for n in (1, 3, 0, 2)], {}),
        (EXPECTED[1:], {"lost": 1}),
        (EXPECTED + EXPECTED[:2], {"doubled": 2}),
        ([EXPECTED[0]._replace(content="other"), *EXPECTED[1:]], {"altered": 1}),
        ([*EXPECTED, Item(9, "from nowhere", 0)], {"altered": 1}),
        ([EXPECTED[n] for n in (2, 1, 0, 3)], {"reordered": 1}),
    ],
)
def test_the_checker_tells_each_kind_of_fault(found, faults):
    assert +compare(EXPECTED, found).counts == faults


@pytest.mark.parametrize(("copies", "faults"), [(1, {"lost": 1}), (2, {}), (3, {"doubled": 1})])
def test_what_the_input_holds_twice_must_come_out_twice(copies, faults):
    assert +compare(EXPECTED[:1] * 2, EXPECTED[:1] * copies).counts == faults


def offsets_outside_the_transaction(folder):
    library = folder / "offsets_outside.so"
    source = Path(__file__).with_name("offsets_outside.c")
    subprocess.run(
        ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source, "-lrdkafka"], check=True
    )
    return {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"}


def test_a_short_seed_finds_no_fault_but_in_a_worker_that_is_made_wrong(tmp_path_factory):
    faults = [
        "take_the_registry_away",
        "add_input_partitions",
        "freeze_mid_commit",
        "kill_mid_restore",
        "restart_a_broker",
        "kill_mid_commit",
    ]
    with experiment.servers() as servers:
        sound = experiment.run(
            *servers, tmp_path_factory.mktemp("sound"), seed=1, merge="all", faults=faults, rate=1000
        )
        assert sound.verdict.examples == []
        assert sound.records > 10_000

        folder = tmp_path_factory.mktemp("wrong")
        env = offsets_outside_the_transaction(folder)
        wrong = experiment.run(
            *servers, folder, seed=1, merge="message", faults=["kill_all"], rate=300, env=env
        )
        assert wrong.verdict.counts["lost"] > 0
