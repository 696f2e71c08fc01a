"""How preflight's report reaches the operator."""

import http.client
import json
from contextlib import closing, suppress

import pytest

from testbed.control_plane.plane import SPEC
from testbed.control_plane.worker import PREFLIGHT_BEHIND_PROXY, SOURCE
from testbed.manifests import json_sink, json_source
from testbed.process import Process
from testbed.query import condition_of
from testbed.servers import LOOPBACK, free_ports
from testbed.waiting import TIMEOUT, wait_for
from testbed.workers import pod_config


@pytest.fixture
def preflight(kafka, tmp_path, cleanup):
    """`preflight(*flags)` starts a real one as the pod `a-uid`, and returns it and its port."""

    def start(*flags):
        spec = SPEC | kafka.connection
        spec["sources"] = [json_source(SOURCE, kafka.topic(3), "id BIGINT, amount INT")]
        spec["sink"] = json_sink(kafka.topic())
        spec["checkpointLocation"] = (tmp_path / "checkpoints").as_uri()
        config, [port] = tmp_path / "config.json", free_ports(1)
        config.write_text(json.dumps(pod_config(spec, tmp_path)))
        flags = ("--config", config, "--id=a-uid", f"--http={LOOPBACK}:{port}", *flags)
        return cleanup.enter_context(Process(tmp_path / "preflight", "preflight", *flags)), port

    return start


def get(port, path):
    """The status and the body, or None while nothing listens."""
    connection = http.client.HTTPConnection(LOOPBACK, port, timeout=TIMEOUT)
    with closing(connection), suppress(ConnectionRefusedError):
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read()
    return None


def test_preflight_serves_its_report_under_its_own_uid_and_then_exits(preflight):
    process, port = preflight()

    assert wait_for("an answer", lambda: get(port, "/report/another-uid")) == (404, b"")
    report = json.loads(wait_for("the report", lambda: get(port, "/report/a-uid")[1]))

    assert report == {"version": 1, "facts": {"partitions": {SOURCE: 3}}, "errors": []}
    assert process.wait() == 0


def test_preflight_that_is_never_asked_exits(preflight):
    process, _ = preflight("--serve-for=1")

    assert process.wait() == 0
    assert "did not fetch the report" in process.stderr


def test_an_unreachable_preflight_pod_is_named_and_a_new_operator_gets_its_report(operator, apply):
    first = operator()
    query = apply(pod={"annotations": {PREFLIGHT_BEHIND_PROXY: ""}})
    status = query.await_reason("WorkerUnreachable")
    assert "preflight pod" in condition_of(status, "Ready")["message"]
    first.stop()
    [pod] = query.pods()
    query.kubectl("annotate", "pod", pod["metadata"]["name"], f"{PREFLIGHT_BEHIND_PROXY}-")

    operator()

    query.await_phase("Running")


def test_a_new_operator_runs_preflight_again_for_a_report_that_went_with_the_old_one(
    operator, apply
):
    first = operator()
    # Only the partition count shows that this is too few.
    query = apply(compute={"maxWorkers": 1, "slotsPerWorker": 4}, shufflePartitions=2)
    errors = query.await_phase("Invalid")["validationErrors"]
    [old] = query.pods()
    first.stop()

    second = operator()
    query.wait_for(
        "the old pod to go", lambda: old["metadata"]["name"] not in json.dumps(query.pods())
    )

    [new] = query.pods()
    assert new["metadata"]["labels"]["rtq.dev/attempt"] == "1"
    assert query.status()["validationErrors"] == errors
    assert {it["resource"] for it in second.writes()} == {"pods", "configmaps"}
