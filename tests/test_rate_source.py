"""The `rate` source, which gives Arrow batches and needs no other system."""

import json
from datetime import datetime, timedelta
from itertools import pairwise

import pytest

from testbed.waiting import wait_for


def query(rate=200, **fields):
    source = {"name": "ticks", "rate": {"rowsPerSecond": rate}, **fields.pop("source", {})}
    return {"sources": [source], "sink": {"console": {}}, **fields}


def rows(process):
    return [json.loads(line) for line in process.stdout.split("\n")[:-1]]


def read(process, count):
    wait_for("rows", lambda: len(rows(process)) >= count, explain=lambda: process.stderr)
    assert process.stop() == 0, process.stderr
    return rows(process)


def gaps(found):
    times = [datetime.fromisoformat(row["timestamp"]) for row in found]
    return [(b - a) / timedelta(milliseconds=1) for a, b in pairwise(times)]


@pytest.mark.parametrize("trigger", [{"realTime": "1s"}, {"processingTime": "100ms"}])
def test_values_and_times_go_on_across_a_restart_and_a_new_rate(rtq_run, tmp_path, trigger):
    store = ("--checkpoint", tmp_path / "checkpoints")
    first = read(rtq_run(query(200, trigger=trigger), *store), 20)
    second = read(rtq_run(query(100, trigger=trigger), *store), 20)

    assert [row["value"] for row in first + second] == list(range(len(first + second)))
    assert gaps(first + second) == [5] * len(first) + [10] * (len(second) - 1)


def test_a_run_reads_what_fell_due_before_it_began_and_ends(rtq_run, tmp_path):
    spec, found = query(1000, trigger={"availableNow": {}}), []
    for _ in range(2):
        process = rtq_run(spec, "--checkpoint", tmp_path / "checkpoints")
        assert process.wait() == 0, process.stderr
        assert rows(process)
        found += rows(process)
    assert [row["value"] for row in found] == list(range(len(found)))


def test_a_row_that_fails_is_named_and_can_be_skipped(rtq_run):
    sql = "SELECT value, 1 DIV (value - 3) AS x FROM ticks"
    failed = rtq_run(query(sql=sql))
    assert failed.wait() == 1
    assert "DIVIDE_BY_ZERO" in failed.stderr
    assert [row["value"] for row in rows(failed)] == [0, 1, 2]

    skip = {"skip": [{"topic": "ticks", "partition": 0, "offset": 3}]}
    found = read(rtq_run(query(sql=sql, source=skip)), 5)
    assert [row["value"] for row in found[:5]] == [0, 1, 2, 4, 5]


def test_a_file_of_json_rows_stands_in_for_it(rtq_run, tmp_path):
    row = {"timestamp": "2027-01-01T00:00:00.000Z", "value": 7}
    (tmp_path / "ticks").write_text(json.dumps(row) + "\n")
    process = rtq_run(query(), "--input", f"ticks={tmp_path / 'ticks'}")
    assert (process.wait(), rows(process)) == (0, [row])


def test_a_format_is_refused(rtq_run):
    process = rtq_run(query(source={"format": "json", "schema": "a INT"}))
    assert process.wait() == 1
    assert "spec.sources[0].format: A `rate` source gives columns" in process.stderr
