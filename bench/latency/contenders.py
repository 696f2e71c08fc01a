"""What is measured. Another engine joins by an entry in CONTENDERS."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from testbed.kafka import Kafka
from testbed.manifests import json_sink, json_source, unique
from testbed.workers import Workers

SCHEMA = "seq BIGINT, key STRING, amount BIGINT, ts TIMESTAMP, sent_us BIGINT, note STRING"

# Every field is decoded and encoded, and the filter is evaluated but drops nothing.
STATELESS = "SELECT seq, key, amount, ts, sent_us, upper(note) AS note FROM load WHERE amount >= 0"
AGGREGATE = (
    "SELECT key, max(seq) AS seq, count(*) AS n, sum(amount) AS amount FROM load GROUP BY key"
)


@dataclass(frozen=True)
class Rig:
    """What every contender is given."""

    kafka: Kafka
    binaries: Path
    folder: Path
    partitions: int


@dataclass(frozen=True)
class Contender:
    """`start(rig, source, sink)` is entered once the engine reads, and gives its process ids."""

    name: str
    # The `--expect` of the load generator.
    output: Literal["copies", "totals"]
    start: Callable[[Rig, str, str], AbstractContextManager[list[int]]]


@contextmanager
def relay(rig: Rig, source: str, sink: str) -> Iterator[list[int]]:
    command = [str(rig.binaries / "examples" / "relay"), rig.kafka.bootstrap_servers, source, sink]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not process.stdout or process.stdout.readline() != "ready\n":
                raise RuntimeError("the relay didn't start")
            yield [process.pid]
        finally:
            process.kill()


@contextmanager
def rtq(sql: str, processes: int, rig: Rig, source: str, sink: str) -> Iterator[list[int]]:
    spec = rig.kafka.connection | {
        "sources": [json_source("load", source, SCHEMA)],
        "sql": sql,
        "sink": json_sink(sink, key=["key"]),
        "checkpointLocation": (rig.folder / unique("checkpoints")).as_uri(),
    }
    if processes > 1:
        # Each process has tasks of both stages.
        spec["shufflePartitions"] = rig.partitions
        spec["compute"] = {"slotsPerWorker": -(-2 * rig.partitions // processes)}
    with Workers(rig.folder, spec, processes, {"load": rig.partitions}) as workers:
        workers.await_state("Running")
        yield [worker.pid for worker in workers.members]


FLOOR = Contender("relay", "copies", relay)
RTQ_STATELESS = Contender("rtq stateless", "copies", partial(rtq, STATELESS, 1))
RTQ_AGGREGATE = Contender("rtq aggregate, 2 processes", "totals", partial(rtq, AGGREGATE, 2))
CONTENDERS = [FLOOR, RTQ_STATELESS, RTQ_AGGREGATE]
