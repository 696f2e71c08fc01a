"""The three sizing cases, placement, and a topic that is missing at first."""

import pytest

from testbed.manifests import example
from testbed.payments import card_totals, payments

PAYMENTS = payments(range(2000))
LARGE = [
    {"id": row["id"], "card": row["card"].upper(), "amount": row["amount"]}
    for row in PAYMENTS
    if row["amount"] >= 100
]


@pytest.mark.parametrize(
    ("name", "tasks", "slots", "workers", "key", "expected"),
    [
        pytest.param("stateless-8-slots", [8], 8, 1, "id", LARGE, marks=pytest.mark.concurrent),
        ("aggregate-28-slots", [8, 20], 28, 4, "card", card_totals(PAYMENTS)),
        ("repartition-48-slots", [8, 20, 20], 48, 6, "card", card_totals(PAYMENTS)),
    ],
    ids=["8 slots", "28 slots", "48 slots"],
)
def test_a_query_gets_a_slot_for_every_task_and_gives_the_right_output(
    namespace, kafka, name, tasks, slots, workers, key, expected
):
    source, sink = kafka.topic(8), kafka.topic(2)
    query = namespace.apply(example(name, source, sink))

    plan = query.await_phase("Running")["plan"]
    assert [stage["tasks"] for stage in plan["stages"]] == tasks
    assert (plan["requiredSlots"], plan["workers"], plan["realTimeMode"]) == (slots, workers, True)
    assert plan["availableSlots"] >= slots
    pods = query.workers()
    assert [pod["metadata"]["labels"]["rtq.dev/real-time-mode"] for pod in pods] == [
        "true"
    ] * workers

    kafka.produce(source, PAYMENTS)
    kafka.reader(sink).await_latest([key], expected)


@pytest.fixture
def spot_node(cluster):
    cluster.kubectl("label", "node", "node-2", "karpenter.sh/capacity-type=spot")
    yield "node-2"
    cluster.kubectl("label", "node", "node-2", "karpenter.sh/capacity-type-")


def test_no_worker_lands_on_a_spot_node(spot_node, namespace, kafka):
    spec = example("aggregate-28-slots", kafka.topic(8), kafka.topic())
    # The scheduler would choose the spot node, were it allowed to.
    hostname = {"key": "kubernetes.io/hostname", "operator": "In", "values": [spot_node]}
    wish = {"weight": 100, "preference": {"matchExpressions": [hostname]}}
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [wish]}}
    query = namespace.apply(spec | {"pod": {"affinity": affinity}})

    query.await_phase("Running")

    nodes = [pod["spec"]["nodeName"] for pod in query.workers()]
    assert len(nodes) == 4
    assert spot_node not in nodes


@pytest.mark.concurrent
def test_a_missing_topic_is_named_in_status_and_the_query_starts_once_it_exists(namespace, kafka):
    missing, sink = f"{namespace.name}-payments", kafka.topic()
    spec = example("aggregate-28-slots", missing, sink) | {"shufflePartitions": 1}
    del spec["sources"][0]["kafka"]["maxPartitions"]
    query = namespace.apply(spec)

    [error] = query.await_phase("Invalid")["validationErrors"]
    assert query.workers() == []
    assert missing in error["message"]
    assert missing not in kafka.admin.list_topics().topics

    kafka.topic(3, name=missing)
    plan = query.await_phase("Running")["plan"]
    assert [stage["tasks"] for stage in plan["stages"]] == [3, 1]
