"""Runs test_ports.c against the broker. ctest runs the same program against the simulator."""

import subprocess

from support.worker import ROOT

PROGRAM = ROOT / "build" / "tests" / "contract" / "test_ports"


def test_the_broker_does_what_the_simulator_does(brokers):
    done = subprocess.run([PROGRAM, brokers], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
