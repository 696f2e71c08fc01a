"""Pods that admission has changed, and pods that never get going."""

import base64
import json
import signal
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from testbed.cluster import REPOSITORY
from testbed.manifests import json_sink, json_source
from testbed.waiting import wait_for

pytestmark = pytest.mark.concurrent

SIDECAR = {
    "name": "proxy",
    "image": "localhost/pause:local",
    "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
}


def rewriter(image):
    patch = [
        {"op": "replace", "path": "/spec/containers/0/image", "value": image},
        {"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": "7m"},
        {"op": "add", "path": "/spec/containers/0", "value": SIDECAR},
    ]

    class Rewriter(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            review["response"] = {
                "uid": review.pop("request")["uid"],
                "allowed": True,
                "patchType": "JSONPatch",
                "patch": base64.b64encode(json.dumps(patch).encode()).decode(),
            }
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(review).encode())

    return Rewriter


@pytest.fixture
def webhook(cluster, namespace):
    """It is in force, but refuses connections until it is called to start."""
    pki = cluster.state / "pki"
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    # This certificate names the address that the webhook shares with the API server.
    tls.load_cert_chain(pki / "apiserver.crt", pki / "apiserver.key")
    handler = rewriter(f"{REPOSITORY}:{cluster.load_image()}")
    server = ThreadingHTTPServer((cluster.host, 0), handler, bind_and_activate=False)
    server.server_bind()
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    hook = {
        "name": "rewriter.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}},
        "rules": [
            {
                "apiGroups": [""],
                "apiVersions": ["v1"],
                "resources": ["pods"],
                "operations": ["CREATE"],
            }
        ],
        "clientConfig": {
            "url": f"https://{cluster.host}:{server.server_port}",
            "caBundle": base64.b64encode((pki / "ca.crt").read_bytes()).decode(),
        },
    }
    kind = "MutatingWebhookConfiguration"
    cluster.apply(
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": {"name": namespace.name},
            "webhooks": [hook],
        }
    )
    serving = threading.Thread(target=server.serve_forever)

    def start():
        server.server_activate()
        serving.start()

    yield start
    cluster.kubectl("delete", kind, namespace.name)
    if serving.is_alive():
        server.shutdown()
    server.server_close()


def test_pods_that_admission_rewrites_stay_put_and_a_workers_exit_is_still_seen(
    cluster, namespace, sequence, webhook
):
    query = namespace.apply(sequence.spec | {"pod": {"image": "localhost/unmirrored:1"}})
    assert "rewriter.example.com" in json.dumps(query.await_reason("CreationRefused"))

    webhook()
    query.await_phase("Running")
    workers = query.workers()
    for pod in workers:
        sidecar, ours = pod["spec"]["containers"]
        assert (sidecar["name"], ours["resources"]["requests"]["cpu"]) == ("proxy", "7m")
    query.await_committed(0)
    assert sequence.duplicates() == 0
    assert query.worker_uids() == [pod["metadata"]["uid"] for pod in workers]

    # The kubelet mends the first crash by itself. The sidecar runs on through all of them.
    def crashes_are_seen():
        cluster.signal_pod(workers[1], signal.SIGKILL)
        return [it["message"] for it in query.events() if "status 137" in it["message"]]

    assert workers[1]["metadata"]["name"] in query.wait_for("the crash", crashes_are_seen)[0]
    sequence.send()
    sequence.await_output()


def test_a_query_that_crashes_or_waits_for_a_node_is_deleted_with_its_children(
    cluster, namespace, kafka
):
    spec = {
        "sources": [json_source("s", kafka.topic(), "id INT")],
        "sink": json_sink(kafka.topic()),
    }
    # Preflight gets more memory than this, and passes.
    crashing = namespace.apply(spec | {"compute": {"memoryPerSlot": "8Mi"}}, "crashing")
    waiting = namespace.apply(spec | {"compute": {"cpuPerSlot": 64}}, "waiting")
    crashing.await_reason("WorkerCrashing")
    waiting.await_reason("Unschedulable")

    crashing.kubectl("delete", "rtq", "--all", "--timeout=60s")

    kinds = "pods,controllerrevisions,configmaps,secrets"
    ours = "--selector=app.kubernetes.io/managed-by=rtq-operator"
    wait_for(
        "the children to go", lambda: not cluster.get(kinds, "-n", namespace.name, ours)["items"]
    )
