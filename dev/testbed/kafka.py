"""Topics, and writing and reading them with Confluent's client."""

import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ElectionType,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from testbed.manifests import Json, unique
from testbed.waiting import TIMEOUT, wait_for

Value = Json | bytes | str | None

# A consumer with these settings gets one batch of each partition a second.
SLOW_FETCHES = {
    "max.partition.fetch.bytes": "1",
    "fetch.min.bytes": "1000000",
    "fetch.wait.max.ms": "1000",
}


@dataclass(frozen=True)
class Record:
    """For a record that needs more than a value. Without a partition or key, they take turns."""

    value: Value
    key: bytes | str | None = None
    partition: int | None = None
    timestamp_ms: int = 0
    headers: Sequence[tuple[str, bytes | str | None]] = ()


class Kafka:
    """A client of one cluster. `close` closes the readers that it opened."""

    def __init__(self, bootstrap_servers: str) -> None:
        self.bootstrap_servers = bootstrap_servers
        self._readers: list[Reader] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._readers:
            self._readers.pop().close()

    @property
    def connection(self) -> Json:
        """The field of a spec that points it at this cluster."""
        return {"kafka": {"bootstrapServers": self.bootstrap_servers}}

    def config(self, settings: Mapping[str, Any] = {}) -> dict[str, Any]:
        """Settings for a client that is quiet about a broker's absence, and quickly back."""
        return {
            "bootstrap.servers": self.bootstrap_servers,
            "log_level": 2,
            "reconnect.backoff.max.ms": 250,
            "retry.backoff.max.ms": 250,
            **settings,
        }

    @cached_property
    def admin(self) -> AdminClient:
        return AdminClient(self.config({"topic.metadata.refresh.interval.ms": 2000}))

    def producer(self, settings: Mapping[str, Any] = {}) -> Producer:
        defaults = {
            "enable.idempotence": True,
            "queue.buffering.max.messages": 0,
            "sticky.partitioning.linger.ms": 0,
            "message.max.bytes": 16 << 20,
        }
        return Producer(self.config({**defaults, **settings}))

    def topic(
        self,
        partitions: int = 1,
        *,
        name: str | None = None,
        replicas: int = 1,
        config: Mapping[str, str] = {},
    ) -> str:
        """Creates a topic, and returns its name once every partition has a leader."""
        name = name or unique("topic")
        topic = NewTopic(name, partitions, replicas, config=dict(config))
        self.admin.create_topics([topic], request_timeout=TIMEOUT)[name].result()

        def served() -> bool:
            try:
                return len(self.end_offsets(name)) == partitions
            except KafkaException:
                return False

        wait_for(f"the leaders of {name}", served, interval=0.02)
        return name

    def recreate(self, topic: str) -> None:
        """Deletes the topic, and makes an empty one of one partition."""
        self.admin.delete_topics([topic])[topic].result()
        wait_for(
            "the deletion", lambda: topic not in self.admin.list_topics(timeout=TIMEOUT).topics
        )
        self.topic(name=topic)

    def leaders(self, topic: str) -> dict[int, int]:
        """The leading broker of each partition."""
        partitions = self.admin.list_topics(topic, timeout=TIMEOUT).topics[topic].partitions
        return {number: partition.leader for number, partition in partitions.items()}

    def in_sync(self, topic: str) -> bool:
        """Whether every replica of every partition has caught up."""
        partitions = self.admin.list_topics(topic, timeout=TIMEOUT).topics[topic].partitions
        return all(len(each.isrs) == len(each.replicas) for each in partitions.values())

    def elect_preferred_leaders(self) -> None:
        self.admin.elect_leaders(ElectionType.PREFERRED, None).result()

    def end_offsets(self, topic: str) -> dict[int, int]:
        wanted = {TopicPartition(topic, n): OffsetSpec.latest() for n in self.leaders(topic)}
        if not wanted:
            return {}
        answers = self.admin.list_offsets(wanted, request_timeout=TIMEOUT)
        return {place.partition: answer.result().offset for place, answer in answers.items()}

    def produce(
        self, topic: str, records: Iterable[Record | Value], settings: Mapping[str, Any] = {}
    ) -> None:
        """Returns once all are stored. A dictionary is written as JSON, and None as a tombstone."""
        errors: list[KafkaError] = []
        reporting = {
            "on_delivery": lambda error, _: errors.append(error),
            "delivery.report.only.error": True,
        }
        producer = self.producer({**reporting, **settings})
        partitions = len(self.leaders(topic))
        for index, item in enumerate(records):
            record = item if isinstance(item, Record) else Record(item)
            unplaced = index % partitions if record.key is None else -1
            producer.produce(
                topic,
                json.dumps(record.value) if isinstance(record.value, dict) else record.value,
                record.key,
                partition=unplaced if record.partition is None else record.partition,
                timestamp=record.timestamp_ms,
                headers=list(record.headers),
            )
        if (unsent := producer.flush(TIMEOUT)) or errors:
            raise RuntimeError(f"writing to {topic}: {unsent} unsent, errors {errors[:3]}")

    def await_compaction(self, topic: str, records: int, last: Json) -> None:
        """Waits until so many records are left, of which `last` is the final one."""

        def compacted() -> bool:
            reader = self.reader(topic)
            reader.read_until("its end", lambda: last in reader.rows)
            return len(reader.rows) == records

        wait_for("compaction", compacted, interval=0.5)

    def reader(self, topic: str) -> "Reader":
        self._readers.append(Reader(self, topic))
        return self._readers[-1]


class Reader:
    """Reads a topic from its beginning into `messages`, whenever one of its methods waits."""

    def __init__(self, kafka: Kafka, topic: str) -> None:
        self.topic = topic
        self.messages: list[Message] = []
        self._kafka = kafka
        self._rows: list[Json] = []
        settings = {
            "group.id": unique("reader"),
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",
            "fetch.wait.max.ms": 100,
            "fetch.error.backoff.ms": 50,
            "fetch.queue.backoff.ms": 10,
        }
        self._consumer = Consumer(kafka.config(settings))
        self._consumer.assign(
            [TopicPartition(topic, number, OFFSET_BEGINNING) for number in kafka.leaders(topic)]
        )

    def close(self) -> None:
        self._consumer.close()

    def poll(self, timeout: float = 0.1) -> list[Message]:
        """Reads what has arrived, waiting up to `timeout` for the first, and returns that."""
        first = self._consumer.poll(timeout)
        arrived = [] if first is None else [first, *self._consumer.consume(10_000, 0)]
        # The client retries after errors by itself; one that lasts shows as a missed deadline.
        arrived = [message for message in arrived if not message.error()]
        self.messages += arrived
        return arrived

    @property
    def rows(self) -> list[Json]:
        """The values read so far, as JSON."""
        unparsed = self.messages[len(self._rows) :]
        self._rows += [json.loads(message.value() or b"null") for message in unparsed]
        return self._rows

    def latest(self, *keys: str) -> dict[Any, Json]:
        """The last row for each value of a column, or for each tuple of several."""
        if len(keys) == 1:
            return {row.get(keys[0]): row for row in self.rows}
        return {tuple(map(row.get, keys)): row for row in self.rows}

    def read_until(
        self,
        what: str,
        condition: Callable[[], object],
        timeout: float = TIMEOUT,
        explain: Callable[[], object] = str,
    ) -> None:
        def step() -> object:
            # A backlog is taken in before a condition that may look at every row.
            until = time.monotonic() + 0.2
            while len(self.poll()) > 100 and time.monotonic() < until:
                pass
            return condition()

        def seen() -> str:
            last = [message.value() for message in self.messages[-3:]]
            return f"read {len(self.messages)} records, the last being {last}\n{explain()}"

        wait_for(f"{what} in {self.topic}", step, timeout, interval=0, explain=seen)

    def read(self, count: int, timeout: float = TIMEOUT) -> Self:
        """Reads until there are at least `count` messages in all."""
        self.read_until(f"{count} records", lambda: len(self.messages) >= count, timeout)
        return self

    def read_to_end(self) -> Self:
        """Reads all that the topic holds now. It must have no gaps in its offsets."""
        return self.read(sum(self._kafka.end_offsets(self.topic).values()))

    def await_latest(
        self, keys: Sequence[str], expected: Iterable[Json], timeout: float = TIMEOUT
    ) -> None:
        """Reads until the last row of every key is the expected one, and there are no others."""
        wanted = {tuple(map(row.get, keys)): row for row in expected}

        def differences() -> list[str]:
            got = {tuple(map(row.get, keys)): row for row in self.rows}
            return [
                f"{key}: got {got.get(key)}, expected {wanted.get(key)}"
                for key in wanted.keys() | got.keys()
                if got.get(key) != wanted.get(key)
            ]

        def explain() -> str:
            wrong = differences()
            return "\n".join([f"{len(wrong)} of {len(wanted)} keys differ", *wrong[:5]])

        self.read_until("the final values", lambda: not differences(), timeout, explain)
