"""Recovery from a volume, and a record that stops a query."""

import json
import signal

import pytest
from confluent_kafka import TopicPartition

from testbed.kafka import Record
from testbed.manifests import example
from testbed.payments import card_totals, payments

pytestmark = pytest.mark.concurrent


def small_aggregate(source, sink):
    spec = example("aggregate-28-slots", source, sink)
    spec["sources"][0]["kafka"]["maxPartitions"] = 2
    return spec | {"shufflePartitions": 2, "compute": {"slotsPerWorker": 2}}


def test_totals_survive_the_loss_of_every_worker_with_checkpoints_on_a_volume(
    cluster, namespace, kafka
):
    folder = cluster.volume_claim(namespace.name, "checkpoints")
    source, sink = kafka.topic(2), kafka.topic()
    on_volume = {"checkpointLocation": "pvc://checkpoints/totals", "checkpoint": None}
    query = namespace.apply(small_aggregate(source, sink) | on_volume)
    query.await_phase("Running")
    kafka.produce(source, payments(range(500)))
    query.await_committed(500)
    assert any((folder / "totals").iterdir())

    # With these gone from Kafka, only the checkpoint can know of them.
    [*deletions] = kafka.admin.delete_records(
        [TopicPartition(source, n, 250) for n in (0, 1)]
    ).values()
    assert [deletion.result().low_watermark for deletion in deletions] == [250, 250]
    for pod in query.workers():
        assert cluster.signal_pod(pod, signal.SIGSTOP)
        query.delete_pod(pod, force=True)
        cluster.signal_pod(pod, signal.SIGKILL)
    kafka.produce(source, payments(range(500, 1000)))

    kafka.reader(sink).await_latest(["card"], card_totals(payments(range(1000))))


def test_an_undecodable_record_stops_the_query_and_its_coordinates_skip_it(namespace, kafka):
    source, sink = kafka.topic(2), kafka.topic()
    good = payments(range(6))
    values = [*good[:3], b'{"card": "canary-4111", "amount": 1x', *good[3:]]
    kafka.produce(source, [Record(value, partition=1) for value in values])
    spec = small_aggregate(source, sink)
    query = namespace.apply(spec)

    error = query.await_phase("Failed")["lastError"]

    assert error["record"] == {"topic": source, "partition": 1, "offset": 3}
    output = kafka.reader(sink).read_to_end()
    assert sum(row["n"] for row in output.latest("card").values()) <= 3
    assert "canary" not in json.dumps(query.get()) + query.describe() + query.kubectl(
        "get", "events"
    )

    query.edit({"sources": [spec["sources"][0] | {"skip": [error["record"]]}]})
    query.await_phase("Running")
    output.await_latest(["card"], card_totals(good))
