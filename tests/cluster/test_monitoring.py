"""One running query as Prometheus, the logs and `rtq status` show it.

The tests share the query, and each starts from what those before it left.
"""

import json
import math
import os
import re
import signal
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka.cimpl import NewTopic

from testbed.kafka import Kafka
from testbed.manifests import json_sink, json_source, unique
from testbed.monitoring import Prometheus, dashboard, rule_file
from testbed.process import Process
from testbed.programs import ROOT, rtq_binary, run, script, setting
from testbed.query import Namespace
from testbed.s3 import S3
from testbed.waiting import wait_for

METRIC = re.compile(r"(?<![\w:])rtq_[a-z0-9_]+")


class Scene:
    """Three stages on two workers, a suspended query, an invalid one and a scheduled one.

    Only the sink's topic is on the second broker, so freezing that stalls nothing else.
    """

    def __init__(self, cluster, kafka, namespace):
        self.cluster, self.kafka, self.namespace, self.sent = cluster, kafka, namespace.name, 0
        self.source, sink = self._topic_on(1), self._topic_on(2)
        self.output = kafka.reader(sink)
        watermark = {"column": "ts", "delay": "1 minute"}
        spec = {
            "sources": [
                json_source(
                    "events", self.source, "id INT, ts TIMESTAMP, pad STRING", watermark=watermark
                )
            ],
            "steps": [
                {"name": "once", "dropDuplicates": {"keys": ["id"], "withinWatermark": True}},
                {"name": "spread", "repartition": {"partitions": 2}},
            ],
            # A negative id makes a row that is too large for the sink.
            "sql": "SELECT id, IF(id < 0, repeat('x', 2000000), pad) AS pad FROM spread",
            "sink": json_sink(sink),
            "deadLetter": {"kafka": {"topic": self._topic_on(1)}},
            "shufflePartitions": 1,
            "compute": {"slotsPerWorker": 2},
        }
        spec["sink"]["kafka"]["properties"] = {"queue.buffering.max.messages": "10"}
        self.query = namespace.apply(spec, "flowing")
        self.suspended = namespace.apply(spec | {"suspend": True}, "resting")
        self.invalid = namespace.apply(spec | {"sql": "SELECT nothing FROM spread"}, "broken")
        yearly = {
            "sources": [json_source("events", self._topic_on(1), "id INT")],
            "sink": {"console": {}},
            "trigger": {"availableNow": {"schedule": "@yearly"}},
        }
        namespace.apply(yearly, "yearly").await_phase("Completed")
        self.query.await_phase("Running")

    def _topic_on(self, broker):
        name = unique("placed")
        topic = NewTopic(name, 1, replica_assignment=[[broker]])
        self.kafka.admin.create_topics([topic])[name].result()
        wait_for("its leader", lambda: self.kafka.leaders(name) == {0: broker})
        return name

    def send(self, count, pad=""):
        now, ids = datetime.now(UTC).isoformat(), range(self.sent, self.sent + count)
        self.kafka.produce(self.source, [{"id": n, "ts": now, "pad": pad} for n in ids])
        self.sent += count

    def rtq(self, *arguments):
        return run(rtq_binary(), *arguments, "--namespace", self.namespace)

    def view(self, *options):
        return json.loads(self.rtq("status", "flowing", "--output=json", *options))

    def selector(self, name="flowing"):
        return f'{{namespace="{self.namespace}", query="{name}"}}'

    def user(self, *rights):
        """The option that acts as someone who may read queries, and has these rights on pods."""
        name, kubectl = unique("user"), self.query.kubectl
        resources = ",".join(["realtimequeries.rtq.dev", *rights])
        kubectl("create", "role", name, "--verb=get,list,create", f"--resource={resources}")
        kubectl("create", "rolebinding", name, f"--role={name}", f"--user={name}")
        return f"--as={name}"


@pytest.fixture(scope="module")
def prometheus(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    with Prometheus(folder, cluster.state / "pki/admin.conf") as prometheus:
        yield prometheus


@pytest.fixture(scope="module")
def scene(cluster, prometheus):
    with (
        Kafka(setting("RTQ_TEST_KAFKA")) as kafka,
        Namespace(cluster, kafka, S3(setting("RTQ_TEST_S3"))) as namespace,
    ):
        yield Scene(cluster, kafka, namespace)


def test_prometheus_counts_what_happened_to_each_record(scene, prometheus):
    scene.send(100)
    prometheus.await_result(f"rtq_watermark_timestamp_seconds{scene.selector()} > time() - 600")
    # The watermark reaches the next stage ahead of whatever is sent now.
    now = datetime.now(UTC)
    late = {"id": 10**6, "ts": (now - timedelta(hours=1)).isoformat()}
    scene.kafka.produce(scene.source, [late, "not JSON", {"id": -1, "ts": now.isoformat()}])

    expected = {
        "rtq_source_records_total": 103,
        "rtq_source_lag_records": 0,
        "rtq_source_queuing_latency_seconds_count": 103,
        "rtq_stage_rows_total": 103 + 102 + 101,
        "rtq_late_rows_total": 1,
        "rtq_state_rows": 101,
        "rtq_sink_rows_total": 101,
        "rtq_e2e_latency_seconds_count": 101,
        "rtq_sink_errors_total": 1,
        "rtq_dead_letters_total": 2,
        "rtq_checkpoint_interval_seconds": 1,
        "rtq_worker_running": 2,
        "rtq_query_available_slots": 4,
    }
    for name, value in expected.items():
        prometheus.await_result(f"sum({name}{scene.selector()}) == {value}")


def test_every_metric_of_the_alerts_and_the_dashboard_is_scraped_and_documented(scene, prometheus):
    expressions = [rule["expr"] for rule in rule_file()["groups"][0]["rules"]]
    named = set(METRIC.findall(" ".join([*expressions, json.dumps(dashboard())])))
    assert len(named) > 25
    for name in named:
        prometheus.await_result(name)

    scraped = {it["metric"]["__name__"] for it in prometheus.query('{__name__=~"rtq_.*"}')}
    families = {re.sub(r"_(bucket|sum|count)$", "", name) for name in scraped}
    assert families == set(METRIC.findall((ROOT / "docs/operate/monitoring.md").read_text()))


def test_every_query_of_the_dashboard_has_a_value(scene, prometheus):
    variables = {"$namespace": scene.namespace, "$query": "flowing", "$__rate_interval": "5m"}
    targets = [it for panel in dashboard()["panels"] for it in panel.get("targets", [])]
    assert targets
    # A quantile needs rows between two scrapes.
    scene.send(10)
    for target in targets:
        expression = re.sub(r"\$\w+", lambda found: variables[found[0]], target["expr"])
        series = prometheus.await_result(f"({expression}) >= 0")
        assert all(math.isfinite(float(it["value"][1])) for it in series), expression
        for label in re.findall(r"{{(\w+)}}", target["legendFormat"]):
            assert label in series[0]["metric"], expression


def test_the_invalid_query_raises_an_alert_and_the_suspended_one_none(scene, prometheus):
    prometheus.await_result(f"rtq_query_phase{scene.selector('resting')}")
    [alert] = prometheus.await_result(f"ALERTS{scene.selector('broken')}")

    assert alert["metric"]["alertname"] == "RtqQueryStopped"
    assert prometheus.query(f"ALERTS{scene.selector('resting')}") == []
    assert {rule["health"] for rule in prometheus.api("rules")["groups"][0]["rules"]} == {"ok"}


def test_each_line_of_the_logs_is_json(scene):
    [worker, _] = scene.query.workers()
    operator = scene.cluster.operator_log(1000)
    for log in (scene.query.kubectl("logs", worker["metadata"]["name"]), operator):
        lines = [line for line in log.splitlines() if line and not line.startswith("--- ")]
        assert lines
        for line in lines:
            assert json.loads(line).keys() >= {"timestamp", "level", "message"}


def test_status_reads_live_figures_by_whichever_way_the_user_may(scene):
    assert scene.view(scene.user("pods", "pods/proxy"))["live"] == "proxy"
    assert scene.view(scene.user("pods", "pods/portforward"))["live"] == "portForward"

    scene.query.await_status("progress", lambda it: it.get("lastProgress"))
    text = scene.rtq("status", "flowing", scene.user("pods"))
    assert "not live: from status" in text
    assert 'cannot get resource "pods/proxy"' in text
    assert len(re.findall(r"rows/s  busy", text)) == 3


def test_status_watches_rates_until_it_is_interrupted(scene, tmp_path):
    arguments = ("status", "flowing", "--watch", "-ojson", "-n", scene.namespace)
    with Process(tmp_path / "watch", *arguments) as watch:

        def rates():
            lines = watch.stdout.split("\n")[:-1]
            progress = [json.loads(line)["status"]["lastProgress"] for line in lines]
            return [[it["processedRowsPerSecond"] for it in each["stages"]] for each in progress]

        def flowing():
            scene.send(20)
            return any(all(each) for each in rates())

        wait_for("rows in every stage", flowing, explain=lambda: watch.stderr)
        wait_for("the rates to fall", lambda: rates()[-1] == [0, 0, 0], explain=rates)
        os.kill(watch.pid, signal.SIGINT)
        assert (watch.wait(), watch.stderr) == (0, "")


def test_as_a_plugin_it_takes_the_contexts_namespace(scene, tmp_path):
    (tmp_path / "kubectl-rtq").symlink_to(rtq_binary())
    current = json.loads(scene.cluster.kubectl("config", "view", "--minify", "--output=json"))
    context = current["contexts"][0]["context"] | {"namespace": scene.namespace}
    extra = tmp_path / "extra.json"
    extra.write_text(json.dumps({"contexts": [{"name": "mine", "context": context}]}))
    files = f"{tmp_path / 'absent'}:{extra}:{os.environ['KUBECONFIG']}"
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "KUBECONFIG": files}

    text = run("kubectl", "rtq", "status", "rtq/resting", "--context=mine", env=env)
    assert text.startswith(f"{scene.namespace}/resting  Suspended")
    with pytest.raises(RuntimeError, match="no query `resting` in the namespace `default`"):
        run("kubectl", "rtq", "status", "resting", env=env)


def test_status_explains_an_invalid_query_and_restart_refuses_what_does_not_run(scene, tmp_path):
    scene.invalid.await_phase("Invalid")
    with Process(tmp_path / "status", "status", "broken", "-n", scene.namespace) as status:
        assert status.wait() == 1
        assert status.stdout.count("UNRESOLVED_COLUMN") == 1

    for name, why in (("broken", "is invalid"), ("resting", "is suspended")):
        with pytest.raises(RuntimeError, match=why):
            scene.rtq("restart", name)
    with pytest.raises(RuntimeError, match="cannot patch"):
        scene.rtq("restart", "flowing", scene.user())


@contextmanager
def frozen_sink():
    script("kafka", "freeze", 2)
    try:
        yield
    finally:
        script("kafka", "thaw", 2)


def test_status_names_the_stage_whose_sink_is_stalled(scene, prometheus):
    assert scene.view()["status"]["lastProgress"].get("bottleneck") is None
    # The producer is connected before the broker that it might ask first stops answering.
    producer, now = scene.kafka.producer(), datetime.now(UTC).isoformat()
    producer.list_topics(scene.source, timeout=60)
    with frozen_sink():
        for _ in range(400):
            row = {"id": scene.sent, "ts": now, "pad": "x" * 50_000}
            producer.produce(scene.source, json.dumps(row), partition=0)
            scene.sent += 1
        assert producer.flush(60) == 0

        def blocked():
            text = scene.rtq("status", "flowing")
            return len(re.findall(r"blocked \S+ 100%", text)) == 3 and text

        text = scene.query.wait_for("backpressure to reach the source", blocked)
        prometheus.await_result(f"rtq_sink_stalled{scene.selector()} == 1")
        prometheus.await_result(f"rtq_source_lag_records{scene.selector()} > 0")

    assert "Backpressure  stage 2 waits for the sink" in text
    assert re.findall(r"● stage (\d).*\n.*◀ bottleneck", text) == ["2"]
    scene.output.read(scene.sent)
    prometheus.await_result(f"rtq_sink_stalled{scene.selector()} == 0")


def test_restart_replaces_the_workers_and_repeats_nothing(scene, prometheus):
    before = set(scene.query.worker_uids())
    scene.rtq("restart", "flowing")

    scene.query.wait_for("new workers", lambda: len(set(scene.query.worker_uids()) - before) == 2)
    scene.send(10)
    scene.output.read(scene.sent)
    assert sorted(row["id"] for row in scene.output.read_to_end().rows) == list(range(scene.sent))
    prometheus.await_result(f"rtq_query_restarts_total{scene.selector()} == 1")


def test_a_deleted_querys_series_go_away(scene, prometheus):
    series = f'{{__name__=~"rtq_.*", namespace="{scene.namespace}", query="%s"}}'
    prometheus.await_result(series % "resting")

    scene.query.kubectl("delete", "rtq", "resting")

    wait_for("its series to go", lambda: not prometheus.query(series % "resting"))
    assert prometheus.query(series % "broken")
