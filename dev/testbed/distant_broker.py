"""A proxy that makes one broker seem far away and notes its fetches, and backlogs to drain."""

import json
import random
import socket
import socketserver
import struct
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from testbed.kafka import Kafka, Record
from testbed.manifests import Json
from testbed.process import Process, start_run
from testbed.servers import LOOPBACK
from testbed.waiting import wait_for

PRODUCE, FETCH, LIST_OFFSETS = 0, 1, 2
# That of a worker with one slot, which is what reads a backlog here.
POD_BYTES = 256 << 20
RECORD_BYTES = 2000
PARTITIONS = 8
HAND_SET = {"fetch.max.bytes": str(1 << 20)}
# No throttling, no error, no session and no topics, between two empty lists of tagged fields.
EMPTY_FETCH = b"\0" + struct.pack(">ihi", 0, 0, 0) + b"\1\0"


@dataclass(frozen=True)
class Fetch:
    wait_ms: int
    max_bytes: int
    answer_bytes: int


@dataclass
class Proxy:
    address: str = ""
    fetches: list[Fetch] = field(default_factory=list)
    # A fetch that may wait less than this comes back empty, as from tiered storage in Kafka 3.6.
    least_wait_ms: int = 0
    offset_requests_since_fetch: int = 0
    # While a test holds this, a sink's records are not passed on.
    write_lock: threading.Lock = field(default_factory=threading.Lock)


def _frame(connection: socket.socket) -> bytes:
    size = int.from_bytes(connection.recv(4, socket.MSG_WAITALL))
    if not size or len(body := connection.recv(size, socket.MSG_WAITALL)) < size:
        raise EOFError
    return body


def _limits(request: bytes) -> tuple[int, int]:
    """The wait and the size of a fetch of version 12 or later."""
    _, version, _, client_id_length = struct.unpack_from(">hhih", request)
    start = 10 + client_id_length + 1 + (4 if version <= 14 else 0)
    wait_ms, _, max_bytes = struct.unpack_from(">iii", request, start)
    return wait_ms, max_bytes


@contextmanager
def distant_broker(address: str, delay: float = 0.02) -> Iterator[Proxy]:
    """Each request takes `delay` seconds longer. Clients are told that the proxy is the broker."""
    host, _, port = address.rpartition(":")
    proxy = Proxy()

    def exchange(broker: socket.socket, request: bytes) -> bytes:
        broker.sendall(len(request).to_bytes(4) + request)
        return _frame(broker)

    def answer(broker: socket.socket, request: bytes) -> bytes:
        api = int.from_bytes(request[:2])
        if api == PRODUCE:
            with proxy.write_lock:
                return exchange(broker, request)
        if api == LIST_OFFSETS:
            proxy.offset_requests_since_fetch += 1
        if api != FETCH:
            theirs, ours = (host.encode() + it.to_bytes(4) for it in (int(port), own_port))
            return exchange(broker, request).replace(theirs, ours)
        wait_ms, max_bytes = _limits(request)
        is_late = wait_ms < proxy.least_wait_ms
        response = request[4:8] + EMPTY_FETCH if is_late else exchange(broker, request)
        proxy.fetches.append(Fetch(wait_ms, max_bytes, len(response)))
        proxy.offset_requests_since_fetch = 0
        return response

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with suppress(OSError, EOFError), socket.create_connection((host, int(port))) as broker:
                while True:
                    response = answer(broker, _frame(self.request))
                    time.sleep(delay)
                    self.request.sendall(len(response).to_bytes(4) + response)

    with socketserver.ThreadingTCPServer((LOOPBACK, 0), Handler) as server:
        server.daemon_threads = True
        own_port: int = server.server_address[1]
        proxy.address = f"{host}:{own_port}"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield proxy
        finally:
            server.shutdown()


def write_backlog(kafka: Kafka, topic: str, megabytes: int, *, compressed: bool) -> None:
    """Random records in batches of 16 KiB, or records that zstd compresses about 50 to 1."""
    chance, random_bytes = random.Random(1), 32 if compressed else RECORD_BYTES
    count = megabytes * 1_000_000 // RECORD_BYTES
    values = (chance.randbytes(random_bytes).ljust(RECORD_BYTES, b"x") for _ in range(count))
    batches = {"compression.type": "zstd"} if compressed else {"batch.size": 16384}
    write_batches(kafka, topic, values, batches)


def write_batches(
    kafka: Kafka, topic: str, records: Iterable[Record | bytes], settings: Mapping[str, object]
) -> None:
    """Writes records in batches that are as full as the producer's `settings` allow."""
    # The whole backlog may wait in the producer, which compresses more slowly than this makes it.
    queue = {"queue.buffering.max.kbytes": 2**31 - 1}
    kafka.produce(topic, records, {"linger.ms": 200, **queue, **settings})


def sampling(proxy: Proxy, topic: str, properties: Mapping[str, str] = {}) -> Json:
    """The spec of a query that reads all of a topic in one slot, and keeps each 100th record."""
    source = {"subscribe": topic, "startingOffsets": "earliest", "maxPartitions": 1}
    return {
        "kafka": {"bootstrapServers": proxy.address, "properties": dict(properties)},
        "sources": [{"name": "s", "kafka": source}],
        "sql": "SELECT partition, offset, length(value) AS size FROM s WHERE offset % 100 = 0",
        "sink": {"console": {}},
    }


@dataclass(frozen=True)
class Drain:
    seconds: float
    peak_bytes: int
    # Without the executable's pages, which the kernel may drop. A debug build has about 90 MiB.
    private_bytes: int
    fetches: list[Fetch]

    @property
    def bytes_received(self) -> int:
        return sum(fetch.answer_bytes for fetch in self.fetches)


def private_bytes(process: Process) -> int:
    """Callers sample the peak. VmHWM less RssFile is too high once the kernel drops pages."""
    return process.memory_bytes("RssAnon")


def drain(
    folder: Path,
    kafka: Kafka,
    topic: str,
    properties: Mapping[str, str] = {},
    record_bytes: int = RECORD_BYTES,
) -> Drain:
    """Runs `sampling` to the topic's end from 20 ms away, and checks its output."""
    peaks = [(0, 0)]
    with distant_broker(kafka.bootstrap_servers) as proxy:
        spec: Json = sampling(proxy, topic, properties) | {"trigger": {"availableNow": {}}}
        started = time.monotonic()
        with start_run(folder, spec) as process:

            def has_ended() -> bool:
                # A process that is ending has no figures.
                with suppress(OSError, IndexError):
                    peaks.append((process.memory_bytes("VmHWM"), private_bytes(process)))
                return not process.running

            wait_for("the run's end", has_ended, interval=0.01, explain=lambda: process.stderr)
        seconds = time.monotonic() - started
    rows = sorted(tuple(json.loads(line).values()) for line in process.stdout.splitlines())
    ends = sorted(kafka.end_offsets(topic).items())
    wanted = [(number, at, record_bytes) for number, end in ends for at in range(0, end, 100)]
    if process.wait() or rows != wanted:
        raise RuntimeError(f"got {len(rows)} rows of {len(wanted)}\n{process.stderr}")
    return Drain(seconds, max(it for it, _ in peaks), max(it for _, it in peaks), proxy.fetches)
