"""Records that can't be decoded, evaluated or written."""

import json

from testbed.kafka import Record

CANARY = "c4n4ry"
TRUNCATED = b'{"a":1x' + CANARY.encode()
NOT_UTF8 = b'{"a":"\xff\xfe"}'
MIXED = [{"a": 1}, Record(TRUNCATED, "k", headers=[("trace", "t")]), NOT_UTF8, {"a": 2}]


def headers(message):
    return {key: value.decode() for key, value in message.headers()}


def test_a_bad_record_stops_the_query_until_it_is_skipped(kafka, new_job):
    job = new_job()
    kafka.produce(job.input, MIXED)
    job.source["skip"] = []

    for offset in (1, 2):
        fault = job.launch().workers.await_failure()
        assert fault["record"] == {"topic": job.input, "partition": 0, "offset": offset}
        assert CANARY not in json.dumps(fault) + job.workers[0].stderr
        job.source["skip"].append(fault["record"])

    job.start().await_caught_up()
    # Each of the three attempts may have written the first row, and no attempt ran twice.
    *first, last = job.output.read_to_end().rows
    assert first in [[{"a": 1}] * count for count in (1, 2, 3)]
    assert last == {"a": 2}


def test_dead_letters_have_the_raw_record_its_origin_and_the_cause(kafka, new_job, dead_letters):
    job = new_job()
    dead = dead_letters(job)
    kafka.produce(job.input, MIXED)

    assert job.start().await_caught_up()["numDeadLetters"] == 2
    assert job.output.read_to_end().rows == [{"a": 1}, {"a": 2}]
    letters = dead.read_to_end().messages
    assert [(it.key(), it.value()) for it in letters] == [(b"k", TRUNCATED), (None, NOT_UTF8)]
    assert [headers(it)["rtq.offset"] for it in letters] == ["1", "2"]
    first = headers(letters[0])
    assert (first["trace"], first["rtq.topic"], first["rtq.partition"]) == ("t", job.input, "0")
    assert first["rtq.error.code"].startswith("MALFORMED_RECORD")
    assert CANARY not in first["rtq.error.message"]


def test_an_empty_value_is_a_bad_record_where_a_null_one_is_not(kafka, new_job, dead_letters):
    job = new_job()
    dead = dead_letters(job)
    kafka.produce(job.input, [None, b""])

    job.start().await_caught_up()
    assert job.output.read_to_end().rows == [{}]
    assert [it.value() for it in dead.read_to_end().messages] == [b""]


def test_a_row_that_fails_to_evaluate_goes_alone(kafka, new_job, dead_letters):
    job = new_job()
    dead = dead_letters(job)
    job.spec["sql"] = "SELECT count(*) AS n, sum(12 div a) AS total FROM s"
    kafka.produce(job.input, [{"a": a} for a in (1, 2, 0, 3, 4)])

    job.start().await_caught_up()
    assert job.output.read_to_end().rows[-1] == {"n": 4, "total": 25}
    [letter] = dead.read_to_end().messages
    assert letter.value() == b'{"a": 0}'
    assert (headers(letter)["rtq.error.code"], headers(letter)["rtq.offset"]) == (
        "DIVIDE_BY_ZERO",
        "2",
    )


def test_a_row_that_fails_after_a_shuffle_is_written_as_json(kafka, new_job, dead_letters):
    job = new_job()
    dead = dead_letters(job)
    job.spec["steps"] = [{"name": "spread", "repartition": {"partitions": 2}}]
    job.spec["sql"] = "SELECT 12 div a AS b FROM spread"
    kafka.produce(job.input, [{"a": 0}, {"a": 4}])

    job.start().await_caught_up()
    assert job.output.read_to_end().rows == [{"b": 3}]
    assert dead.read_to_end().rows == [{"a": 0}]
    assert "rtq.offset" not in headers(dead.messages[0])


def test_an_output_that_is_too_large_is_an_error_or_a_dead_letter(kafka, new_job, dead_letters):
    job = new_job()
    job.spec["sql"] = "SELECT a, repeat('x', a) AS text FROM s"
    kafka.produce(job.input, [{"a": 1}, {"a": 2_000_000}, {"a": 3}])
    fault = job.launch().workers.await_failure()
    assert fault["code"] == "KAFKA_RECORD_TOO_LARGE"

    dead = dead_letters(job)
    job.sink["kafka"]["topic"] = kafka.topic()
    job.start().await_caught_up()
    assert [row["a"] for row in kafka.reader(job.sink["kafka"]["topic"]).read_to_end().rows] == [
        1,
        3,
    ]
    [letter] = dead.read_to_end().messages
    assert letter.value().startswith(b'{"a":2000000,')
    assert int(headers(letter)["rtq.truncated.from"]) > 2_000_000


def test_too_many_dead_letters_stop_the_query(kafka, new_job, dead_letters):
    job = new_job()
    dead = dead_letters(job, maxPerMinute=5)
    kafka.produce(job.input, [b"bad"] * 5)
    assert job.start().await_caught_up()["numDeadLetters"] == 5

    kafka.produce(job.input, [b"bad"] * 100)
    assert "maxPerMinute" in job.workers.await_failure()["message"]
    assert len(dead.read_to_end().messages) == 5
