"""Lost workers, with the operator up and with it down."""

import json
import signal

import pytest

from testbed.cluster import RELEASE
from testbed.manifests import json_sink, json_source
from testbed.sequence import Sequence


def start_apart(namespace, sequence):
    """Running on two nodes, with some numbers behind it."""
    workers = {"matchLabels": {"app.kubernetes.io/component": "worker", "rtq.dev/query": "query"}}
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": workers}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    query = namespace.apply(sequence.spec | {"pod": {"affinity": apart}})
    query.await_phase("Running")
    assert sequence.duplicates() == 0
    return query


@pytest.fixture
def query(namespace, sequence):
    return start_apart(namespace, sequence)


def await_replacement(query, pod):
    def replaced():
        uids = query.worker_uids()
        return len(uids) == 2 and pod["metadata"]["uid"] not in uids

    query.wait_for("a replacement", replaced)
    query.await_phase("Running")


def test_a_deleted_worker_is_replaced_and_nothing_is_replayed(query, sequence):
    with sequence.flowing():
        for index in (0, 1):
            pod = query.workers()[index]
            query.delete_pod(pod)
            await_replacement(query, pod)
            sequence.await_output()

    assert sequence.duplicates() == 0
    assert query.notes("Recovering")
    assert len(query.notes("WorkerDeleted")) == 2


def test_a_frozen_worker_is_replaced(cluster, query, sequence):
    query.await_committed(40)
    frozen = query.workers()[0]

    assert cluster.signal_pod(frozen, signal.SIGSTOP)
    await_replacement(query, frozen)

    assert sequence.duplicates() == 0
    [loss] = query.notes("WorkerLost")
    assert f"{frozen['metadata']['name']}, which has not answered" in loss


def test_workers_on_a_dead_node_are_replaced_while_their_pods_linger(
    cluster, kafka, namespace, sequence
):
    leaders, others = cluster.leader()["spec"]["nodeName"], Sequence(kafka)
    node, other = (it for it in cluster.nodes() if it != leaders)
    # No peer will be left to miss these, so only their node's Lease can tell.
    with cluster.cordoned(leaders, other):
        together = namespace.apply(others.spec, "together")
        together.await_phase("Running")
    with cluster.cordoned(leaders):
        query = start_apart(namespace, sequence)
    assert others.duplicates() == 0
    for each in (query, together):
        each.await_committed(40)
    [lost] = [pod for pod in query.workers() if pod["spec"]["nodeName"] == node]
    lost_together = together.workers()

    cluster.kill_node(node)
    try:
        await_replacement(query, lost)
        for pod in lost_together:
            await_replacement(together, pod)
        assert (sequence.duplicates(), others.duplicates()) == (0, 0)
        assert lost["metadata"]["uid"] in [pod["metadata"]["uid"] for pod in query.pods()]
        assert [f"lost its node, {node}" in it for it in together.notes("WorkerLost")] == [True] * 2
    finally:
        cluster.start_node(node)


def test_each_crash_is_restarted_at_once_as_the_worker_then_moves_to_a_new_pod(
    cluster, query, sequence
):
    for crashes in (1, 2, 3):
        # Each count of duplicates sends 40 records, which a crash before their commit would repeat.
        query.await_committed(40 * crashes)
        pod = query.workers()[1]
        assert cluster.signal_pod(pod, signal.SIGKILL)
        await_replacement(query, pod)

        query.wait_for("an event", lambda count=crashes: len(query.notes("WorkerMoved")) == count)
        restart = query.notes("ContainerRestarted")[crashes - 1]
        assert f"{pod['metadata']['name']}, which exited with status 137" in restart
        assert sequence.duplicates() == 0

    # So no crash met the kubelet's back-off.
    assert query.notes("WorkerLost") == []
    assert "[WORKER_LOST]" in query.notes("WorkerRestarted")[0]


def test_a_second_crash_of_a_worker_with_no_room_to_move_brings_a_new_pod(
    cluster, namespace, query, sequence
):
    query.await_committed(40)
    pod = query.workers()[1]
    namespace.limit_pods(2)
    query.kubectl("wait", "--for=jsonpath={.status.used.pods}=2", "resourcequota/few-pods")

    assert cluster.signal_pod(pod, signal.SIGKILL)
    [restart] = query.wait_for("an event", lambda: query.notes("ContainerRestarted"))
    query.await_phase("Running")
    assert cluster.signal_pod(pod, signal.SIGKILL)
    await_replacement(query, pod)

    assert sequence.duplicates() == 0
    [loss] = query.notes("WorkerLost")
    for note in (restart, loss):
        assert f"{pod['metadata']['name']}, which exited with status 137" in note
    # This saves the new attempt the wait for the crashed worker's lease.
    roster = json.loads(query.workers()[0]["metadata"]["annotations"]["rtq.dev/roster"])
    assert roster["ended"] == [pod["metadata"]["uid"]]


def test_a_killed_worker_rejoins_with_the_chart_uninstalled(cluster, query, sequence):
    query.await_committed(40)
    workers = query.worker_uids()
    killed = query.workers()[1]

    cluster.helm("uninstall", "--wait", "--cascade=foreground", RELEASE)
    try:
        assert cluster.signal_pod(killed, signal.SIGKILL)
        assert sequence.duplicates() == 0
        assert query.worker_uids() == workers
    finally:
        cluster.deploy()

    await_replacement(query, killed)
    query.await_checkpoint()
    assert query.worker_uids()[0] == workers[0]
    assert query.notes("WorkerLost") == []
    assert len(query.notes("ContainerRestarted")) == 1


def test_a_failed_query_is_tried_again_only_when_its_restart_annotation_changes(namespace, kafka):
    source = kafka.topic()
    kafka.produce(source, [{"n": 0}])
    sources = [json_source("numbers", source, "n INT")]
    sink = json_sink(kafka.topic())
    query = namespace.apply({"sources": sources, "sql": "SELECT 1 / n FROM numbers", "sink": sink})
    first = query.await_reason("Failed")["lastError"]
    assert first["code"] == "DIVIDE_BY_ZERO"

    query.kubectl("annotate", "rtq", query.name, "rtq.dev/restart=once")

    query.await_status("a second failure", lambda it: it["lastError"]["time"] != first["time"])
    query.await_phase("Failed")
    assert [event["reason"] for event in query.events()].count("Stopping") == 1
    [worker] = query.workers()
    assert worker["status"]["containerStatuses"][0]["restartCount"] == 0
    query.kubectl("wait", "--for=condition=Ready=false", "pod", worker["metadata"]["name"])
