"""The two queries, their continuous input, and a watch on how far their output has come."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from testbed.kafka import Kafka
from testbed.manifests import Json, json_sink, json_source
from testbed.query import Namespace
from testbed.waiting import TIMEOUT, wait_for

PARTITIONS = 4
RECORDS_PER_SECOND = 100
SCHEMA = "id BIGINT, lane INT, account INT, amount BIGINT, sent BIGINT, repeatable BOOLEAN"

# Deduplication would hide a record that recovery reads twice. So only half of the records, some of
# which the feeder does repeat, are known by their id; the others get a new token at every reading.
STATEFUL: Json = {
    "steps": [
        {
            "name": "tokens",
            "sql": "SELECT *, if(repeatable, CAST(id AS STRING), uuid()) AS token FROM events",
        },
        {"name": "once", "dropDuplicates": {"keys": ["token"]}},
    ],
    "sql": """SELECT lane, account, count(*) AS n, sum(amount) AS total, max(sent) AS sent
              FROM once GROUP BY lane, account""",
    "shufflePartitions": 4,
    "compute": {"slotsPerWorker": 4},
}
STATELESS: Json = {
    "sql": "SELECT id, lane, amount + 1 AS next, sent FROM events",
    "compute": {"slotsPerWorker": 2},
}


def now_ms() -> int:
    return time.monotonic_ns() // 1_000_000


class Workload:
    """A record's lane is its partition, and `sent` is when it was first sent."""

    def __init__(self, kafka: Kafka, namespace: Namespace, seed: int) -> None:
        self.kafka = kafka
        self.input, *outputs = [kafka.topic(PARTITIONS, replicas=2) for _ in range(3)]
        self.topics = [self.input, *outputs]
        source = {"sources": [json_source("events", self.input, SCHEMA)]}
        self.queries = [
            namespace.apply(source | spec | {"sink": json_sink(topic)}, name)
            for name, spec, topic in zip(
                ("stateful", "stateless"), (STATEFUL, STATELESS), outputs, strict=True
            )
        ]
        self.readers = [kafka.reader(topic) for topic in outputs]
        self.records_sent = 0
        self._random = random.Random(seed)
        self._newest = {(topic, lane): 0 for topic in outputs for lane in range(PARTITIONS)}
        self._stop = threading.Event()
        self._threads = ThreadPoolExecutor()

    def __enter__(self) -> Self:
        self._tasks = [self._threads.submit(task) for task in (self._feed, self._watch)]
        return self

    def __exit__(self, *_: object) -> None:
        """Ends the input, and hands the readers back."""
        self._stop.set()
        for task in self._tasks:
            task.result()

    def await_output(self, timeout: float = TIMEOUT) -> None:
        """Waits until both queries, on every lane, have answered a record sent after this call."""
        called = now_ms()

        def answered() -> bool:
            for task in self._tasks:
                if task.done():
                    task.result()
                    raise InterruptedError("the run has been stopped")
            return min(self._newest.values()) > called

        wait_for("output to resume", answered, timeout, interval=0.02, explain=self.describe)

    def describe(self) -> str:
        ages = {place: now_ms() - sent for place, sent in self._newest.items()}
        return "\n".join(
            [
                f"ms since the newest answered record: {ages}",
                *(query.describe() for query in self.queries),
            ]
        )

    def _feed(self) -> None:
        producer = self.kafka.producer()
        repeatable: list[Json] = []
        while not self._stop.wait(1 / RECORDS_PER_SECOND):
            if repeatable and self._random.random() < 0.1:
                record = self._random.choice(repeatable)
            else:
                record = self._new_record()
                if record["repeatable"]:
                    repeatable.append(record)
            producer.produce(self.input, json.dumps(record), partition=record["lane"])
            producer.poll(0)
            self.records_sent += 1
        producer.flush(TIMEOUT)

    def _new_record(self) -> Json:
        return {
            "id": self.records_sent,
            "lane": self.records_sent % PARTITIONS,
            "account": self._random.randrange(250),
            # Large and random, so that a lost record and a doubled one can't cancel out.
            "amount": self._random.getrandbits(40),
            "sent": now_ms(),
            "repeatable": self._random.random() < 0.5,
        }

    def _watch(self) -> None:
        while not self._stop.is_set():
            for reader in self.readers:
                for message in reader.poll(0.01):
                    row = json.loads(message.value() or b"")
                    place = reader.topic, row["lane"]
                    self._newest[place] = max(self._newest[place], row["sent"])
