"""The options and the broker that every benchmark has."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from latency.contenders import Rig
from testbed.kafka import Kafka
from testbed.programs import ROOT
from testbed.servers import kafka_server

# The full optimising compiler and a collector with short pauses, as a production broker has.
JVM_OPTIONS = "-Xms1g -Xmx1g -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:+AlwaysPreTouch"


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _binaries(text: str) -> Path:
    folder = Path(text).resolve()
    for binary in ("rtq", "examples/relay", "examples/load"):
        if not (folder / binary).is_file():
            raise argparse.ArgumentTypeError(f"no {folder / binary}; `make bench` builds it")
    return folder


def rig_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    built = str(Path(os.environ.get("RTQ_BIN", ROOT / "target" / "release" / "rtq")).parent)
    add = parser.add_argument
    add("--binaries", type=_binaries, default=built, help="has rtq, examples/relay, examples/load")
    add("--json", type=Path, metavar="FILE", help="also write every sample here")
    add("--kafka", metavar="SERVERS", help="use this cluster instead of starting a broker")
    return parser


@contextmanager
def open_rig(arguments: argparse.Namespace, partitions: int) -> Iterator[Rig]:
    os.environ["RTQ_BIN"] = str(arguments.binaries / "rtq")
    os.environ.setdefault("KAFKA_JVM_OPTIONS", JVM_OPTIONS)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="rtq-bench-")))
        servers = arguments.kafka or stack.enter_context(kafka_server(folder / "kafka")).address
        yield Rig(stack.enter_context(Kafka(servers)), arguments.binaries, folder, partitions)
