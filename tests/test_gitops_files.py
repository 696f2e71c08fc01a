"""The chart's values, and the files in gitops/, as far as no cluster is needed."""

import json
import os

import jsonschema
import pytest
import yaml

from testbed.cluster import CHART
from testbed.programs import ROOT, run

EXAMPLES = sorted(ROOT.glob("manifests/**/*.yaml"))


def render(values, *flags):
    text = run("helm", "template", "rtq", CHART, "--values=-", *flags, stdin=json.dumps(values))
    return list(yaml.load_all(text, yaml.CSafeLoader))


def operator_pod(values, *flags):
    [deployment] = (it for it in render(values, *flags) if it["kind"] == "Deployment")
    return deployment["spec"]["template"]


@pytest.mark.parametrize(
    ("values", "flags", "is_left_to_platform"),
    [
        ({}, [], False),
        ({}, ["--api-versions=security.openshift.io/v1"], True),
        ({"platformUser": False}, ["--api-versions=security.openshift.io/v1"], False),
        ({"platformUser": True}, [], True),
    ],
)
def test_openshift_chooses_the_user(values, flags, is_left_to_platform):
    pod = operator_pod(values, *flags)["spec"]

    ids = {"runAsUser", "runAsGroup"} & pod["securityContext"].keys()
    assert len(ids) == (0 if is_left_to_platform else 2)
    assert ("--platform-user" in pod["containers"][0]["args"]) == is_left_to_platform
    assert pod["securityContext"]["runAsNonRoot"]


def test_the_operator_runs_on_linux_and_can_leave_out_the_zone_affinity():
    pod = operator_pod({"nodeSelector": {"pool": "system"}, "zoneAffinity": False})["spec"]

    assert pod["nodeSelector"] == {"kubernetes.io/os": "linux", "pool": "system"}
    assert "--no-zone-affinity" in pod["containers"][0]["args"]
    assert "--no-zone-affinity" not in operator_pod({})["spec"]["containers"][0]["args"]


def test_the_operator_reads_no_lease_but_its_own_and_those_of_nodes():
    places = {
        it["metadata"].get("namespace")
        for it in render({})
        if any("leases" in rule["resources"] for rule in it.get("rules", []))
    }

    assert "kube-node-lease" in places
    assert None not in places


@pytest.fixture(scope="module")
def editor():
    schema = json.loads((ROOT / "gitops/realtimequery_v1alpha1.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


@pytest.fixture
def query():
    return yaml.safe_load((ROOT / "manifests/card-velocity.yaml").read_text())


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.stem)
def test_the_editors_schema_accepts_an_example(editor, file):
    [query] = (it for it in yaml.safe_load_all(file.read_text()) if it["kind"] == "RealTimeQuery")

    editor.validate(query)


def test_the_editors_schema_accepts_free_keys_both_kinds_of_quantity_and_empty_fields(
    editor, query
):
    query["spec"] |= {
        "tables": [{"name": "t", "schema": "a INT", "rows": [{"a": 1}]}],
        "compute": {"cpuPerSlot": 1, "memoryPerSlot": "1Gi"},
        "pod": {"labels": {"any": "thing"}},
        "sql": None,
        "trigger": None,
    }

    editor.validate(query)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"shufflePartition": 4}, "'shufflePartition' was unexpected"),
        ({"sources": [{"name": "s", "kafka": {"subscibe": "t"}}]}, "'subscibe' was unexpected"),
        ({"pod": {"env": [{"name": "A", "vaule": "b"}]}}, "'vaule' was unexpected"),
        ({"compute": {"cpuPerSlot": 0.5}}, "0.5 is not of type"),
        ({"shufflePartitions": 0}, "less than the minimum"),
        ({"sources": [{"kafka": {"subscribe": "t"}}]}, "'name' is a required property"),
    ],
)
def test_the_editors_schema_refuses_a_mistake(editor, query, mistake, message):
    query["spec"] |= mistake

    [error] = editor.iter_errors(query)

    assert message in error.message


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"checkpointsRoot": "s3://bucket"}, "checkpointsRoot"),
        ({"checkpointRoot": "bucket/folder"}, "checkpointRoot"),
        ({"image": {"tag": 1.5}}, "tag"),
        ({"namespaces": ["shop,bank"]}, "namespaces"),
        ({"namespaces": [""]}, "namespaces"),
        ({"networkPolicy": {"from": [{"namespace": "monitoring"}]}}, "namespace"),
        ({"monitoring": {"podMonitor": {"enable": True}}}, "enable"),
    ],
)
def test_the_chart_refuses_a_wrong_value(values, named):
    with pytest.raises(RuntimeError, match=f"(?s)don't meet the specifications.*{named}"):
        render(values)


def test_a_tag_of_digits_stays_whole_and_users_labels_cannot_replace_the_charts():
    labels = {"team": "yes", "app.kubernetes.io/name": "other"}

    pod = operator_pod({"image": {"tag": 20260101}, "podLabels": labels})

    assert pod["spec"]["containers"][0]["image"] == "localhost/rtq:20260101"
    assert pod["metadata"]["labels"].items() >= {("team", "yes"), ("app.kubernetes.io/name", "rtq")}


def test_the_manual_explains_every_value():
    manual = (ROOT / "docs/operate/install.md").read_text()
    names = yaml.safe_load((CHART / "values.yaml").read_text())

    assert [name for name in names if f"`{name}" not in manual] == []


def test_the_component_adds_the_health_check_to_argo_cds_settings(tmp_path):
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}}
    (tmp_path / "argocd.yaml").write_text(json.dumps(settings | {"data": {"other": "kept"}}))
    component = os.path.relpath(ROOT / "gitops/argocd", tmp_path)
    overlay = {"resources": ["argocd.yaml"], "components": [component]}
    (tmp_path / "kustomization.yaml").write_text(json.dumps(overlay))

    built = yaml.safe_load(run("kubectl", "kustomize", tmp_path))

    script = (ROOT / "gitops/argocd/health.lua").read_text()
    key = "resource.customizations.health.rtq.dev_RealTimeQuery"
    assert built == settings | {"data": {"other": "kept", key: script}}
