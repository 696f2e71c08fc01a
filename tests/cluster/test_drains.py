"""Workers that leave a node by themselves, behind a disruption budget."""

import json

import pytest

from testbed.query import condition_of

# With so long an interval, only the last checkpoint before each move prevents a replay.
RARELY = {"trigger": {"realTime": "5 minutes"}}
KARPENTER = "karpenter.sh/disrupted:NoSchedule"


def nodes_of(query):
    return [pod["spec"].get("nodeName") for pod in query.workers()]


def await_departure(query, node):
    query.wait_for(f"the workers to leave {node}", lambda: node not in nodes_of(query))
    query.await_reason("Running")


def evict(query, pod):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": pod["metadata"]}
    path = f"/api/v1/namespaces/{query.namespace}/pods/{pod['metadata']['name']}/eviction"
    query.cluster.kubectl("create", f"--raw={path}", "--filename=-", stdin=json.dumps(eviction))


def test_a_drain_and_a_karpenter_taint_move_the_workers_with_no_duplicate(
    cluster, namespace, sequence
):
    first, *others = cluster.nodes()
    with cluster.cordoned(*others):
        query = namespace.apply(sequence.spec | RARELY)
        query.await_phase("Running")
        held = "--for=jsonpath={.status.currentHealthy}=2"
        query.wait_for("a budget", lambda: query.kubectl("get", "pdb", "--output=name"))
        query.kubectl("wait", held, "pdb", "--all", "--timeout=120s")
        with pytest.raises(RuntimeError, match="disruption budget"):
            evict(query, query.workers()[0])

        # With no node to go to, they stay and work.
        workers = query.worker_uids()
        with cluster.cordoned(first):
            stuck = query.await_status(
                "the move to be held up",
                lambda it: f"stays on node {first}" in condition_of(it, "Degraded")["message"],
            )
            assert stuck["phase"] == "Running"
            assert sequence.duplicates() == 0
        query.wait_for("the surge pods to go", lambda: query.worker_uids() == workers)

    with sequence.flowing():
        with cluster.cordoned(first):
            cluster.kubectl("drain", first, "--timeout=120s")
            assert first not in [pod["spec"]["nodeName"] for pod in query.pods()]
        query.await_reason("Running")
        sequence.await_output()

        tainted = nodes_of(query)[0]
        cluster.kubectl("taint", "node", tainted, KARPENTER)
        try:
            await_departure(query, tainted)
        finally:
            cluster.kubectl("taint", "node", tainted, f"{KARPENTER}-")

    assert sequence.duplicates() == 0
    assert any(tainted in note for note in query.notes("WorkerMoved"))
    assert query.notes("WorkerRestarted") == []


def test_a_quota_with_no_room_for_spares_holds_up_neither_an_edit_nor_a_drain(
    cluster, namespace, sequence
):
    # The third is for the edit's preflight.
    namespace.limit_pods(3)
    query = namespace.apply(sequence.spec | RARELY)
    query.await_phase("Running")

    with sequence.flowing():
        query.edit({"sql": "SELECT id, 'edited' AS mark FROM once"})
        query.await_phase("Running")
        namespace.limit_pods(2)
        node = nodes_of(query)[0]
        with cluster.cordoned(node):
            await_departure(query, node)

    assert sequence.duplicates() == 0
    assert sequence.await_output()[-1]["mark"] == "edited"
