"""Queries that run and free their pods: on a schedule, and between two spells in real time."""

import signal
from collections import Counter
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from testbed.health import judge
from testbed.kafka import SLOW_FETCHES, Kafka
from testbed.manifests import example, json_sink, json_source
from testbed.payments import batch_answer, payments
from testbed.programs import rtq_binary, run, setting
from testbed.query import Namespace, condition_of
from testbed.s3 import S3

BATCH_SQL = """
    SELECT merchant, substr(ts, 1, 13) || ':00:00.000Z' AS hour, count(*) AS n,
           round(sum(amount), 2) AS total
    FROM payments GROUP BY merchant, hour
"""
FIRST, SECOND = payments(range(300), seconds_apart=30), payments(range(300, 340), seconds_apart=30)


@pytest.fixture(scope="module")
def scheduled(cluster):
    """manifests/hourly-revenue.yaml, due every minute, after a first run that lost a pod."""
    kafka = Kafka(setting("RTQ_TEST_KAFKA"))
    with kafka, Namespace(cluster, kafka, S3(setting("RTQ_TEST_S3"))) as namespace:
        source, sink = kafka.topic(3), kafka.topic()
        kafka.produce(source, FIRST, {"batch.num.messages": 10})
        spec = example("hourly-revenue", source, sink)
        spec["sources"][0]["kafka"]["properties"] = SLOW_FETCHES
        spec["trigger"]["availableNow"]["schedule"] = "* * * * *"
        query = namespace.apply(spec)
        query.await_phase("Running")
        midway = query.await_report("a checkpoint", lambda it: it["progress"].get("backlog"))
        pods = query.workers()
        cluster.signal_pod(pods[0], signal.SIGKILL)
        query.delete_pod(pods[0], force=True)
        completed = query.await_phase("Completed")
        # The next run may be due at once.
        due = datetime.fromisoformat(completed["nextRunTime"])
        left = [
            pod
            for pod in query.pods()
            if datetime.fromisoformat(pod["metadata"]["creationTimestamp"]) < due
        ]
        rows = list(kafka.reader(sink).read_to_end().latest("merchant", "hour").values())
        kafka.produce(source, SECOND)
        seen = {"midway": midway, "pods": pods, "completed": completed, "left": left, "rows": rows}
        yield SimpleNamespace(query=query, output=kafka.reader(sink), **seen)


def test_a_stateful_query_goes_from_real_time_to_a_run_and_back_with_exact_counts(
    cluster, namespace, kafka
):
    source, output, sent = kafka.topic(2), kafka.reader(kafka.topic()), Counter()

    def send(keys):
        kafka.produce(source, [{"k": k} for k in keys])
        sent.update(keys)

    def await_counts():
        output.await_latest(["k"], [{"k": k, "n": n} for k, n in sent.items()])

    def versions():
        found = cluster.get("rtq,controllerrevisions,pods", "--namespace", namespace.name)["items"]
        return {it["metadata"]["name"]: it["metadata"]["resourceVersion"] for it in found}

    query = namespace.apply(
        {
            "sources": [json_source("s", source, "k STRING")],
            "sql": "SELECT k, count(*) AS n FROM s GROUP BY k",
            "sink": json_sink(output.topic),
        }
    )
    send("aabbc")
    await_counts()

    query.edit({"trigger": {"availableNow": {}}})
    query.kubectl("wait", "--for=condition=Complete", "--timeout=2m", "rtq/query")
    first = query.await_phase("Completed")
    assert "nextRunTime" not in first
    assert (query.pods(), query.kubectl("get", "pdb", "--output=name")) == ([], "")
    [(kstatus, argocd)] = judge([query.get()])
    assert (kstatus["status"], argocd["status"]) == ("Current", "Healthy")

    # A new operator, with no status to go by, knows that there is nothing to do.
    send("abcd")
    before = versions()
    cluster.scale_operator(0)
    wipe = '--patch=[{"op": "remove", "path": "/status"}]'
    query.kubectl("patch", "rtq", "query", "--subresource=status", "--type=json", wipe)
    cluster.scale_operator()
    again = query.await_phase("Completed")
    assert (again["lastRun"], again["checkpoint"]) == (first["lastRun"], first["checkpoint"])
    assert versions() | {"query": ""} == before | {"query": ""}

    run(rtq_binary(), "restart", "query", "--namespace", namespace.name)
    query.await_status("a run", lambda it: it["phase"] == "Completed" and it != again)
    await_counts()

    send("ade")
    query.edit({"trigger": {"realTime": "1 second"}})
    status = query.await_phase("Running")
    assert (status["plan"]["realTimeMode"], status.get("lastRun")) == (True, None)
    send("ae")
    await_counts()


@pytest.mark.concurrent
@pytest.mark.xdist_group("scheduled")
def test_a_run_that_loses_a_pod_gives_the_batch_answer_and_leaves_none(scheduled):
    backlog = scheduled.midway["progress"]["backlog"]
    assert 0 < backlog["read"] < backlog["total"] == len(FIRST)
    expected = batch_answer(BATCH_SQL, payments=FIRST)
    assert sorted(scheduled.rows, key=lambda row: (row["merchant"], row["hour"])) == expected
    assert scheduled.left == []
    assert condition_of(scheduled.completed, "Complete")["status"] == "True"
    # Both attempts count, and a record that both read may count twice.
    assert scheduled.completed["runHistory"][-1]["numInputRows"] >= len(FIRST)


@pytest.mark.concurrent
@pytest.mark.xdist_group("scheduled")
def test_its_tasks_share_the_slots_of_unshielded_pods(scheduled):
    plan = scheduled.completed["plan"]
    assert [stage["tasks"] for stage in plan["stages"]] == [3, 3]
    assert (plan["requiredSlots"], plan["workers"], plan["realTimeMode"]) == (4, 2, False)
    for pod in scheduled.pods:
        assert pod["metadata"]["labels"]["rtq.dev/real-time-mode"] == "false"
        assert "karpenter.sh/do-not-disrupt" not in pod["metadata"]["annotations"]


@pytest.mark.concurrent
@pytest.mark.xdist_group("scheduled")
def test_the_schedule_runs_it_again_over_what_has_arrived(scheduled):
    query, first = scheduled.query, scheduled.completed
    began, due = map(datetime.fromisoformat, (first["lastRun"]["startTime"], first["nextRunTime"]))
    assert due == began.replace(second=0, microsecond=0) + timedelta(minutes=1)

    expected = batch_answer(BATCH_SQL, payments=FIRST + SECOND)
    scheduled.output.await_latest(["merchant", "hour"], expected)
    status = query.await_phase("Completed")
    assert datetime.fromisoformat(status["lastRun"]["startTime"]) >= due
    shown = run(rtq_binary(), "status", "query", "--namespace", query.namespace)
    assert "Next run" in shown
    history = status["runHistory"]
    assert {it["outcome"] for it in history} == {"Completed"}
    assert history[0]["endTime"] == status["lastSuccessfulTime"]
    assert first["lastRun"]["startTime"] in [it["startTime"] for it in history[1:]]
    assert "Completed  read " in shown
