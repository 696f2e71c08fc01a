"""The sessions example keeps its state and timers through lost pods and a change of size."""

import signal
from collections import defaultdict

import pytest

from testbed.manifests import example

pytestmark = pytest.mark.concurrent

DEVICES = [f"device-{number}" for number in range(40)]
HEARTBEAT_MS = 1000


def by_device(rows):
    devices = defaultdict(list)
    for row in rows:
        devices[row["device"]].append(row)
    return devices


def test_sessions_survive_a_deleted_pod_a_rescale_and_a_kill(cluster, namespace, kafka):
    cluster.load_image(python=True)
    source, sink = kafka.topic(partitions=2), kafka.topic(partitions=2)
    spec = example("sessions", source, sink)
    spec["steps"][0]["transformWithState"]["args"] |= {
        "heartbeat_ms": HEARTBEAT_MS,
        "timeout_ms": 3_600_000,
    }
    query = namespace.apply(spec | {"shufflePartitions": 2, "compute": {"slotsPerWorker": 2}})
    output = kafka.reader(sink)

    def send(action):
        kafka.produce(source, [{"device": device, "action": action} for device in DEVICES])

    def await_reports(status, events):
        def have_all_reported():
            rows = output.rows
            found = (row for row in rows if (row["status"], row["events"]) == (status, events))
            return set(by_device(found)) == set(DEVICES)

        output.read_until(
            f"{status} with {events} events", have_all_reported, explain=query.describe
        )

    def play(events):
        send("play")
        await_reports("active", events)

    query.await_phase("Running")
    play(1)

    deleted = query.workers()[1]
    query.delete_pod(deleted)
    query.wait_for(
        "a replacement",
        lambda: len(uids := query.worker_uids()) == 2 and deleted["metadata"]["uid"] not in uids,
    )
    play(2)

    # Only preflight, which runs `init`, can tell that this changes what is stored.
    retyped = spec["python"]["modules"]["sessions"].replace("events BIGINT", "events INT")
    query.edit({"python": {"modules": {"sessions": retyped}}})
    status = query.await_status("a refusal", lambda status: status.get("validationErrors"))
    assert status["validationErrors"][0]["code"] == "STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE"
    assert status["phase"] == "Running"

    query.edit({"python": spec["python"], "shufflePartitions": 3})
    assert query.await_phase("Running")["plan"]["workers"] == 3
    play(3)

    # Planned moves replay nothing, so every beat has come once, and none is missing.
    for rows in by_device(output.rows).values():
        assert [row["duration_ms"] for row in rows] == [n * HEARTBEAT_MS for n in range(len(rows))]

    query.await_committed(3 * len(DEVICES))
    assert cluster.signal_pod(query.workers()[2], signal.SIGKILL)
    play(4)
    send("quit")
    await_reports("ended", 5)

    # A crash repeats the beats since the last checkpoint, and still loses none.
    for rows in by_device(output.rows).values():
        assert len({row["started"] for row in rows}) == 1
        beats = {row["duration_ms"] for row in rows if row["status"] != "ended"}
        assert beats == set(range(0, rows[-1]["duration_ms"] + 1, HEARTBEAT_MS))
    query.await_report(
        "no state or timer to be left",
        lambda report: report["progress"]["stateOperators"][0]["numRowsTotal"] == 0,
    )
