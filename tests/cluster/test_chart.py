"""Installing, upgrading and removing the operator, by Helm and by Kustomize."""

import json
import os
import shutil

import pytest
import yaml

from testbed.cluster import CHART, OPERATOR_NAMESPACE, RELEASE, REPOSITORY
from testbed.manifests import manifest, unique
from testbed.programs import ROOT
from testbed.query import Query
from testbed.waiting import wait_for

OPERATOR = f"system:serviceaccount:{OPERATOR_NAMESPACE}:rtq-operator"
NOWHERE = "127.0.0.1:1"
PROMETHEUS = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "monitoring"}}}


def allowed(cluster, user, verb, resource, *flags):
    try:
        cluster.kubectl("auth", "can-i", f"--as={user}", verb, resource, *flags)
    except RuntimeError as error:
        # It answers no with this status, and with no complaint.
        if not str(error).rstrip().endswith("exited 1:"):
            raise
        return False
    return True


def test_two_replicas_run_on_different_nodes_and_a_drain_may_take_only_one(cluster):
    def budget():
        status = cluster.get("pdb", "-n", OPERATOR_NAMESPACE, "rtq-operator")["status"]
        return status["expectedPods"], status["disruptionsAllowed"]

    wait_for("one disruption of two", lambda: budget() == (2, 1), explain=budget)

    pods = cluster.get("pods", "-n", OPERATOR_NAMESPACE)["items"]
    staying = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
    assert len({pod["spec"]["nodeName"] for pod in staying}) == 2


@pytest.mark.parametrize(("role", "writes"), [("view", False), ("edit", True), ("admin", True)])
@pytest.mark.concurrent
def test_kubernetes_own_roles_cover_queries(cluster, role, writes):
    user = unique(role)
    cluster.kubectl("create", "rolebinding", user, f"--clusterrole={role}", f"--user={user}")

    def may(verb, *flags):
        return allowed(cluster, user, verb, "realtimequeries.rtq.dev", *flags)

    wait_for("the right to read", lambda: may("list"))
    assert may("create") == may("patch") == writes
    assert not may("update", "--subresource=status")
    assert allowed(cluster, user, "create", "pods") == writes


@pytest.fixture
def next_chart(cluster, tmp_path):
    """The chart with one more field in its CRD. Ours is installed again when the test ends."""
    chart = shutil.copytree(CHART, tmp_path / "chart")
    crd = yaml.load((chart / "files/crd.yaml").read_text(), yaml.CSafeLoader)
    spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    spec["properties"]["novelty"] = {"type": "string"}
    (chart / "files/crd.yaml").write_text(json.dumps(crd))
    yield chart
    cluster.deploy()


def overlay(folder, tag):
    """The one in docs/operate/install.md, in another namespace."""
    block = (
        (ROOT / "docs/operate/install.md")
        .read_text()
        .split("```yaml\nresources:")[1]
        .split("```")[0]
    )
    text = f"resources:{block}".replace("PATH", os.path.relpath(ROOT, folder))
    kustomization = yaml.safe_load(text) | {"namespace": unique("operator")}
    kustomization["images"][0] |= {"newName": REPOSITORY, "newTag": tag}
    (folder / "kustomization.yaml").write_text(json.dumps(kustomization))
    return kustomization["namespace"]


def selected(cluster, kind, selector):
    labels = ",".join(f"{key}={value}" for key, value in selector["matchLabels"].items())
    found = cluster.get(kind, "--all-namespaces", "--selector", labels)["items"]
    return [it["metadata"]["name"] for it in found]


def assert_policy_admits_the_operator(cluster, namespace):
    [policy] = cluster.get("networkpolicies", "-n", namespace.name)["items"]
    [(operator, _)] = (it["from"] for it in policy["spec"]["ingress"] if PROMETHEUS in it["from"])
    assert selected(cluster, "namespaces", operator["namespaceSelector"]) == [OPERATOR_NAMESPACE]
    assert cluster.leader()["metadata"]["name"] in selected(
        cluster, "pods", operator["podSelector"]
    )


def test_an_operator_for_one_namespace_runs_a_query_that_outlives_its_upgrade_and_removal(
    cluster, namespace, sequence, next_chart, tmp_path, cleanup
):
    tag = cluster.load_image()
    policy = {"enabled": True, "from": [PROMETHEUS]}
    values = ("--set-json", json.dumps({"namespaces": [namespace.name], "networkPolicy": policy}))
    cluster.install_chart(tag, *values)
    # Its pod is never scheduled, and only --checkpoint-root can make it valid.
    parked = sequence.spec | {
        "kafka": {"bootstrapServers": NOWHERE},
        "pod": {"nodeSelector": {"no": "such"}},
    }
    outside = Query(cluster, "default", unique("outside"), parked)
    cleanup.callback(outside.kubectl, "delete", "rtq", outside.name)
    query = namespace.apply(sequence.spec)
    query.await_phase("Running")
    workers = query.worker_uids()

    assert outside.get()["status"] == {"observedGeneration": -1}
    for verb, resource in [("create", "pods"), ("list", "pods"), ("get", "leases")]:
        assert not allowed(cluster, OPERATOR, verb, resource, "--namespace=default")
    assert allowed(cluster, OPERATOR, "get", "leases", "--namespace=kube-node-lease")
    assert_policy_admits_the_operator(cluster, namespace)

    def takes_the_new_field():
        arguments = ("create", "--dry-run=server", "--validate=false", "-o", "json", "-f", "-")
        novel = json.dumps(manifest(query.spec | {"novelty": "yes"}))
        return "novelty" in json.loads(cluster.kubectl(*arguments, stdin=novel))["spec"]

    assert not takes_the_new_field()
    cluster.install_chart(tag, *values, chart=next_chart)
    wait_for("the new field", takes_the_new_field)

    cluster.helm("uninstall", "--wait", "--cascade=foreground", RELEASE)
    assert sequence.duplicates() == 0
    assert query.worker_uids() == workers

    home = overlay(tmp_path, tag)
    cluster.kubectl("apply", "--kustomize", tmp_path)
    try:
        [preflight] = outside.wait_for("a pod", outside.pods)
        assert preflight["spec"]["containers"][0]["image"] == f"{REPOSITORY}:{tag}"
        assert sequence.duplicates() == 0
        assert query.worker_uids() == workers
    finally:
        ours = "--selector=app.kubernetes.io/managed-by=kustomize"
        kinds = "deployments,clusterroles,clusterrolebindings"
        cluster.kubectl("delete", "-n", home, kinds, ours, "--cascade=foreground")
        cluster.kubectl("delete", "namespace", home, "--wait=false")
