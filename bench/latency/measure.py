"""One measurement of one contender, on new topics and in new processes."""

import json
import time
from dataclasses import dataclass
from pathlib import Path

from latency.contenders import Contender, Rig
from testbed.programs import run


@dataclass(frozen=True)
class Cost:
    """Of a whole engine: percent of one core, and resident memory at the end."""

    cpu_percent: float
    rss_mib: float


@dataclass(frozen=True)
class Sample:
    contender: str
    rate: int
    # The load generator's report: counts, and percentiles such as p99_ms.
    load: dict[str, float]
    cost: Cost


class Meter:
    """Counts what processes use from now on."""

    def __init__(self, pids: list[int]) -> None:
        self._pids = pids
        self._cpu = self._cpu_seconds()
        self._since = time.monotonic()

    def read(self) -> Cost:
        cpu = (self._cpu_seconds() - self._cpu) / (time.monotonic() - self._since)
        statuses = [Path(f"/proc/{pid}/status").read_text() for pid in self._pids]
        kib = sum(int(status.partition("VmRSS:")[2].split()[0]) for status in statuses)
        return Cost(100 * cpu, kib / 1024)

    def _cpu_seconds(self) -> float:
        # Linux's id for a process's CPU clock, which is exact where /proc counts in 10 ms ticks.
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in self._pids)


def under_load(rig: Rig, contender: Contender, rate: int, seconds: int) -> Sample:
    """Raises if an output is missing, repeated or wrong."""
    source, sink = rig.kafka.topic(rig.partitions), rig.kafka.topic(rig.partitions)
    with contender.start(rig, source, sink) as pids:
        meter = Meter(pids)
        report = run(
            *(rig.binaries / "examples" / "load", rig.kafka.bootstrap_servers, source, sink),
            *("--expect", contender.output, "--rate", rate, "--seconds", seconds),
        )
        return Sample(contender.name, rate, json.loads(report), meter.read())


def idle(rig: Rig, contender: Contender, seconds: int) -> list[Cost]:
    """The cost of each process, with nothing to read."""
    source, sink = rig.kafka.topic(rig.partitions), rig.kafka.topic(rig.partitions)
    with contender.start(rig, source, sink) as pids:
        time.sleep(1)
        meters = [Meter([pid]) for pid in pids]
        time.sleep(seconds)
        return [meter.read() for meter in meters]
