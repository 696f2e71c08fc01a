"""Watermarks over Kafka partitions that are idle, far apart, stalled or wrongly dated."""

import itertools
import time
from datetime import UTC, datetime, timedelta

import pytest

from testbed.kafka import Record

START = datetime(2024, 1, 1, tzinfo=UTC)


def event(seconds, partition=0, since=START):
    return Record({"ts": (since + timedelta(seconds=seconds)).isoformat()}, partition=partition)


def counts(job):
    """The final count of each window, by its minute since START."""
    job.await_caught_up()
    return {minute: row["n"] for minute, row in job.output.read_to_end().latest("minute").items()}


def state(progress):
    return progress["stateOperators"][0]


def watermark(progress):
    text = (progress.get("eventTime") or {}).get("watermark")
    return datetime.fromisoformat(text) if text else datetime.min.replace(tzinfo=UTC)


def await_watermark(job, seconds):
    target = START + timedelta(seconds=seconds)
    job.await_progress(f"the watermark {target}", lambda it: watermark(it) >= target)
    # The operator gets it after the source has reported it.
    job.workers.await_checkpoint()


@pytest.fixture
def counting(new_job):
    """A job that counts rows by the minute."""

    def make(partitions=1, sink_kafka=None, **rules):
        job = new_job("ts TIMESTAMP", partitions=partitions, sink_kafka=sink_kafka)
        job.source["watermark"] = {"column": "ts", "delay": "10 seconds", **rules}
        job.spec["sql"] = f"""
            SELECT (unix_seconds(window.start) - {START.timestamp():.0f}) div 60 AS minute,
                   count(*) AS n
            FROM s GROUP BY window(ts, '1 minute')"""
        return job

    return make


def test_windows_close_once_an_empty_partition_is_idle(kafka, counting):
    job = counting(partitions=2, idleTimeout="500ms").start()
    kafka.produce(job.input, [event(0), event(60), event(120)])

    def closed(progress):
        kafka.produce(job.input, [event(600)])
        return watermark(progress) > START and state(progress)["numRowsTotal"] == 1

    assert watermark(job.await_progress("eviction", closed)) == START + timedelta(seconds=590)


def test_a_blocked_sink_makes_no_row_late(kafka, counting, fragile):
    broker, sink_kafka = fragile
    job = counting(partitions=2, sink_kafka=sink_kafka, idleTimeout="1s")
    job.sink["kafka"]["properties"] = {"queue.buffering.max.messages": "1"}
    # Wide rows fill the shuffle, so that the source is held up too.
    job.spec["sql"] = job.spec["sql"].replace(" AS n", " AS n, max(rpad(string(ts), 2000)) AS wide")
    job.start()
    broker("freeze")
    kafka.produce(job.input, [event(n / 5, partition) for n in range(9000) for partition in (0, 1)])
    # That takes three seconds, which is three idle timeouts.
    job.await_degraded()
    broker("thaw")

    assert counts(job) == dict.fromkeys(range(30), 600)


def test_a_row_from_the_future_is_counted_but_closes_no_window(kafka, counting):
    job = counting()
    now = datetime.now(UTC)
    kafka.produce(job.input, [event(0, since=now), event(0, since=now.replace(2099, 1, 1))])
    assert job.start().await_caught_up()["eventTime"]["numFutureRows"] == 1
    kafka.produce(job.input, [event(0, since=now)] * 5)
    job.await_caught_up()
    job.start()
    kafka.produce(job.input, [event(0, since=now)] * 5)

    assert sorted(counts(job).values()) == [1, 11]


def test_a_sparse_partition_makes_no_row_of_a_dense_one_late(kafka, counting):
    job = counting(partitions=2)
    job.memory_bytes = 256 << 20
    sparse = (event(36 * n, 0) for n in range(100))
    dense = (
        row
        for n in range(3600)
        for row in [Record(f'{{"ts":"{event(n).value["ts"]}"}}', partition=1)] * 280
    )
    kafka.produce(job.input, itertools.chain(sparse, dense))
    job.start()

    in_sparse = [36 * n // 60 for n in range(100)]
    assert counts(job) == {minute: 60 * 280 + in_sparse.count(minute) for minute in range(60)}
    assert job.workers[0].memory_bytes("VmHWM") < job.memory_bytes


def test_bursts_after_long_silences_make_no_row_late(kafka, counting):
    job = counting(partitions=3, idleTimeout="500ms").start()
    for burst in range(3):
        seconds = range(120 * burst, 120 * (burst + 1))
        kafka.produce(job.input, [event(n, partition) for partition in range(3) for n in seconds])
        job.await_caught_up()
        # The silence is the input here: it outlasts the idle timeout.
        time.sleep(0.8)

    assert counts(job) == dict.fromkeys(range(6), 180)


def test_rows_at_the_watermark_are_not_late(kafka, counting):
    job = counting(delay="0 seconds").start()
    for _ in range(3):
        kafka.produce(job.input, [event(60)])
        job.await_caught_up()
        await_watermark(job, 60)

    assert counts(job) == {1: 3}


@pytest.mark.parametrize("late_rows", [False, True])
def test_a_late_row_is_counted_and_dead_lettered_on_request(
    kafka, counting, dead_letters, late_rows
):
    job = counting()
    dead = dead_letters(job, lateRows=late_rows)
    kafka.produce(job.input, [event(0), event(600)])
    await_watermark(job.start(), 590)
    kafka.produce(job.input, [event(1)])

    assert state(job.await_caught_up())["numRowsDroppedByWatermark"] == 1
    assert counts(job) == {0: 1, 10: 1}
    expected = [{"ts": "2024-01-01T00:00:01.000Z"}] if late_rows else []
    assert dead.read_to_end().rows == expected
