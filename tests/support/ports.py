"""Loopback ports for the servers that tests start."""

import random
import socket

# Below Linux's range for outgoing connections, so that no client takes the port of a server that is down.
PORTS = range(15000, 32000)
_given = set()


def free_port():
    """A port that is free now and that this process has not handed out before."""
    while True:
        port = random.SystemRandom().choice(PORTS)
        if port in _given:
            continue
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        _given.add(port)
        return port
