"""The three sizing cases, placement, and the mistakes that keep a query from starting."""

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
        ("stateless-8-slots", [8], 8, 1, "id", LARGE),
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


TOO_FEW_WORKERS = {"compute": {"maxWorkers": 3}}
APPEND = {"outputMode": "append"}
UNKNOWN_COLUMN = {"sql": "SELECT crad, count(*) AS n FROM payments GROUP BY crad"}


def refusal(query):
    errors = query.await_phase("Invalid")["validationErrors"]
    assert query.workers() == []
    return {error["code"].removesuffix(".WITH_SUGGESTION"): error["message"] for error in errors}


@pytest.mark.parametrize(
    ("mistake", "code", "mentioned"),
    [
        (TOO_FEW_WORKERS, "CONCURRENT_SCHEDULER_INSUFFICIENT_SLOT", "28"),
        (APPEND, "STREAMING_REAL_TIME_MODE.OUTPUT_MODE_NOT_SUPPORTED", "update"),
        (UNKNOWN_COLUMN, "UNRESOLVED_COLUMN", "card"),
    ],
    ids=["too few workers", "append", "unknown column"],
)
def test_a_mistake_gives_its_code_in_status_and_no_pods(namespace, mistake, code, mentioned):
    query = namespace.apply(example("aggregate-28-slots", "payments", "totals") | mistake)

    errors = refusal(query)

    assert list(errors) == [code]
    assert mentioned in errors[code]
    assert query.pods() == []


def test_a_missing_topic_is_named_in_status_and_the_query_starts_once_it_exists(namespace, kafka):
    missing, sink = f"{namespace.name}-payments", kafka.topic()
    spec = example("aggregate-28-slots", missing, sink) | {"shufflePartitions": 1}
    del spec["sources"][0]["kafka"]["maxPartitions"]
    query = namespace.apply(spec)

    [message] = refusal(query).values()
    assert missing in message
    assert missing not in kafka.admin.list_topics().topics

    kafka.topic(3, name=missing)
    plan = query.await_phase("Running")["plan"]
    assert [stage["tasks"] for stage in plan["stages"]] == [3, 1]
