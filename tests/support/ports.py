"""Loopback ports that a test holds, so that no other server can be behind them."""

import fcntl
import os
import socket
import tempfile
from contextlib import contextmanager

# Below the ports that Linux and macOS give to outgoing connections and to `bind` with port 0.
_PORTS = iter(range(20_000, 32_000))
_RESERVATIONS = os.open(
    f"{tempfile.gettempdir()}/syncdeck-test-ports-{os.getuid()}", os.O_CREAT | os.O_RDWR, 0o600
)


def free_port():
    """A port that nothing listens on, and that no other test process gets while this one lives."""
    for port in _PORTS:
        try:
            fcntl.lockf(_RESERVATIONS, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            continue
        return port
    raise RuntimeError("The tests have used all of their ports")


@contextmanager
def closed_port():
    """Connecting to it is refused."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@contextmanager
def silent_port():
    """Connecting to it succeeds, and nothing ever answers."""
    with socket.create_server(("127.0.0.1", 0)) as held:
        yield held.getsockname()[1]
