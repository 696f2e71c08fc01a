"""A query with several sinks, on real workers, topics and a table."""

import urllib.request

from testbed.manifests import json_sink, json_source
from testbed.postgres import SECRETS, postgres_server
from testbed.servers import LOOPBACK


def query(kafka, topic, *sinks):
    return {
        **kafka.connection,
        "sources": [json_source("s", topic, "n INT")],
        "steps": [{"name": "small", "sql": "SELECT n FROM s WHERE n % 100 < 10"}],
        "sql": "SELECT n % 3 AS k, sum(n) AS total FROM s GROUP BY 1",
        "shufflePartitions": 2,
        "trigger": {"realTime": "500ms"},
        "sinks": list(sinks),
    }


def totals(count):
    return [{"k": k, "total": sum(range(k, count, 3))} for k in range(3)]


def small(count):
    return [{"n": n} for n in range(count) if n % 100 < 10]


def test_a_topic_and_a_table_both_have_everything_after_a_worker_is_killed(
    kafka, workers, cleanup, tmp_path
):
    postgres = cleanup.enter_context(postgres_server(tmp_path / "postgres"))
    postgres.run("CREATE TABLE totals (k int PRIMARY KEY, total bigint)")
    source, out = kafka.topic(2), kafka.topic()
    sinks = [
        json_sink(out, name="alerts") | {"from": "small"},
        postgres.sink("totals") | {"name": "table"},
    ]
    running = workers(query(kafka, source, *sinks), 2, {"s": 2}, secrets=SECRETS)
    kafka.produce(source, [{"n": n} for n in range(500)])
    running.await_checkpoint()
    kafka.produce(source, [{"n": n} for n in range(500, 1000)])
    running.restart(1)
    kafka.produce(source, [{"n": n} for n in range(1000, 1500)])

    kafka.reader(out).await_latest(["n"], small(1500))
    expected = [(row["k"], row["total"]) for row in totals(1500)]
    postgres.await_rows("SELECT * FROM totals ORDER BY k", expected)


def test_a_new_sink_starts_at_the_checkpoint_and_is_counted_by_name(kafka, workers, tmp_path):
    source, old, new = kafka.topic(), kafka.topic(), kafka.topic()
    store = {"checkpointLocation": (tmp_path / "checkpoints").as_uri()}
    before = query(kafka, source) | store | {"sink": json_sink(old), "steps": []}
    del before["sinks"]
    kafka.produce(source, [{"n": n} for n in range(100)])
    running = workers(before, 1, {"s": 1})
    kafka.reader(old).await_latest(["k"], totals(100))
    running.stop()

    sinks = [json_sink(old, name="old"), json_sink(new, name="new") | {"from": "small"}]
    kafka.produce(source, [{"n": n} for n in range(100, 200)])
    running = workers(query(kafka, source, *sinks) | store, 1, {"s": 1})
    kafka.reader(old).await_latest(["k"], totals(200))
    running.await_checkpoint()

    assert kafka.reader(new).read_to_end().rows == small(200)[10:]
    assert [it["name"] for it in running[0].status()["progress"]["sinks"]] == ["old", "new"]
    with urllib.request.urlopen(f"http://{LOOPBACK}:{running[0].ports[1]}/metrics") as page:
        assert 'rtq_sink_rows_total{query="query",sink="new"} 10\n' in page.read().decode()


def test_preflight_points_at_the_sink_whose_topic_is_missing(kafka, workers):
    source = kafka.topic()
    sinks = [json_sink(kafka.topic(), name="a"), json_sink("no-such-topic", name="b")]
    sinks[1]["from"] = "small"
    errors = workers(query(kafka, source, *sinks), 0, {"s": 1}).preflight()
    assert [error["field"] for error in errors] == ["spec.sinks[1].kafka.topic"]
