"""The disruptions. Each returns when the query runs as it did before."""

import signal
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from testbed.cluster import Cluster
from testbed.manifests import Json, unique
from testbed.query import Query
from testbed.waiting import wait_for


@dataclass(frozen=True)
class Scene:
    cluster: Cluster
    query: Query
    # Run only once output has resumed without them.
    repairs: ExitStack

    def await_going(self, pod: Json) -> None:
        uid = pod["metadata"]["uid"]
        self.query.wait_for("a replacement", lambda: uid not in self.query.worker_uids())
        self.query.await_reason("Running")

    def crash(self, pod: Json) -> None:
        if not self.cluster.signal_pod(pod, signal.SIGKILL):
            raise RuntimeError(f"{pod['metadata']['name']} has no process to kill")


def drain(scene: Scene) -> None:
    node = scene.query.workers()[0]["spec"]["nodeName"]
    with scene.cluster.cordoned(node):
        scene.cluster.kubectl("drain", node, "--timeout=120s")
    scene.query.await_reason("Running")


def edit(scene: Scene) -> None:
    scene.query.edit({"sql": f"SELECT id, '{unique('edit')}' AS mark FROM once"})
    scene.query.await_phase("Running")


def kill_leader(scene: Scene) -> None:
    holder = scene.cluster.lease_holder()
    scene.crash(scene.cluster.leader())
    wait_for("a new leader", lambda: scene.cluster.lease_holder() != holder, interval=0.5)
    scene.query.await_checkpoint()


def delete_pod(scene: Scene) -> None:
    pod = scene.query.workers()[1]
    scene.query.delete_pod(pod)
    scene.await_going(pod)


def crash(scene: Scene) -> None:
    """It includes the move to a new pod that follows."""
    pod = scene.query.workers()[1]
    scene.crash(pod)
    scene.await_going(pod)
    scene.query.await_checkpoint()


def crash_twice(scene: Scene) -> None:
    """The second comes as soon as the container is back, before the worker can move."""
    pod = scene.query.workers()[1]
    killed = scene.cluster.processes(pod)
    scene.crash(pod)
    wait_for("a restart", lambda: set(scene.cluster.processes(pod)) - set(killed))
    scene.crash(pod)
    scene.await_going(pod)
    scene.query.await_checkpoint()


def kill_node(scene: Scene) -> None:
    pod = scene.query.workers()[0]
    node = pod["spec"]["nodeName"]
    scene.cluster.kill_node(node)
    scene.repairs.callback(scene.cluster.start_node, node)
    scene.await_going(pod)


@dataclass(frozen=True)
class Scenario:
    """The first worker starts on the node of the operator's leader, or on another."""

    strike: Callable[[Scene], None]
    # Comes before each strike, and is not measured.
    prepare: Callable[[Scene], None] | None = None
    is_planned: bool = False
    is_repeated: bool = False
    together: bool = False
    with_leader: bool = False


SCENARIOS = {
    "drain": Scenario(drain, is_planned=True, is_repeated=True),
    "edit": Scenario(edit, is_planned=True, is_repeated=True),
    "deleted-pod": Scenario(delete_pod, is_planned=True),
    "killed-leader": Scenario(kill_leader, is_planned=True),
    "first-crash": Scenario(crash, prepare=delete_pod, is_repeated=True),
    "second-crash": Scenario(crash, prepare=crash, is_repeated=True),
    "two-crashes-at-once": Scenario(crash_twice, is_repeated=True),
    "dead-node": Scenario(kill_node),
    "dead-node-with-all-workers": Scenario(kill_node, together=True),
    "dead-node-with-all-workers-and-leader": Scenario(kill_node, together=True, with_leader=True),
}
