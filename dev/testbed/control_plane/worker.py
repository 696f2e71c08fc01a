"""Stand-ins for a query's pods. They run nothing, and report what the operator hopes for."""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime

from testbed.manifests import Json

HTTP_PORT = 8080
CHECKPOINT_SECONDS = 5
# With this annotation in spec.pod, a query's offsets move. Others have no input.
BUSY = "stand-in/busy"
SOURCE = "numbers"
PARTITIONS = 8
# With this one, a mesh's proxy answers in its place, and can't reach it.
BEHIND_PROXY = "stand-in/behind-proxy"
# With this one, the same holds for its preflight pod.
PREFLIGHT_BEHIND_PROXY = "stand-in/preflight-behind-proxy"


class StandIn:
    """`pod` is the pod as it was last seen."""

    def __init__(self, pod: Json) -> None:
        self.pod = pod
        self.polls = 0

    async def answer(self, request: asyncio.StreamReader, response: asyncio.StreamWriter) -> None:
        with closing(response), suppress(asyncio.IncompleteReadError, ConnectionError):
            _method, path, _rest = (await request.readuntil(b"\r\n\r\n")).decode().split(" ", 2)
            self.polls += 1
            report = self.get(path)
            status = "503 Service Unavailable" if report is None else "200 OK"
            body = b"" if report is None else json.dumps(report).encode()
            head = f"HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {len(body)}\r\n\r\n"
            response.write(head.encode() + body)

    def get(self, path: str) -> Json | None:
        raise NotImplementedError

    def has(self, annotation: str) -> bool:
        return annotation in self.pod["metadata"].get("annotations", {})


class Preflight(StandIn):
    """It passes, and calls `on_fetched` where a real one would exit."""

    def __init__(self, pod: Json, on_fetched: Callable[[], object]) -> None:
        super().__init__(pod)
        self._on_fetched = on_fetched

    def get(self, path: str) -> Json | None:
        if self.has(PREFLIGHT_BEHIND_PROXY) or path != f"/report/{self.pod['metadata']['uid']}":
            return None
        self._on_fetched()
        return {"version": 1, "facts": {"partitions": {SOURCE: PARTITIONS}}, "errors": []}


class Worker(StandIn):
    """It does whatever its roster asks for."""

    def get(self, path: str) -> Json | None:
        return None if self.has(BEHIND_PROXY) or path != "/status" else self._report()

    def _report(self) -> Json:
        metadata = self.pod["metadata"]
        annotations = metadata.get("annotations", {})
        roster = json.loads(annotations.get("rtq.dev/roster", '{"members": []}'))
        members = [member["id"] for member in roster["members"]]
        report = {"version": 1, "revision": metadata["labels"]["rtq.dev/revision"], "degraded": []}
        if metadata["uid"] not in members:
            return report | {"state": "Waiting"}
        state = "Stopped" if roster["stop"] else "Running"
        report |= {"state": state, "rosterGeneration": roster["generation"]}
        if metadata["uid"] != members[0]:
            return report
        # A real worker too commits a checkpoint at each interval, with input or without.
        batch = int(time.time()) // CHECKPOINT_SECONDS
        taken = datetime.fromtimestamp(batch * CHECKPOINT_SECONDS, UTC).isoformat()
        checkpoint = {"batchId": batch, "time": taken, "durationMs": 20, "sizeBytes": 4096}
        offset = batch if BUSY in annotations else 0
        return report | {"proven": True, "checkpoint": checkpoint, "progress": _progress(offset)}


def _progress(offset: int) -> Json:
    source = {
        "name": SOURCE,
        "numInputRows": 0,
        "lag": 0,
        "numLostRecords": 0,
        "numPartitions": PARTITIONS,
        "offsets": {f"{SOURCE}-{partition}": offset for partition in range(PARTITIONS)},
    }
    state = {
        "operatorName": "sql/aggregate-0",
        "numRowsTotal": 100,
        "memoryUsedBytes": 4096,
        "numRowsDroppedByWatermark": 0,
    }
    return {
        "numInputRows": 0,
        "inputRowsPerSecond": 0.0,
        "processedRowsPerSecond": 0.0,
        "numDeadLetters": 0,
        "sources": [source],
        "stateOperators": [state],
        "sink": {"numOutputRows": 0},
    }
