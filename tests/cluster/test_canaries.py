"""A password and a record's contents reach no log, event, status or metric."""

import json

import pytest

from testbed.cluster import OPERATOR_NAMESPACE, core_object
from testbed.kafka import Record
from testbed.manifests import json_sink, json_source, unique
from testbed.monitoring import fetch
from testbed.programs import rtq_binary, run
from testbed.s3 import CREDENTIALS

pytestmark = pytest.mark.concurrent

DEBUG = {"name": "RTQ_LOG", "value": "debug"}


def credentials(password_secret):
    secrets = dict.fromkeys(CREDENTIALS, "s3-credentials")
    secrets["AWS_SECRET_ACCESS_KEY"] = password_secret
    return [
        {"name": key, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}
        for key, secret in secrets.items()
    ]


def test_canaries_appear_nowhere_but_in_the_dead_letters(cluster, namespace, kafka):
    password, content = unique("canarypassword"), unique("canarycontent")
    source, dead = kafka.topic(), kafka.topic()
    bad = [
        {"n": content},
        f'{{"n": {content}',
        {"n": "1", "pad": f"{content} " * 100_000},
    ]
    kafka.produce(
        source,
        [Record(value, content, headers=[(content, content)]) for value in bad],
        {"compression.type": "gzip"},
    )
    spec = {
        "sources": [json_source("s", source, "n STRING, pad STRING")],
        "sql": "SELECT CAST(n AS INT) AS n, pad FROM s",
        "sink": json_sink(kafka.topic()),
        "pod": {"env": [*credentials("s3-credentials"), DEBUG]},
    }
    wrong = core_object("Secret", "wrong", stringData={"AWS_SECRET_ACCESS_KEY": password})
    cluster.apply(wrong, namespace=namespace.name)
    literal = kafka.connection["kafka"] | {"properties": {"sasl.password": password}}

    running = namespace.apply(spec | {"deadLetter": {"kafka": {"topic": dead}}}, "running")
    failed = namespace.apply(spec, "failed")
    denied = namespace.apply(spec | {"pod": {"env": [*credentials("wrong"), DEBUG]}}, "denied")
    refused = namespace.apply(spec | {"kafka": literal}, "refused")

    letters = kafka.reader(dead).read(len(bad)).messages
    assert content.encode() in letters[0].value()
    running.await_status("its progress", lambda it: it.get("lastProgress"))
    assert failed.await_phase("Failed")["lastError"]["code"] == "CAST_INVALID_INPUT"
    assert refused.await_phase("Invalid")["validationErrors"][0]["code"] == "LITERAL_CREDENTIAL"
    status = denied.await_status("a refusal", lambda it: it.get("validationErrors"))
    [error] = status["validationErrors"]
    assert "checkpoint" in error["field"]

    def preflight_log():
        # Each try has a new pod.
        log = cluster.logs(denied.pods(), -1)
        return error["code"] in log and log

    operators = cluster.get("pods", "-n", OPERATOR_NAMESPACE)["items"]
    workers = running.workers() + failed.workers()
    seen = {
        "the operator's log": cluster.logs(operators, -1),
        "the workers' logs": cluster.logs(workers, -1),
        "preflight's log": denied.wait_for("preflight's log", preflight_log),
        "the events": running.kubectl("get", "events", "--output=json"),
        "the pods": running.kubectl("get", "pods", "--output=json"),
        "status": json.dumps([it.status() for it in (running, failed, denied, refused)]),
        "rtq status": run(rtq_binary(), "status", "running", "-n", namespace.name),
    }
    for pods, paths in ((operators, ["metrics"]), (workers, ["metrics", "status"])):
        for pod in pods:
            for path in paths:
                url = f"http://{pod['status']['podIP']}:8080/{path}"
                seen[url] = fetch(url)

    # Each of these did tell of the trouble, so it is not clean for being empty.
    for place in ("the operator's log", "the workers' logs", "the events", "status"):
        assert "CAST_INVALID_INPUT" in seen[place], place
    for place, text in seen.items():
        for canary in (password, content, CREDENTIALS["AWS_SECRET_ACCESS_KEY"]):
            assert canary not in text, place
