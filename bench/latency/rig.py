"""The options and the broker that every benchmark has."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from testbed.kafka import Kafka
from testbed.programs import CACHE
from testbed.servers import kafka_server

# The full optimising compiler and a collector with short pauses, as a production broker has.
# A compiler thread that never ends can be metered.
JVM_OPTIONS = "-XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:-UseDynamicNumberOfCompilerThreads"
BROKER_MEMORY = "-Xms1g -Xmx1g -XX:+AlwaysPreTouch"
# A deleted topic gives its space back at once.
BROKER_PROPERTIES = {"log.segment.delete.delay.ms": "0", "log.initial.task.delay.ms": "0"}
BINARIES = ("rtq", "rtq-load", "examples/relay")


@dataclass(frozen=True)
class Rig:
    """What every measurement is given."""

    kafka: Kafka
    binaries: Path
    folder: Path
    partitions: int
    broker_pids: list[int]
    # Another build of rtq, to be measured beside this one.
    baseline: Path | None = None

    @contextmanager
    def using_baseline(self) -> Iterator[None]:
        """Processes that are started meanwhile are the baseline's, if there is one."""
        os.environ["RTQ_BIN"] = str(self.baseline or self.binaries / "rtq")
        try:
            yield
        finally:
            os.environ["RTQ_BIN"] = str(self.binaries / "rtq")


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _binaries(text: str) -> Path:
    folder = Path(text).resolve()
    for binary in BINARIES:
        if not (folder / binary).is_file():
            raise argparse.ArgumentTypeError(f"no {folder / binary}; `make bench` builds it")
    return folder


def rig_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    target = Path(os.environ.get("CARGO_TARGET_DIR", CACHE / "target"))
    built = str(Path(os.environ.get("RTQ_BIN", target / "release" / "rtq")).parent)
    add = parser.add_argument
    add("--binaries", type=_binaries, default=built, help=f"has {', '.join(BINARIES)}")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    return parser


@contextmanager
def open_rig(arguments: argparse.Namespace, partitions: int) -> Iterator[Rig]:
    os.environ["RTQ_BIN"] = str(arguments.binaries / "rtq")
    os.environ.setdefault("KAFKA_JVM_OPTIONS", f"{BROKER_MEMORY} {JVM_OPTIONS}")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="rtq-bench-")))
        broker = stack.enter_context(kafka_server(folder / "kafka", properties=BROKER_PROPERTIES))
        pid = int((folder / "kafka" / "broker-1.pid").read_text().split()[0])
        kafka = stack.enter_context(Kafka(broker.address))
        baseline = vars(arguments).get("baseline")
        yield Rig(kafka, arguments.binaries, folder, partitions, [pid], baseline)
