"""The cluster of dev/with-cluster.sh: kubectl, the image and the chart."""

import fcntl
import hashlib
import json
import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from http.client import HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

from testbed.control_plane.rest import Rest
from testbed.image import add_python, add_rtq
from testbed.manifests import Json
from testbed.programs import ROOT, rtq_binary, run, script, setting
from testbed.waiting import wait_for

CHART = ROOT / "charts/rtq"
OPERATOR_NAMESPACE = "rtq-system"
RELEASE = "rtq"
REPOSITORY = "localhost/rtq"


class Kubernetes:
    """Any cluster, through kubectl and Helm."""

    def __init__(self, kubeconfig: str | Path) -> None:
        self._flag = f"--kubeconfig={kubeconfig}"

    def kubectl(self, *arguments: str | Path, stdin: str = "") -> str:
        return run("kubectl", self._flag, *arguments, stdin=stdin)

    def helm(self, *arguments: str | Path) -> str:
        return run("helm", self._flag, "--namespace", OPERATOR_NAMESPACE, *arguments)

    def get(self, *arguments: str) -> Json:
        found: Json = json.loads(self.kubectl("get", *arguments, "--output=json"))
        return found

    def read(self, path: str) -> Json:
        """What the API server has at a path. Polls use this, as it needs no process on ours."""
        found: Json = json.loads(self.kubectl("get", "--raw", path))
        return found

    def pods(self, namespace: str) -> list[Json]:
        pods: list[Json] = self.read(f"/api/v1/namespaces/{namespace}/pods")["items"]
        return pods

    def apply(self, *objects: Json, namespace: str = "default") -> None:
        items = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        self.kubectl("apply", "--namespace", namespace, "--filename=-", stdin=items)

    def upgrade_release(self, *arguments: str, chart: Path = CHART) -> str:
        """Installs or upgrades from a packaged chart, as users do, and returns the notes."""
        with tempfile.TemporaryDirectory() as folder:
            run("helm", "package", chart, "--destination", folder)
            [archive] = Path(folder).iterdir()
            # Scaling the operator by hand takes its number of replicas from Helm.
            flags = ("--install", "--create-namespace", "--force-conflicts")
            return self.helm("upgrade", *flags, RELEASE, archive, *arguments)

    def install_chart(self, tag: str, *arguments: str, chart: Path = CHART) -> None:
        """Installs or upgrades the operator, and waits until it runs."""
        image = f"image.repository={REPOSITORY},image.tag={tag}"
        self.upgrade_release("--wait", "--set-string", image, *arguments, chart=chart)
        self.kubectl("wait", "--for=condition=Established", "crd/realtimequeries.rtq.dev")

    def scale_operator(self, replicas: int = 2) -> None:
        self.kubectl(
            "scale", "-n", OPERATOR_NAMESPACE, "deployment", "--all", f"--replicas={replicas}"
        )
        if not replicas:
            self.kubectl("delete", "-n", OPERATOR_NAMESPACE, "pods", "--all")

    def lease_holder(self) -> str:
        """The identity of the operator's leader, which is new with each process."""
        path = f"/apis/coordination.k8s.io/v1/namespaces/{OPERATOR_NAMESPACE}/leases"
        leases = self.read(path)["items"]
        return "".join(lease["spec"].get("holderIdentity", "") for lease in leases)

    def leader(self) -> Json:
        """The pod of the operator's leader."""

        def holding() -> Json | None:
            holder, pods = self.lease_holder(), self.pods(OPERATOR_NAMESPACE)
            return next((it for it in pods if holder.startswith(it["metadata"]["name"])), None)

        return wait_for("the operator to have a leader", holding, interval=0.5)

    def operator_log(self, lines: int = 30) -> str:
        return self.logs(self.pods(OPERATOR_NAMESPACE), lines)

    def logs(self, pods: list[Json], lines: int = 30) -> str:
        """The end of each pod's log, or why it can't be read."""
        sections = []
        for pod in pods:
            name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
            try:
                log = self.kubectl(
                    "logs", "-n", namespace, name, f"--tail={lines}", "--request-timeout=5s"
                )
            except RuntimeError as error:
                log = str(error)
            sections.append(f"--- {name}\n{log}")
        return "\n".join(sections)


class _RestAt(Rest):
    """A client of an API server that is not on loopback."""

    def __init__(self, url: str, pki: Path) -> None:
        self._address = urlsplit(url)
        super().__init__(self._address.port or 443, pki)

    def _connect(self) -> HTTPSConnection:
        return HTTPSConnection(self._address.netloc, context=self._tls)


class Cluster(Kubernetes):
    """Ours, whose nodes and processes can be reached too."""

    def __init__(self) -> None:
        # Only `cluster.sh exec` sets this, so nobody's own cluster is ever mistaken for ours.
        self.host = setting("CLUSTER_HOST")
        self.state = Path(setting("CLUSTER_STATE"))
        super().__init__(self.state / "pki/admin.conf")
        self.rest = _RestAt((self.state / "url").read_text().strip(), self.state / "pki")

    def read(self, path: str) -> Json:
        return self.rest.call("GET", path)

    def deploy(self) -> str:
        """Runs the operator from RTQ_BIN, and returns the image's tag."""
        tag = self.load_image()
        with self._locked("chart"):
            self.install_chart(tag)
        return tag

    def load_image(self, tag: str | None = None, *, python: bool = False) -> str:
        """Gives the nodes RTQ_BIN as localhost/rtq:TAG, by default tagged with its hash.

        With `python`, it is the image TAG-python, which the chart gives to queries that need it.
        """
        tag = (tag or self._binary_hash) + ("-python" if python else "")
        name = f"image-{tag}"
        with self._locked(name):
            if not (self.state / f"{name}.loaded").exists():
                self._pack_and_load(tag, python=python)
                (self.state / f"{name}.loaded").touch()
        return tag

    def _pack_and_load(self, tag: str, *, python: bool) -> None:
        with tempfile.TemporaryDirectory(dir=self.state) as folder:
            root, archive = Path(folder, "root"), Path(folder, "image.tar")
            add_rtq(root)
            if python:
                add_python(root)
            script("cluster", "image", f"{REPOSITORY}:{tag}", root, archive, "/usr/local/bin/rtq")
            script("cluster", "load", archive)

    @cached_property
    def _binary_hash(self) -> str:
        with rtq_binary().open("rb") as binary:
            return hashlib.file_digest(binary, "sha256").hexdigest()[:12]

    @contextmanager
    def _locked(self, name: str) -> Iterator[None]:
        """Keeps out the other processes that use this cluster."""
        with (self.state / f"{name}.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def nodes(self) -> list[str]:
        return [node["metadata"]["name"] for node in self.get("nodes")["items"]]

    @contextmanager
    def cordoned(self, *nodes: str) -> Iterator[None]:
        self.kubectl("cordon", *nodes)
        try:
            yield
        finally:
            self.kubectl("uncordon", *nodes)

    def kill_node(self, name: str) -> None:
        script("cluster", "kill-node", name.removeprefix("node-"))

    def start_node(self, name: str) -> None:
        script("cluster", "start-node", name.removeprefix("node-"))

    def on_node(self, name: str, *command: str) -> str:
        return script("cluster", "on-node", name.removeprefix("node-"), *command)

    def processes(self, pod: Json) -> list[int]:
        """The ids of the pod's rtq processes, as this machine knows them."""
        found = []
        for pid in script("cluster", "pids", pod["metadata"]["uid"]).split():
            with suppress(FileNotFoundError, ProcessLookupError):
                if Path(f"/proc/{pid}/exe").readlink().name == "rtq":
                    found.append(int(pid))
        return found

    def signal_pod(self, pod: Json, number: signal.Signals) -> int:
        """Signals the pod's rtq processes from outside, and returns how many there were."""
        pids = self.processes(pod)
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
        return len(pids)

    def volume_claim(self, namespace: str, name: str) -> Path:
        """Makes a ReadWriteMany claim, and returns its folder, which all nodes share."""
        folder = self.state / "volumes" / f"{namespace}-{name}"
        folder.mkdir(parents=True)
        folder.chmod(0o777)
        size = {"storage": "1Gi"}
        shared = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
        self.apply(
            core_object(
                "PersistentVolume",
                folder.name,
                spec={**shared, "capacity": size, "hostPath": {"path": str(folder)}},
            ),
            core_object(
                "PersistentVolumeClaim",
                name,
                spec={**shared, "resources": {"requests": size}, "volumeName": folder.name},
            ),
            namespace=namespace,
        )
        return folder


def core_object(kind: str, name: str, **fields: object) -> Json:
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}
