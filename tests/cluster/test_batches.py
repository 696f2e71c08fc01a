"""Batches and runs: append mode, what a run tells of itself, and one that fails."""

import subprocess

import pytest

from testbed.manifests import json_sink, json_source
from testbed.programs import rtq_binary
from testbed.query import condition_of

pytestmark = pytest.mark.concurrent

WINDOWS = "SELECT window.start AS minute, count(*) AS n FROM {} GROUP BY window(ts, '1 minute')"


def timed(name, topic):
    return json_source(name, topic, "ts TIMESTAMP", watermark={"column": "ts", "delay": "1 second"})


def at(*times):
    return [{"ts": f"2026-01-01T12:{time}Z"} for time in times]


def test_processing_time_appends_each_window_once_and_says_that_a_new_start_has_no_effect(
    namespace, kafka
):
    source, output = kafka.topic(), kafka.reader(kafka.topic())
    kafka.produce(source, at("00:10", "00:20", "01:10"))
    spec = {
        "sources": [timed("s", source)],
        "sql": WINDOWS.format("s"),
        "trigger": {"processingTime": "1 second"},
        "outputMode": "append",
        "sink": json_sink(output.topic),
    }
    query = namespace.apply(spec)
    query.await_phase("Running")
    output.read(1)

    spec["sources"][0]["kafka"]["startingOffsets"] = "latest"
    query.edit({"sources": spec["sources"]})
    kafka.produce(source, at("01:20", "01:30"))
    assert "`reset: " in condition_of(query.await_phase("Running"), "Ready")["message"]
    assert "EditHasNoEffect" in query.kubectl("get", "rtq")
    kafka.produce(source, at("02:10"))
    assert output.read(2).read_to_end().rows == [
        {"minute": "2026-01-01T12:00:00.000Z", "n": 2},
        {"minute": "2026-01-01T12:01:00.000Z", "n": 3},
    ]

    query.edit({"sql": "SELEC 1"})
    query.await_reason("EditRefused")
    row = query.kubectl("get", "rtq", "--no-headers").split()
    assert (row[1], row[-1]) == ("Running", "EditRefused")


def test_a_run_tells_of_dropped_rows_and_a_held_watermark_and_a_failed_one_leaves_only_its_log(
    namespace, kafka
):
    busy, silent = kafka.topic(), kafka.topic()
    kafka.produce(busy, [*at("00:10", "05:00"), {"ts": None}])
    query = namespace.apply(
        {
            "sources": [timed("busy", busy), timed("silent", silent)],
            "sql": WINDOWS.format("(SELECT ts FROM busy UNION ALL SELECT ts FROM silent)"),
            "trigger": {"availableNow": {"schedule": "@yearly", "deadline": "1 hour"}},
            "sink": json_sink(kafka.topic()),
        }
    )
    status = query.await_phase("Completed")
    assert "null event time" in condition_of(status, "DroppingRows")["message"]
    assert "`silent`" in condition_of(status, "WatermarkHeld")["message"]
    [record] = status["runHistory"]
    assert [record[f"num{it}Rows"] for it in ("Input", "Output", "Dropped")] == [3, 2, 1]
    assert any("INFO completed" in line for line in status["lastRunLog"])

    kafka.produce(busy, ["not JSON"])
    query.kubectl("annotate", "rtq", query.name, "rtq.dev/restart=again")
    query.await_phase("Failed")
    query.wait_for("its pods to go", lambda: not query.pods())
    status = query.await_status("its log", lambda it: "ERROR" in "".join(it.get("lastRunLog", [])))
    assert (status["phase"], status.get("nextRunTime")) == ("Failed", None)
    assert status["lastSuccessfulTime"] == record["endTime"]
    command = [rtq_binary(), "status", query.name, "--namespace", query.namespace]
    shown = subprocess.run(command, capture_output=True, text=True).stdout
    assert f"Failed [{status['lastError']['code']}]" in shown
    assert "Completed  read 3  wrote 2  dropped 1" in shown
    assert "\nLog " in shown
