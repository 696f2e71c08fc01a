"""A query from one topic to another on a single worker, which a test stops, edits and resumes."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Self

from testbed.kafka import Kafka
from testbed.manifests import Json, json_sink, json_source, unique
from testbed.waiting import wait_for
from testbed.workers import Workers


class Job:
    """Copies JSON of `schema` from `input` to `output`, until `spec` is changed to do more.

    `source` and `sink` are those parts of `spec`. Leaving a `with` kills the worker.
    """

    def __init__(
        self,
        folder: Path,
        kafka: Kafka,
        schema: str = "a INT",
        *,
        partitions: int = 1,
        topic: str | None = None,
        sink_kafka: Kafka | None = None,
        sink_topic: str | None = None,
    ) -> None:
        sink_kafka = sink_kafka or kafka
        self.kafka = kafka
        self.input = topic or kafka.topic(partitions)
        self.output = sink_kafka.reader(sink_topic or sink_kafka.topic())
        self.source = json_source("s", self.input, schema)
        self.sink = json_sink(self.output.topic)
        self.sink["kafka"]["bootstrapServers"] = sink_kafka.bootstrap_servers
        self.spec: Json = kafka.connection | {
            "sources": [self.source],
            "sink": self.sink,
            "trigger": {"realTime": "200ms"},
            "checkpointLocation": (folder / unique("checkpoints")).as_uri(),
        }
        self.memory_bytes = 1 << 30
        self.secrets: dict[str, dict[str, str]] = {}
        self.env: dict[str, str | None] = {}
        self._folder = folder
        self._partitions = partitions
        self._workers: Workers | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._workers:
            self._workers.__exit__()

    @property
    def workers(self) -> Workers:
        if not self._workers:
            raise RuntimeError("the job has not been started")
        return self._workers

    def without_formats(self) -> Self:
        del self.source["format"], self.source["schema"], self.sink["format"]
        return self

    def launch(self) -> Self:
        """Starts the worker with `spec` as it is now. One that was started before is killed."""
        if self._workers:
            file = self._workers.folder / "config.json"
            self._workers[0].kill()
            file.write_text(json.dumps(json.loads(file.read_text()) | {"spec": self.spec}))
            self._workers.new_generation()
            self._workers.restart(0)
        else:
            config = {"memoryLimitBytes": self.memory_bytes}
            partitions = {"s": self._partitions}
            self._workers = Workers(
                self._folder,
                self.spec,
                1,
                partitions,
                config=config,
                secrets=self.secrets,
                env=self.env,
            )
        return self

    def start(self) -> Self:
        self.launch().await_status("it to run", lambda it: it["state"] == "Running")
        return self

    def stop(self) -> None:
        """Ends the worker after a last checkpoint."""
        if status := self.workers[0].stop():
            raise RuntimeError(f"the worker exited {status}\n{self.workers.describe()}")

    def await_status(self, what: str, condition: Callable[[Json], object]) -> Json:
        def matching() -> Json | None:
            report = self.workers[0].status()
            if report.get("state") == "Failed":
                raise RuntimeError(f"failed while waiting for {what}\n{self.workers.describe()}")
            return report if report and condition(report) else None

        return wait_for(what, matching, interval=0.03, explain=self.workers.describe)

    def await_progress(self, what: str, condition: Callable[[Json], object]) -> Json:
        report = self.await_status(
            what, lambda it: it.get("progress") and condition(it["progress"])
        )
        progress: Json = report["progress"]
        return progress

    def await_caught_up(self) -> Json:
        """Waits for a checkpoint at the end of every input partition, and returns its progress."""
        ends = {f"{self.input}-{n}": end for n, end in self.kafka.end_offsets(self.input).items()}
        return self.await_progress(f"{ends}", lambda it: it["sources"][0]["offsets"] == ends)

    def await_degraded(self) -> Json:
        """Waits until the running worker reports an outage, and returns that."""
        fault: Json = self.await_status("an outage", lambda it: it.get("degraded"))["degraded"][0]
        return fault
