"""manifests/debezium-mirror.yaml: a table's changes, from Avro into Postgres."""

import random
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
import yaml

from testbed.background import repeating
from testbed.manifests import secret
from testbed.postgres import PASSWORD, postgres_server
from testbed.programs import ROOT, setting
from testbed.query import condition_of
from testbed.registry import AvroProducer, record_schema, registry_server

pytestmark = [pytest.mark.concurrent, pytest.mark.xdist_group("heavy")]

EXAMPLE = (ROOT / "manifests/debezium-mirror.yaml").read_text()


def optional(kind):
    return (["null", kind], {"default": None})


# As Kafka Connect's Avro converter writes Debezium's schemas.
KEY = record_schema("Key", id="int")
ROW = record_schema(
    "Value",
    id="int",
    email="string",
    tier=optional({"type": "string", "connect.name": "io.debezium.data.Enum"}),
    balance=optional({"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 2}),
    tags=optional({"type": "array", "items": ["null", "string"]}),
    updated_at=optional({"type": "string", "connect.name": "io.debezium.time.ZonedTimestamp"}),
)
ENVELOPE = record_schema(
    "Envelope",
    before=optional(ROW),
    after=optional("Value"),
    source=record_schema("Source", connector="string", table="string"),
    op="string",
    ts_ms=optional("long"),
)


class Customers:
    """The source table, which is changed at random and tells of each change as Debezium does."""

    def __init__(self, producer):
        self.rows = {}
        self.records = 0
        self._producer = producer
        self._random = random.Random(8)

    def change(self, count=40):
        records = [record for _ in range(count) for record in self._change_one()]
        self._producer.produce(records)
        self.records += len(records)

    def _change_one(self):
        draw = self._random
        # The keys move on, so a change that was lost isn't hidden by later ones.
        key = {"id": self.records // 4 + draw.randrange(40)}
        before, after = self.rows.pop(key["id"], None), None
        if before is None or draw.random() > 0.25:
            time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(microseconds=draw.randrange(10**13))
            after = self.rows[key["id"]] = key | {
                "email": f"o'{draw.random()}@example.com",
                "tier": draw.choice(["basic", "gold", None]),
                "balance": Decimal(draw.randrange(-(10**9), 10**9)).scaleb(-2),
                "tags": draw.choice([None, [], ['a "b"', None, "é,{}"]]),
                "updated_at": f"{time:%Y-%m-%dT%H:%M:%S.%fZ}",
            }
        op = "c" if before is None else "u" if after else "d"
        source = {"connector": "postgresql", "table": "customers"}
        event = (key, {"before": before, "after": after, "source": source, "op": op})
        # A compacted topic may have kept only a delete's tombstone.
        return [event] if after else [event, (key, None)][draw.randrange(2) :]

    def await_copy(self, postgres):
        time = """to_char(updated_at, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')"""
        copy = f"SELECT id, email, tier::text, balance, tags, {time} FROM customers"
        postgres.await_rows(copy, [tuple(row.values()) for row in self.rows.values()])


def test_a_mirror_ends_equal_to_its_source_through_a_deleted_pod_and_a_database_restart(
    cluster, namespace, kafka, cleanup, tmp_path
):
    host = setting("KAFKA_HOST")
    postgres = cleanup.enter_context(postgres_server(tmp_path / "postgres", host))
    registry = cleanup.enter_context(registry_server(tmp_path / "registry", host))
    postgres.run(f"CREATE ROLE rtq LOGIN PASSWORD '{PASSWORD}'")
    postgres.run("".join(re.findall(r"^#   (.*)", EXAMPLE, re.MULTILINE)))
    values = {"password": PASSWORD, "ca.crt": postgres.pem("ca.crt")}
    cluster.apply(secret("mirror-db", values), namespace=namespace.name)
    topic = kafka.topic(4)
    source = Customers(AvroProducer(kafka, registry, topic, ENVELOPE, KEY))
    source.change(1000)

    spec = yaml.safe_load(EXAMPLE)["spec"] | registry.connection(kafka)
    del spec["checkpointLocation"]
    spec["sources"][0]["kafka"]["subscribe"] = topic
    spec["sink"]["postgres"] |= {"host": host, "port": postgres.port, "database": "postgres"}
    postgres.run("REVOKE DELETE ON customers FROM rtq")
    refused = namespace.apply(spec, "refused")
    [error] = refused.await_phase("Invalid")["validationErrors"]
    assert (error["code"], error["field"]) == ("POSTGRES_PERMISSION_DENIED", "spec.sink.postgres")
    refused.kubectl("delete", "rtq", refused.name)
    postgres.run("GRANT DELETE ON customers TO rtq")
    query = namespace.apply(spec)
    assert query.await_phase()["plan"]["workers"] == 2
    source.await_copy(postgres)

    writers = "SELECT pid FROM pg_stat_activity WHERE application_name LIKE 'rtq % writing'"
    with repeating(source.change, every=0.1):
        old = set(postgres.run(writers))
        assert len(old) == 2
        query.delete_pod(query.workers()[1], force=True)
        query.wait_for("new sessions", lambda: len(set(postgres.run(writers)) - old) == 2)

        postgres.server("kill")
        status = query.await_status(
            "Degraded", lambda it: condition_of(it, "Degraded")["status"] == "True"
        )
        assert "Postgres" in condition_of(status, "Degraded")["message"]
        postgres.server("start")

    query.await_committed(source.records)
    source.await_copy(postgres)
    assert PASSWORD not in query.describe()
