"""Planned changes: edits, rescaling, suspending, and a new operator."""

import subprocess

import pytest

from testbed.cluster import REPOSITORY, core_object
from testbed.programs import rtq_binary
from testbed.query import condition_of


@pytest.mark.concurrent
def test_an_edit_a_rescale_a_restart_and_a_suspension_emit_no_duplicate(namespace, sequence):
    # With so long an interval, only the last checkpoint before each change prevents a replay.
    query = namespace.apply(sequence.spec | {"trigger": {"realTime": "5 minutes"}})
    query.await_phase("Running")

    with sequence.flowing():
        for edit, workers in [
            ({"sql": "SELECT id, 'edited' AS mark FROM once"}, "2/2"),
            ({"shufflePartitions": 4}, "3/3"),
            ({"shufflePartitions": 1, "compute": None}, "1/1"),
        ]:
            sequence.await_output()
            query.edit(edit)
            assert query.await_phase("Running")["workers"] == workers

        sequence.await_output()
        before = query.worker_uids()
        query.kubectl("annotate", "rtq", query.name, "rtq.dev/restart=once")
        query.wait_for("new workers", lambda: set(before).isdisjoint(query.worker_uids()))
        query.await_phase("Running")

        sequence.await_output()
        query.edit({"suspend": True})
        suspended = query.await_phase("Suspended")
        assert query.pods() == []
        query.edit({"suspend": False})
        query.await_phase("Running")

    assert sequence.duplicates() == 0
    assert sequence.await_output()[-1]["mark"] == "edited"
    assert condition_of(suspended, "Ready")["status"] == "True"
    reasons = [event["reason"] for event in query.events()]
    assert (reasons.count("Stopping"), reasons.count("Preflight")) == (5, 4)
    assert not {"WorkerRestarted", "WorkerDeleted", "WorkerLost"} & set(reasons)
    revisions = query.kubectl("get", "controllerrevisions", "--output=name")
    assert len(revisions.split()) == 1


@pytest.mark.concurrent
def test_a_refused_edit_leaves_the_old_revision_running(namespace, sequence):
    query = namespace.apply(sequence.spec)
    query.await_phase("Running")
    workers, accepted = query.worker_uids(), query.spec
    other_keys = [{"name": "once", "dropDuplicates": {"keys": ["id", "other"]}}]

    for edit, mentioned in [
        ({"sql": "SELECT idd FROM once"}, "UNRESOLVED_COLUMN"),
        ({"checkpointLocation": "s3://rtq/elsewhere"}, "CHECKPOINT_LOCATION_CHANGED"),
        ({"steps": other_keys}, "dropState"),
    ]:
        query.edit(accepted | edit)
        status = query.await_reason("EditRefused")
        assert (status["phase"], status["runningGeneration"]) == ("Running", 1)
        assert mentioned in condition_of(status, "Stalled")["message"]
        assert sequence.duplicates() == 0

    query.edit(accepted)
    query.await_reason("Running")
    assert query.worker_uids() == workers

    query.edit({"steps": other_keys, "reset": {"id": "new-keys", "dropState": ["once"]}})
    query.await_phase("Running")
    assert sequence.duplicates() > 0


@pytest.mark.concurrent
def test_a_wiped_status_and_a_recreated_query_resume_under_the_longest_name(namespace, sequence):
    name = "1." + ".".join(["a" * 62] * 4)
    query = namespace.apply(sequence.spec, name)
    query.await_phase("Running")
    assert sequence.duplicates() == 0
    workers = query.worker_uids()

    wipe = '--patch=[{"op": "remove", "path": "/status"}]'
    query.kubectl("patch", "rtq", name, "--subresource=status", "--type=json", wipe)
    query.await_phase("Running")
    assert query.worker_uids() == workers
    assert query.events()

    query.await_committed(40)
    query.kubectl("delete", "rtq", name, "--cascade=foreground")
    query.edit({})
    query.await_phase("Running")
    assert sequence.duplicates() == 0


@pytest.mark.concurrent
def test_a_table_in_a_config_map_reaches_the_workers(cluster, namespace, sequence):
    rows = "id,name\n" + "".join(f"{n},number {n}\n" for n in range(20))
    names = core_object("ConfigMap", "tables", data={"names.csv": rows})
    cluster.apply(names, namespace=namespace.name)
    table = {
        "name": "names",
        "schema": "id BIGINT, name STRING",
        "format": "csv",
        "configMapKeyRef": {"name": "tables", "key": "names.csv"},
    }
    join = "SELECT id, name FROM once JOIN names USING (id)"
    namespace.apply(sequence.spec | {"tables": [table], "sql": join}).await_phase("Running")

    sequence.send(20)

    assert all(row["name"] == f"number {row['id']}" for row in sequence.await_output())


@pytest.fixture
def upgrade(cluster):
    """Installs the chart with other values, until the test ends."""
    tag = cluster.load_image()
    yield lambda *values: cluster.install_chart(tag, *values)
    cluster.install_chart(tag)


def test_a_new_operator_restarts_nothing_and_replaces_a_worker_with_the_old_image(
    cluster, namespace, sequence, upgrade, s3
):
    root = s3.checkpoints()["checkpointLocation"]
    upgrade("--set-string", f"checkpointRoot={root}")
    query = namespace.apply(sequence.spec | {"checkpointLocation": None})
    query.await_phase("Running")
    assert sequence.duplicates() == 0
    kept, lost = query.workers()

    upgrade("--set-string", f"image.tag={cluster.load_image('next')}")
    query.delete_pod(lost)
    query.wait_for("a replacement", lambda: len(query.workers()) == 2)

    assert sequence.duplicates() == 0
    assert query.worker_uids()[0] == kept["metadata"]["uid"]
    images = {pod["spec"]["containers"][0]["image"] for pod in query.workers()}
    assert images == {lost["spec"]["containers"][0]["image"]}


@pytest.fixture
def operator_off_the_cluster(cluster):
    cluster.scale_operator(0)
    with subprocess.Popen([rtq_binary(), "operator"]) as operator:
        yield
        operator.terminate()
    cluster.scale_operator()


@pytest.mark.usefixtures("operator_off_the_cluster")
def test_an_operator_off_the_cluster_runs_a_query_whose_pods_can_be_orphaned(
    cluster, namespace, sequence
):
    pod = {"image": f"{REPOSITORY}:{cluster.load_image()}"}
    # The API server escapes `>` in JSON, which must not make a revision read as changed.
    query = namespace.apply(
        sequence.spec | {"pod": pod, "sql": "SELECT id FROM once WHERE id > -1"}
    )
    query.await_phase("Running")

    query.kubectl("delete", "rtq", query.name, "--cascade=orphan", "--timeout=120s")

    assert sequence.duplicates() == 0


@pytest.mark.concurrent
def test_a_reset_moves_the_checkpoints_from_a_bucket_to_a_volume(cluster, namespace, sequence):
    folder = cluster.volume_claim(namespace.name, "checkpoints")
    query = namespace.apply(sequence.spec)
    query.await_phase("Running")
    assert sequence.duplicates() == 0

    reset = {"id": "move", "fromLocation": query.spec["checkpointLocation"]}
    query.edit({"checkpointLocation": "pvc://checkpoints/numbers", "reset": reset})
    query.await_phase("Running")

    assert sequence.duplicates() == 0
    assert any((folder / "numbers").iterdir())
