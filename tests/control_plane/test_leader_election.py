"""Two replicas, of which one acts."""

from datetime import UTC, datetime

import pytest

from testbed.waiting import wait_for


@pytest.fixture
def replicas(operator, namespace):
    """A leader and its standby."""
    flag = f"--lease={namespace}/operator"
    leader = operator(flag)
    wait_for("a leader", lambda: "became the leader" in leader.stderr)
    standby = operator(flag)
    wait_for("a standby", lambda: [it for it in standby.calls() if it["verb"] == "watch"])
    return leader, standby


def lease(plane, namespace):
    return plane.get("lease", "operator", "--namespace", namespace)["spec"]


def test_only_the_leader_acts_and_the_standby_takes_over_when_it_stops(
    plane, namespace, replicas, apply
):
    leader, standby = replicas
    query = apply()
    query.await_phase("Running")
    workers, before = query.worker_uids(), lease(plane, namespace)
    assert before["holderIdentity"].startswith(leader.account)
    assert {it["resource"] for it in standby.calls()} == {"leases"}

    assert leader.stop() == 0

    apply("next").await_phase("Running")
    after = lease(plane, namespace)
    assert after["holderIdentity"].startswith(standby.account)
    assert query.worker_uids() == workers


def test_a_leader_that_is_stopped_releases_its_lease(plane, namespace, operator):
    leader = operator(f"--lease={namespace}/operator")
    wait_for("its watches", lambda: "pods" in [it.get("resource") for it in leader.calls()])
    assert lease(plane, namespace)["holderIdentity"].startswith(leader.account)

    assert leader.stop() == 0

    assert "holderIdentity" not in lease(plane, namespace)


def test_a_standby_takes_a_released_lease_without_waiting_for_it_to_lapse(
    plane, namespace, operator
):
    leases = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
    now = datetime.now(UTC).isoformat(timespec="microseconds")
    held = {"holderIdentity": "another", "leaseDurationSeconds": 86_400, "renewTime": now}
    plane.rest.call("POST", leases, {"metadata": {"name": "operator"}, "spec": held})
    standby = operator(f"--lease={namespace}/operator")
    wait_for("it to wait", lambda: {"get", "watch"} <= {it["verb"] for it in standby.calls()})
    assert lease(plane, namespace)["holderIdentity"] == "another"

    plane.rest.call("PATCH", f"{leases}/operator", {"spec": dict.fromkeys(held)})

    wait_for("a leader", lambda: "became the leader" in standby.stderr)
    assert lease(plane, namespace)["holderIdentity"].startswith(standby.account)


def test_a_leader_that_wakes_after_losing_its_lease_exits_without_acting(replicas, apply):
    leader, _ = replicas
    wait_for("its watches", lambda: "pods" in [it["resource"] for it in leader.calls()])

    leader.freeze()
    apply().await_phase("Running")
    leader.thaw()

    assert leader.wait() == 1
    assert "lost the Lease" in leader.stderr
    assert leader.writes() == []


def test_a_leader_that_cannot_renew_its_lease_exits(plane, namespace, operator):
    leader = operator(f"--lease={namespace}/operator")
    wait_for("a leader", lambda: "became the leader" in leader.stderr)

    plane.kubectl("delete", "clusterrolebinding", leader.account)

    assert leader.wait() == 1
    assert "could not renew the Lease" in leader.stderr
