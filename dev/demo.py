"""Feeds manifests/card-velocity.yaml with payments and shows its results. demo.sh sets it up."""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from testbed.cluster import Cluster, Kubernetes
from testbed.kafka import Kafka, Reader
from testbed.manifests import Json, example
from testbed.payments import card_velocity, payment
from testbed.process import start_run
from testbed.programs import ROOT, rtq_binary, run, setting
from testbed.query import Namespace, Query, batch_id
from testbed.s3 import S3

NAME = "card-velocity"
PAYMENTS_PER_SECOND = 100
SECONDS_PER_ROUND = 11  # Status shows a new checkpoint every ten.


@dataclass(frozen=True)
class Running:
    kafka: Kafka
    spec: Json
    progress: Callable[[], str]


def say(text: str) -> None:
    print(f"\n==> {text}", flush=True)


def connect(stack: ExitStack, bootstrap_servers: str) -> tuple[Kafka, Json]:
    kafka = stack.enter_context(Kafka(bootstrap_servers))
    return kafka, example(NAME, kafka.topic(4), kafka.topic(4))


def launch(kafka: Kafka, apply: Callable[[], Query]) -> Running:
    say(f"Applying manifests/{NAME}.yaml, and waiting for its workers")
    query = apply()
    for stage in query.await_phase("Running", timeout=300)["plan"]["stages"]:
        print(f"stage {stage['id']}, {stage['tasks']} tasks: {' -> '.join(stage['operators'])}")
    print(f"\n$ kubectl get pods -o wide\n{query.kubectl('get', 'pods', '-o', 'wide')}", end="")
    shown = -1

    def progress() -> str:
        nonlocal shown
        query.await_status("a newer checkpoint", lambda status: batch_id(status) > shown)
        table = query.kubectl("get", "rtq")
        shown = batch_id(query.status())
        return f"$ kubectl get rtq\n{table}"

    return Running(kafka, query.spec, progress)


def on_cluster(stack: ExitStack) -> Running:
    say("Packing the binary as an image, and installing the chart")
    cluster = Cluster()
    cluster.deploy()
    kafka, spec = connect(stack, setting("RTQ_TEST_KAFKA"))
    namespace = stack.enter_context(Namespace(cluster, kafka, S3(setting("RTQ_TEST_S3"))))
    return launch(kafka, lambda: namespace.apply(spec, NAME))


def on_kind(stack: ExitStack) -> Running:
    say("Starting Kafka in a pod, and installing the chart")
    cluster = Kubernetes(setting("KUBECONFIG"))
    cluster.install_chart("demo")
    cluster.kubectl("apply", "--filename", ROOT / "dev/kind/services.yaml")
    cluster.kubectl("wait", "--for=condition=Ready", "--timeout=9m", "pod/kafka")
    kafka, spec = connect(stack, "127.0.0.1:19292")
    spec["kafka"] = {"bootstrapServers": "kafka:9092"}
    spec["checkpointLocation"] = f"pvc://checkpoints/{NAME}"
    return launch(kafka, lambda: Query(cluster, "default", NAME, spec))


def on_this_machine(stack: ExitStack) -> Running:
    say(f"Starting rtq run on manifests/{NAME}.yaml")
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    location = folder / "checkpoints"
    kafka, spec = connect(stack, setting("RTQ_TEST_KAFKA"))
    process = stack.enter_context(
        start_run(folder, spec | kafka.connection, "--checkpoint", location)
    )

    def progress() -> str:
        if not process.running:
            sys.exit(f"rtq run has stopped:\n{process.stderr}")
        return f"$ rtq checkpoints\n{run(rtq_binary(), 'checkpoints', location)}"

    return Running(kafka, spec, progress)


class Feed:
    """Sends payments on a schedule, and times each result from the last payment that it counts."""

    def __init__(self, running: Running) -> None:
        self.sent: list[Json] = []
        self.reader: Reader = running.kafka.reader(running.spec["sink"]["kafka"]["topic"])
        self._topic = running.spec["sources"][0]["kafka"]["subscribe"]
        self._producer = running.kafka.producer({"linger.ms": 0})
        self._sent_at: list[float] = []

    def one_second(self) -> list[float]:
        """Returns the latencies, in milliseconds, of the results that arrived."""
        latencies = []
        start = time.monotonic()
        for step in range(1, PAYMENTS_PER_SECOND + 1):
            self.sent.append(payment(len(self.sent), datetime.now(UTC)))
            self._sent_at.append(time.monotonic())
            self._producer.produce(self._topic, json.dumps(self.sent[-1]))
            while (left := start + step / PAYMENTS_PER_SECOND - time.monotonic()) > 0:
                for message in self.reader.poll(max(left, 0.001)):
                    sent_at = self._sent_at[json.loads(message.value() or b"")["last_id"]]
                    latencies.append((time.monotonic() - sent_at) * 1000)
        self._producer.poll(0)
        return latencies

    def show_one_second(self) -> None:
        latencies = self.one_second()
        if len(latencies) < 2:
            print("waiting for results", flush=True)
            return
        cuts = statistics.quantiles(latencies, n=100, method="inclusive")
        last = json.dumps(self.reader.rows[-1])
        print(
            f"{len(latencies):4} results  p50 {cuts[49]:5.1f} ms  p99 {cuts[98]:5.1f} ms  {last}",
            flush=True,
        )


def main() -> None:
    places = {"cluster": on_cluster, "kind": on_kind, "local": on_this_machine}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("place", choices=places)
    parser.add_argument("--rounds", type=int, default=3, help=f"of {SECONDS_PER_ROUND} seconds")
    arguments = parser.parse_args()

    with ExitStack() as stack:
        running = places[arguments.place](stack)
        feed = Feed(running)
        say(
            f"Sending {PAYMENTS_PER_SECOND} payments a second; latency is from producer to consumer"
        )
        for _ in range(arguments.rounds):
            for _ in range(SECONDS_PER_ROUND):
                feed.show_one_second()
            # Results left unread during the pause would also be timed as slow ones.
            feed.reader.await_latest(["card", "minute"], card_velocity(feed.sent))
            print(f"\n{running.progress()}", flush=True)
        say(f"The totals of all {len(feed.sent):,} payments equal SQLite's. Cleaning up")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
