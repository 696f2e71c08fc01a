"""Brokers that are slow, down or replaced. The query waits, and loses and reorders nothing."""

import socket

import pytest
from confluent_kafka.cimpl import NewTopic

from testbed.kafka import Record
from testbed.manifests import unique
from testbed.waiting import wait_for


def rows(numbers):
    return [{"a": a} for a in numbers]


def topic_on(kafka, *replicas):
    """A topic with a partition for each list of brokers, led by the first of them."""
    name = unique("placed")
    topic = NewTopic(name, len(replicas), replica_assignment=list(replicas))
    kafka.admin.create_topics([topic])[name].result()
    leaders = {number: brokers[0] for number, brokers in enumerate(replicas)}
    wait_for("its leaders", lambda: kafka.leaders(name) == leaders)
    return name


def test_a_broker_that_refuses_connections_is_named_in_a_few_lines(new_job, rtq_run):
    job = new_job()
    del job.spec["checkpointLocation"]
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = job.spec["kafka"]["bootstrapServers"] = f"127.0.0.1:{unheard.getsockname()[1]}"
        process = rtq_run(job.spec)
        assert process.wait() == 1

    assert f"[KAFKA_UNAVAILABLE] Kafka at {address}" in process.stderr
    assert process.stderr.count("Connection refused") == 1


def test_a_tiny_queue_and_a_stalled_broker_only_slow_the_query(kafka, new_job, fragile):
    broker, sink_kafka = fragile
    job = new_job(sink_kafka=sink_kafka)
    job.sink["kafka"]["properties"] = {"queue.buffering.max.messages": "10"}
    job.start()
    broker("freeze")
    kafka.produce(job.input, rows(range(100_000)))
    job.await_degraded()
    broker("thaw")

    job.await_caught_up()
    assert job.output.read_to_end().rows == rows(range(100_000))


@pytest.mark.parametrize(
    ("codec", "size", "partitions"),
    # A lone partition has the largest fetches.
    [("gzip", 5000, 90), ("zstd", 100_000, 90), ("gzip", 100_000, 1)],
)
def test_a_compressed_backlog_behind_a_stalled_sink_fits_the_pod(
    kafka, new_job, fragile, codec, size, partitions
):
    broker, sink_kafka = fragile
    job = new_job(partitions=partitions, sink_kafka=sink_kafka).without_formats()
    job.memory_bytes = 256 << 20
    job.source["kafka"]["maxPartitions"] = 1
    job.start().stop()
    value, count = b"x" * size, 4 * job.memory_bytes // size
    backlog = (Record(value, partition=n * partitions // count) for n in range(count))
    kafka.produce(job.input, backlog, {"compression.type": codec, "linger.ms": 100})

    job.start()
    broker("freeze")
    job.await_degraded()
    assert job.workers[0].memory_bytes("VmHWM") < job.memory_bytes


def test_a_broker_that_restarts_is_waited_for_and_nothing_is_dead_lettered(
    kafka, new_job, fragile, dead_letters
):
    broker, other = fragile
    writing, reading = new_job(sink_kafka=other), new_job(on=other, sink_kafka=kafka)
    dead = dead_letters(writing)
    for job in (writing, reading):
        job.kafka.produce(job.input, rows(range(100)))
        job.start().await_caught_up()

    broker("stop")
    kafka.produce(writing.input, rows(range(100, 200)))
    for job in (writing, reading):
        assert job.await_degraded()["code"] == "KAFKA_UNAVAILABLE"
    broker("start")
    other.produce(reading.input, rows(range(100, 200)))

    for job in (writing, reading):
        assert job.output.read(200).rows == rows(range(200))
        job.await_status("the outage to clear", lambda it: not it.get("degraded"))
    assert dead.read_to_end().messages == []


def test_leaders_change_and_a_partition_is_away_during_a_restore(new_job, fragile, kafka):
    broker, other = fragile
    broker("start", 2)
    moving = new_job(on=other, topic=topic_on(other, [2, 1]), sink_topic=topic_on(other, [2, 1]))
    away = new_job(on=other, topic=topic_on(other, [1], [2]), partitions=2, sink_kafka=kafka)
    for job in (moving, away):
        other.produce(job.input, rows(range(10)))
        job.start().await_caught_up()
    away.stop()

    producer = other.producer({"linger.ms": 0})
    for a in range(10, 20_000):
        producer.produce(moving.input, f'{{"a":{a}}}')
    broker("stop", 2)
    assert other.leaders(moving.input) == {0: 1}
    assert producer.flush(60) == 0
    other.produce(moving.input, rows(range(20_000, 21_000)))
    moving.await_caught_up()
    assert moving.output.read_to_end().rows == rows(range(21_000))

    assert "partition 1" in away.start().await_degraded()["message"]
    other.produce(away.input, [Record({"a": 10}, partition=0)])
    away.output.read(11)
    away.workers.await_checkpoint()
    away.stop()
    broker("start", 2)
    other.produce(away.input, [Record({"a": 11}, partition=1)])
    away.start().await_caught_up()
    assert sorted(row["a"] for row in away.output.read_to_end().rows) == list(range(12))
    broker("stop", 2)
