"""What keeps a query from starting, and how its owner finds out."""

import pytest

from testbed.cluster import OPERATOR_NAMESPACE
from testbed.manifests import json_sink
from testbed.query import condition_of

pytestmark = pytest.mark.concurrent

# Nothing listens here inside a pod.
NOWHERE = "127.0.0.1:1"


def test_the_operator_can_read_no_secret_or_config_map(cluster):
    operator = f"--as=system:serviceaccount:{OPERATOR_NAMESPACE}:rtq-operator"
    cluster.kubectl("get", "pods", operator)

    for target in (["secrets"], ["secret", "one"], ["configmaps"], ["configmap", "one"]):
        with pytest.raises(RuntimeError, match="Forbidden"):
            cluster.kubectl("get", *target, operator)
    # A patch or a deletion answers with the object, and each subresource could lead to one.
    questions = [(verb, "secrets") for verb in ("watch", "patch", "update", "delete")] + [
        ("create", "pods", "--subresource=exec"),
        ("create", "serviceaccounts", "--subresource=token"),
        ("get", "nodes", "--subresource=proxy"),
    ]
    can_i = ("auth", "can-i", "--quiet", operator, "--namespace", OPERATOR_NAMESPACE)
    cluster.kubectl(*can_i, "create", "secrets")
    for question in questions:
        with pytest.raises(RuntimeError, match="exited 1"):
            cluster.kubectl(*can_i, *question)


def test_preflight_names_each_system_that_fails_it(namespace, sequence, s3):
    table = {"name": "t", "schema": "id BIGINT", "format": "json"}
    query = namespace.apply(
        sequence.spec
        | {
            "sink": json_sink("out", kafka={"topic": "out", "bootstrapServers": NOWHERE}),
            "checkpoint": {
                "options": s3.checkpoints()["checkpoint"]["options"]
                | {"aws_endpoint": f"http://{NOWHERE}"}
            },
            "tables": [table | {"configMapKeyRef": {"name": "missing", "key": "t.json"}}],
            "sql": "SELECT id FROM once JOIN t USING (id)",
        }
    )

    errors = query.await_phase("Invalid")["validationErrors"]

    assert sorted(error["field"] for error in errors) == [
        "spec.checkpointLocation",
        "spec.sink.kafka.topic",
        "spec.tables[0]",
    ]
    assert query.workers() == []


def test_a_bad_image_a_missing_secret_and_no_room_give_distinct_reasons(namespace, sequence):
    obstacles = {
        "ImageUnavailable": ({"pod": {"image": "localhost/rtq:missing"}}, "rtq:missing"),
        "PodConfigInvalid": ({"pod": {"envFrom": [{"secretRef": {"name": "absent"}}]}}, "absent"),
        "Unschedulable": ({"compute": {"cpuPerSlot": 40, "slotsPerWorker": 1}}, "Insufficient cpu"),
    }
    queries = {
        reason: namespace.apply(sequence.spec | fields, reason.lower())
        for reason, (fields, _) in obstacles.items()
    }

    for reason, (_, cause) in obstacles.items():
        status = queries[reason].await_reason(reason)
        assert status["phase"] == "Pending"
        assert cause in condition_of(status, "Ready")["message"]


def test_a_quota_that_fits_all_workers_but_one_is_named_until_it_is_raised(namespace, sequence):
    namespace.limit_pods(1)
    query = namespace.apply(sequence.spec)

    def stalled_with_one_worker(status):
        stalled = condition_of(status, "Stalled")
        return status.get("workers") == "1/2" and "few-pods" in stalled["message"]

    query.await_status("the quota to be named", stalled_with_one_worker)
    namespace.limit_pods(2)
    query.await_phase("Running")
