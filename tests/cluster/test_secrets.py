"""A query that logs in to Kafka and S3 with Secrets, which only the kubelet reads for it."""

import json
from pathlib import Path

import pytest

from testbed.certificates import Authority
from testbed.cluster import OPERATOR_NAMESPACE
from testbed.manifests import from_secret, json_sink, json_source, secret, unique
from testbed.programs import setting
from testbed.secure_kafka import secure_kafka

pytestmark = [pytest.mark.concurrent, pytest.mark.xdist_group("heavy")]


def test_scram_over_tls_runs_from_a_secret_and_mistakes_show_in_status(
    cluster, namespace, s3, cleanup, tmp_path
):
    broker = cleanup.enter_context(secure_kafka(tmp_path, setting("KAFKA_HOST")))
    source, sink, password = broker.kafka.topic(), broker.kafka.topic(), unique("canary")
    broker.set_password("query", password)
    broker.grant("query", "READ", source)
    broker.grant("query", "WRITE", sink)
    values = {
        "ca.crt": broker.authority.root.pem,
        "right": password,
        "wrong": "canary",
        "unused": "x",
    }
    cluster.apply(secret("kafka.login", values), namespace=namespace.name)

    def apply(name, password):
        keys = ["aws_access_key_id", "aws_secret_access_key"]
        options = s3.options | {key: from_secret("s3-credentials", key.upper()) for key in keys}
        spec = {
            "kafka": {
                "bootstrapServers": broker.addresses["LOGIN"],
                "tls": {"ca": from_secret("kafka.login", "ca.crt")},
                "sasl": {"mechanism": "SCRAM-SHA-512", "username": "query", "password": password},
            },
            "sources": [json_source("s", source, "a INT")],
            "steps": [{"name": "across", "repartition": {"partitions": 1}}],
            "compute": {"slotsPerWorker": 1},
            "sink": json_sink(sink),
            "checkpoint": {"options": options},
            # As the webhooks of workload identity add it, to a pod that has no token of its own.
            "pod": {
                "volumes": [
                    {
                        "name": "identity",
                        "projected": {
                            "sources": [
                                {"serviceAccountToken": {"audience": "sts", "path": "token"}}
                            ]
                        },
                    }
                ],
                "volumeMounts": [{"name": "identity", "mountPath": "/identity"}],
                "env": [{"name": "RTQ_LOG", "value": "debug"}],
            },
        }
        return namespace.apply(spec, name)

    running = apply("running", from_secret("kafka.login", "right"))
    wrong = apply("wrong", from_secret("kafka.login", "wrong"))
    missing = apply("missing", from_secret("absent", "password"))
    with pytest.raises(RuntimeError, match=r'sasl\.password.*(type object|"map")') as refusal:
        apply("literal", password)
    assert password not in str(refusal.value)

    def first_error(query):
        return query.await_status("an error", lambda it: it.get("validationErrors"))[
            "validationErrors"
        ][0]

    broker.kafka.produce(source, [{"a": 1}])
    running.await_phase("Running")
    assert broker.kafka.reader(sink).read(1).rows == [{"a": 1}]
    error = first_error(missing)
    assert (error["code"], error["field"]) == ("SECRET_NOT_FOUND", "spec.kafka.sasl.password")
    assert "the key `password` of the Secret `absent`" in error["message"]
    error = first_error(wrong)
    assert (error["code"], error["field"]) == (
        "KAFKA_AUTHENTICATION_FAILED",
        "spec.sources[0].kafka",
    )

    workers = running.workers()
    root = Path(f"/proc/{cluster.processes(workers[0])[0]}/root")
    assert sorted(path.name for path in (root / "etc/rtq/secrets/kafka.login").iterdir()) == [
        "ca.crt",
        "right",
    ]
    token = (root / "identity/token").stat()
    assert (token.st_uid, token.st_size > 0) == (65532, True)

    def rotate(changes, pods):
        """The kubelet reads a pod's Secrets every minute or so, and when the pod changes."""
        values.update(changes)
        cluster.apply(secret("kafka.login", values), namespace=namespace.name)
        names = [pod["metadata"]["name"] for pod in pods]
        running.kubectl("annotate", "--overwrite", "pod", *names, f"test={unique('rotated')}")

    broker.set_password("query", "canary-second")
    report = running.await_report("the old password to be refused", lambda it: it["degraded"])
    assert report["degraded"][0]["code"] == "KAFKA_AUTHENTICATION_FAILED"
    broker.kafka.produce(source, [{"a": 2}])
    rotate({"right": "canary-second"}, workers)
    broker.kafka.reader(sink).read(2)

    # One worker hears of a second authority before the other does.
    rotate({"ca.crt": Authority(tmp_path).root.pem + values["ca.crt"]}, workers[1:])
    running.wait_for("a new life", lambda: "have changed" in cluster.logs(workers[1:], -1))
    broker.kafka.produce(source, [{"a": 3}])
    running.await_committed(3)
    assert broker.kafka.reader(sink).read_to_end().rows == [{"a": 1}, {"a": 2}, {"a": 3}]
    running.await_phase("Running")
    assert running.worker_uids() == [pod["metadata"]["uid"] for pod in workers]

    operators = cluster.get("pods", "-n", OPERATOR_NAMESPACE)["items"]
    told = [
        cluster.logs(operators + workers, -1),
        running.kubectl("get", "events,pods,configmaps,controllerrevisions", "--output=json"),
        json.dumps([query.status() for query in (running, wrong, missing)]),
    ]
    assert [password in text or "canary-second" in text for text in told] == [False] * 3
