"""Private servers on loopback, for tests that stop, kill or freeze them, or alone need them."""

import random
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from testbed.programs import script

LOOPBACK = "127.0.0.1"


class _Ports:
    """Gives out each port once, from blocks that no other process of these tests uses.

    A port may stay unbound for long, as while its server is stopped. So a process claims a whole
    block, by keeping the block's first port bound until it exits.
    """

    # These are below the ports that the kernel gives to outgoing connections.
    BLOCKS = range(20_000, 32_000, 100)

    def __init__(self) -> None:
        self._claims: list[socket.socket] = []
        self._unused = range(0)
        self._lock = threading.Lock()

    def take(self, count: int) -> range:
        with self._lock:
            while True:
                if len(self._unused) < count:
                    self._claim_block()
                ports, self._unused = self._unused[:count], self._unused[count:]
                if len(ports) == count and all(map(_is_free, ports)):
                    return ports

    def _claim_block(self) -> None:
        for first in random.SystemRandom().sample(self.BLOCKS, len(self.BLOCKS)):
            with suppress(OSError):
                self._claims.append(socket.create_server((LOOPBACK, first)))
                self._unused = range(first + 1, first + self.BLOCKS.step)
                return
        raise RuntimeError("every block of ports is taken")


def _is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server((LOOPBACK, port)):
        return True
    return False


_PORTS = _Ports()


def free_ports(count: int) -> range:
    """Consecutive free ports, which no other test is given."""
    return _PORTS.take(count)


@dataclass(frozen=True)
class Server:
    """Calling it runs a command of its script, as in `broker("stop", 2)` or `store("freeze")`."""

    script: str
    env: Mapping[str, str]
    address: str

    def __call__(self, *arguments: str | int) -> None:
        script(self.script, *arguments, env=self.env)


@contextmanager
def running(name: str, state: Path, env: Mapping[str, str], *arguments: int) -> Iterator[Server]:
    prefix = name.upper()
    env = {
        f"{prefix}_HOST": LOOPBACK,
        f"{prefix}_PORT": str(free_ports(10)[0]),
        f"{prefix}_STATE": str(state),
        **env,
    }
    try:
        yield Server(name, env, script(name, "up", *arguments, env=env))
    finally:
        script(name, "down", env=env)


@contextmanager
def kafka_server(
    state: Path, brokers: int = 1, properties: Mapping[str, str] = {}, env: Mapping[str, str] = {}
) -> Iterator[Server]:
    """`state` must not exist yet, and `env` is for its script. The address is the brokers'."""
    lines = "\n".join(f"{key}={value}" for key, value in properties.items())
    with running("kafka", state, {"KAFKA_PROPERTIES": lines, **env}, brokers) as server:
        yield server


@contextmanager
def s3_server(state: Path) -> Iterator[Server]:
    """`state` must not exist yet. The address is the URL."""
    with running("s3", state, {}) as server:
        yield server


@contextmanager
def kinesis_server(state: Path) -> Iterator[Server]:
    """`state` must not exist yet. The address is the URL."""
    with running("kinesis", state, {}) as server:
        yield server
