"""RealTimeQuery objects on a cluster, in a namespace of their own."""

import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Self, TypeVar

from testbed.cluster import Cluster, Kubernetes, core_object
from testbed.kafka import Kafka
from testbed.manifests import Json, manifest, unique
from testbed.s3 import CREDENTIALS, S3
from testbed.waiting import TIMEOUT, wait_for
from testbed.workers import read_report

T = TypeVar("T")

QUERIES = "/apis/rtq.dev/v1alpha1/namespaces/{}/realtimequeries"


def batch_id(status: Json) -> int:
    """The last checkpoint in a status or a worker's report, or -1."""
    return int((status.get("checkpoint") or {}).get("batchId", -1))


class Query:
    """`spec` is the one last applied."""

    def __init__(self, cluster: Kubernetes, namespace: str, name: str, spec: Json) -> None:
        self.cluster = cluster
        self.namespace = namespace
        self.name = name
        self.spec = spec
        self.edit({})

    def edit(self, fields: Json) -> None:
        """Replaces top-level fields of the spec; None removes one."""
        self.spec = {key: value for key, value in (self.spec | fields).items() if value is not None}
        self.cluster.apply(manifest(self.spec, self.name), namespace=self.namespace)

    def kubectl(self, *arguments: str) -> str:
        return self.cluster.kubectl("--namespace", self.namespace, *arguments)

    def get(self) -> Json:
        return self.cluster.read(f"{QUERIES.format(self.namespace)}/{self.name}")

    def status(self) -> Json:
        """Empty until the operator has seen the latest spec."""
        query = self.get()
        status: Json = query.get("status", {})
        return status if status.get("observedGeneration") == query["metadata"]["generation"] else {}

    def pods(self) -> list[Json]:
        """All that it owns, the preflight pod and terminating ones included."""
        return [
            pod
            for pod in self.cluster.pods(self.namespace)
            if any(
                owner["name"] == self.name for owner in pod["metadata"].get("ownerReferences", [])
            )
        ]

    def workers(self) -> list[Json]:
        """The worker pods that are not being deleted, by index."""
        workers = [
            pod
            for pod in self.pods()
            if pod["metadata"]["labels"].get("app.kubernetes.io/component") == "worker"
            and "deletionTimestamp" not in pod["metadata"]
        ]
        return sorted(workers, key=lambda pod: int(pod["metadata"]["labels"]["rtq.dev/worker"]))

    def worker_uids(self) -> list[str]:
        return [pod["metadata"]["uid"] for pod in self.workers()]

    def events(self) -> list[Json]:
        """From the oldest to the newest."""
        selector = f"--field-selector=involvedObject.name={self.name}"
        events = self.cluster.get("events", "--namespace", self.namespace, selector)["items"]
        return sorted(events, key=lambda event: event["eventTime"])

    def notes(self, reason: str) -> list[str]:
        """What its Events of one reason say."""
        return [event["message"] for event in self.events() if event["reason"] == reason]

    def await_reason(self, reason: str) -> Json:
        """Waits for the Ready condition to give this reason, and returns the status."""
        return self.await_status(reason, lambda it: condition_of(it, "Ready")["reason"] == reason)

    def await_report(self, what: str, condition: Callable[[Json], object]) -> Json:
        """Waits on the first worker's own report, which is up to ten seconds ahead of status."""
        address = self.workers()[0]["status"]["podIP"]

        def matching() -> Json | None:
            report = read_report(address, 8080)
            return report if report.get("progress") and condition(report) else None

        def explain() -> str:
            return f"{read_report(address, 8080)}\n{self.describe()}"

        return wait_for(f"{self.name}: {what}", matching, explain=explain)

    def delete_pod(self, pod: Json, *, force: bool = False) -> None:
        """Returns without waiting for the pod to go."""
        flags = ["--force", "--grace-period=0"] if force else []
        self.kubectl(
            "delete", "pod", pod["metadata"]["name"], "--wait=false", "--ignore-not-found", *flags
        )

    def wait_for(self, what: str, condition: Callable[[], T | None], timeout: float = TIMEOUT) -> T:
        """Explains a missed deadline with the status and the logs."""
        return wait_for(what, condition, timeout, interval=0.5, explain=self.describe)

    def await_status(
        self, what: str, condition: Callable[[Json], object], timeout: float = TIMEOUT
    ) -> Json:
        def matching() -> Json | None:
            status = self.status()
            return status if status and condition(status) else None

        return self.wait_for(f"{self.name}: {what}", matching, timeout)

    def await_phase(self, phase: str = "Running", timeout: float = TIMEOUT) -> Json:
        """For Running, the workers must run the latest spec."""

        def reached(status: Json) -> bool:
            current = status.get("runningGeneration") == status["observedGeneration"]
            return status.get("phase") == phase and (current or phase != "Running")

        return self.await_status(f"phase {phase}", reached, timeout)

    def await_checkpoint(self, timeout: float = TIMEOUT) -> Json:
        """Waits until status shows a checkpoint taken wholly after this call, and returns it."""
        called = datetime.now(UTC)

        def began_later(status: Json) -> bool:
            checkpoint = status.get("checkpoint")
            return checkpoint is not None and called < datetime.fromisoformat(
                checkpoint["time"]
            ) - timedelta(milliseconds=checkpoint["durationMs"])

        return self.await_status("a new checkpoint", began_later, timeout)

    def await_committed(self, records: int) -> Json:
        """Waits for a checkpoint taken after its sources' offsets came to this sum."""

        def read(report: Json) -> bool:
            sources = report["progress"]["sources"]
            return bool(sum(sum(source["offsets"].values()) for source in sources) >= records)

        # The next one may have been in flight already.
        second = batch_id(self.await_report(f"{records} records to be read", read)) + 2
        return self.await_report("a checkpoint", lambda report: batch_id(report) >= second)

    def describe(self) -> str:
        return "\n".join(
            [
                json.dumps(self.get().get("status"), indent=1),
                self.kubectl("get", "pods", "--output=wide"),
                self.cluster.logs(self.pods(), 15),
                self.cluster.operator_log(15),
            ]
        )


class Namespace:
    """Has S3 credentials and Pod Security `restricted`. Leaving a `with` deletes it."""

    def __init__(self, cluster: Cluster, kafka: Kafka, s3: S3) -> None:
        self.name = unique("test")
        self._cluster = cluster
        secret = "s3-credentials"
        self._environment: Callable[[], Json] = lambda: {
            **kafka.connection,
            **s3.checkpoints(),
            "trigger": {"realTime": "1 second"},
            "pod": {"env": [_from_secret(secret, key) for key in CREDENTIALS]},
        }
        namespace = core_object("Namespace", self.name)
        namespace["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
        self._path = f"/api/v1/namespaces/{self.name}"
        cluster.rest.call("POST", "/api/v1/namespaces", namespace)
        credentials = core_object("Secret", secret, stringData=CREDENTIALS)
        cluster.rest.call("POST", f"{self._path}/secrets", credentials)
        # Pods are refused until this exists.
        accounts = f"{self._path}/serviceaccounts"
        wait_for("a service account", lambda: cluster.read(accounts)["items"])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Garbage collection can lag by a minute, while the pods would take CPU from the next test.
        pods = f"{self._path}/pods?gracePeriodSeconds=1"
        for path in (QUERIES.format(self.name), pods, self._path):
            self._cluster.rest.call("DELETE", path)

    def apply(self, spec: Json, name: str = "query") -> Query:
        """Fills in the broker, a new S3 location, its credentials and a 1 s trigger, if absent."""
        defaults = self._environment()
        pod = defaults["pod"] | spec.get("pod", {})
        return Query(self._cluster, self.name, name, defaults | spec | {"pod": pod})

    def limit_pods(self, pods: int) -> None:
        """Sets the quota `few-pods`."""
        quota = core_object("ResourceQuota", "few-pods", spec={"hard": {"pods": pods}})
        self._cluster.apply(quota, namespace=self.name)


def condition_of(status: Json, kind: str) -> Json:
    conditions: list[Json] = status["conditions"]
    return next(condition for condition in conditions if condition["type"] == kind)


def _from_secret(secret: str, key: str) -> Json:
    return {"name": key, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}
