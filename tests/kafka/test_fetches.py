"""The size and the wait of a source's fetches, seen from a proxy that adds 20 ms."""

from itertools import repeat

import pytest

from testbed.distant_broker import (
    HAND_SET,
    PARTITIONS,
    POD_BYTES,
    distant_broker,
    drain,
    private_bytes,
    sampling,
    write_backlog,
    write_batches,
)
from testbed.kafka import Record
from testbed.manifests import unique
from testbed.waiting import TIMEOUT, wait_for

MIB = 1 << 20
# The resident pages of a release build. Those of the debug build under test are not counted.
EXECUTABLE_BYTES = 40 * MIB


@pytest.fixture
def topic(kafka):
    name = kafka.topic(PARTITIONS)
    yield name
    kafka.admin.delete_topics([name])[name].result()


@pytest.fixture
def proxy(kafka, cleanup):
    return cleanup.enter_context(distant_broker(kafka.bootstrap_servers))


def test_a_backlog_takes_at_most_twice_the_fetches_of_a_size_set_by_hand(kafka, topic, tmp_path):
    write_backlog(kafka, topic, 40, compressed=False)
    default, by_hand = drain(tmp_path, kafka, topic), drain(tmp_path, kafka, topic, HAND_SET)
    assert len(default.fetches) <= 2 * len(by_hand.fetches)
    assert default.bytes_received < 1.1 * by_hand.bytes_received
    assert {fetch.max_bytes for fetch in by_hand.fetches} == {MIB}
    assert {fetch.wait_ms for fetch in default.fetches} == {100}


def test_a_compressed_backlog_is_fetched_in_full_size_and_fits_the_pod(kafka, topic, tmp_path):
    write_backlog(kafka, topic, 200, compressed=True)
    run = drain(tmp_path, kafka, topic)
    # A fetch of 1 MiB holds 50 MB of records.
    assert run.fetches[0].max_bytes == MIB
    assert len(run.fetches) < 60
    assert run.private_bytes + EXECUTABLE_BYTES < POD_BYTES / 2


def test_a_backlog_that_suddenly_compresses_fits_the_pod(kafka, topic, tmp_path):
    write_backlog(kafka, topic, 8, compressed=False)
    write_backlog(kafka, topic, 200, compressed=True)
    assert drain(tmp_path, kafka, topic).private_bytes + EXECUTABLE_BYTES < POD_BYTES / 2


@pytest.mark.parametrize(
    ("codec", "record", "count"),
    [
        pytest.param("zstd", Record(bytes(100_000)), 4000, id="zstd"),
        pytest.param("gzip", Record(bytes(100_000)), 3000, id="gzip"),
        pytest.param("lz4", Record(bytes(100_000)), 3000, id="lz4"),
        pytest.param("zstd", Record(b"v", headers=[("h", bytes(100_000))]), 4000, id="headers"),
        # librdkafka keeps about 400 bytes for each record.
        pytest.param("zstd", Record(b"v"), 400_000, id="tiny records"),
    ],
)
def test_records_that_expand_hundreds_of_times_fit_the_pod(
    kafka, topic, tmp_path, codec, record, count
):
    write_batches(kafka, topic, repeat(record, count), {"compression.type": codec})
    run = drain(tmp_path, kafka, topic, record_bytes=len(record.value))
    assert run.private_bytes + EXECUTABLE_BYTES < POD_BYTES / 2


def test_what_a_stalled_query_has_no_room_for_is_fetched_again(kafka, topic, proxy, rtq_run):
    producer = kafka.producer(
        {"transactional.id": unique("transaction"), "compression.type": "zstd", "linger.ms": 200}
    )
    producer.init_transactions(TIMEOUT)
    committed = []
    for first in range(0, 36_000, 6000):
        numbers = range(first, first + 6000)
        producer.begin_transaction()
        for number in numbers:
            producer.produce(topic, f"{number:<8000}", partition=number % 2)
        producer.flush(TIMEOUT)
        if first in (6000, 24_000):
            producer.abort_transaction(TIMEOUT)
        else:
            producer.commit_transaction(TIMEOUT)
            committed += numbers

    output = kafka.topic(1)
    spec = sampling(proxy, topic) | {
        "sql": "SELECT int(left(string(value), 5)) AS number, space(1000) AS padding FROM s",
        "sink": {"kafka": {"topic": output}, "format": "json"},
    }
    with proxy.write_lock:
        process, sizes = rtq_run(spec), []

        def measured(outcome):
            sizes.append(private_bytes(process))
            return outcome

        # A source asks for two offsets every three seconds, on the connection that it fetches by.
        wait_for(
            "a source that has stopped fetching, and still answers",
            lambda: measured(proxy.fetches and proxy.offset_requests_since_fetch >= 4),
            explain=lambda: process.stderr,
        )
    reader = kafka.reader(output)
    reader.read_until("all rows", lambda: measured(len(reader.messages) >= len(committed)))
    assert max(sizes) + EXECUTABLE_BYTES < POD_BYTES / 2
    assert process.stop() == 0
    assert sorted(row["number"] for row in reader.read_to_end().rows) == committed
    assert min(fetch.max_bytes for fetch in proxy.fetches) <= MIB / 2


def test_a_fetch_fits_the_largest_answer_that_the_user_allows(kafka, topic, tmp_path):
    write_backlog(kafka, topic, 2, compressed=False)
    run = drain(tmp_path, kafka, topic, {"receive.message.max.bytes": "200000"})
    assert {fetch.max_bytes for fetch in run.fetches} == {200_000 - 512}


def test_a_source_that_has_caught_up_goes_back_to_its_first_limits(kafka, topic, proxy, rtq_run):
    write_backlog(kafka, topic, 8, compressed=False)
    proxy.least_wait_ms = 500
    process = rtq_run(sampling(proxy, topic))
    wait_for(
        "the backlog", lambda: process.stdout.count("\n") == 40, explain=lambda: process.stderr
    )
    proxy.least_wait_ms = 0
    assert "as from tiered storage" in process.stderr

    def limits():
        return [(fetch.wait_ms, fetch.max_bytes) for fetch in proxy.fetches]

    assert (2000, MIB) in limits()
    wait_for("short fetches", lambda: limits()[-1] == limits()[0], explain=limits)
    assert limits()[0][0] == 100
