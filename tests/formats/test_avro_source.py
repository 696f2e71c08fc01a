"""Avro from Confluent's serializers, with Apicurio's registry."""

import datetime as dt
import json
import random
import uuid
from decimal import Decimal

from testbed.kafka import Record
from testbed.manifests import json_sink, manifest, secret, unique
from testbed.programs import rtq_binary, run
from testbed.registry import AvroProducer, record_schema

WHEN = dt.datetime(2024, 7, 4, 9, 15, 30, 250_001, dt.UTC)
MICROS = 1_720_084_530_250_001


def logical(base, name, /, **more):
    return {"type": base, "logicalType": name, **more}


def debezium(base, name):
    return {"type": base, "connect.version": 1, "connect.name": f"io.debezium.time.{name}"}


def avro_query(kafka, registry, topic, **source):
    topics = {"subscribe": topic, "startingOffsets": "earliest"}
    source = {"name": "s", "kafka": topics, "format": "avro", **source}
    return registry.connection(kafka) | {"sources": [source]}


def envelope(columns):
    row = record_schema("Value", **columns)
    source = record_schema("Source", db="string", table="string", lsn=["null", "long"])
    return record_schema(
        "Envelope", before=["null", row], after=["null", "Value"], source=source, op="string"
    )


def test_each_type_becomes_sparks(kafka, registry, rows_of):
    variable = record_schema("io.debezium.data.VariableScaleDecimal", scale="int", value="bytes")
    fixed_money = {"name": "Money", "size": 9, "precision": 20, "scale": 4}
    money = logical("bytes", "decimal", precision=6, scale=2)
    local, zoned = "2024-07-04 09:15:30.25", "2024-07-04 11:15:30.25"
    # Avro's type, a value, and then Spark's type and the value as its text.
    cases = [
        ("boolean", True, "boolean", "true"),
        ("int", -(2**31), "int", "-2147483648"),
        ("long", 2**63 - 1, "bigint", "9223372036854775807"),
        ("float", 0.5, "float", "0.5"),
        ("double", -1e300, "double", "-1.0E300"),
        ("string", "é😀", "string", "é😀"),
        ("bytes", b"ab", "binary", "ab"),
        ({"type": "fixed", "name": "Pair", "size": 2}, b"cd", "binary", "cd"),
        ({"type": "enum", "name": "Size", "symbols": ["S", "L"]}, "L", "string", "L"),
        ({"type": "array", "items": ["null", "int"]}, [1, None], "array<int>", "[1, null]"),
        ({"type": "map", "values": "long"}, {"a": 1}, "map<string,bigint>", "{a -> 1}"),
        (record_schema("Inner", n="int"), {"n": 1}, "struct<n:int>", "{1}"),
        (["string", "null"], None, "string", None),
        (["int", "long"], 1, "bigint", "1"),
        (["null", "float", "double"], 0.5, "double", "0.5"),
        (["null", "int", "string"], "a", "struct<member0:int,member1:string>", "{null, a}"),
        (money, Decimal("-12.50"), "decimal(6,2)", "-12.50"),
        (logical("fixed", "decimal", **fixed_money), Decimal("-0.01"), "decimal(20,4)", "-0.0100"),
        (logical("string", "uuid"), uuid.UUID(int=1), "string", str(uuid.UUID(int=1))),
        (logical("int", "date"), WHEN.date(), "date", "2024-07-04"),
        (logical("int", "time-millis"), dt.time(0, 0, 1), "int", "1000"),
        (logical("long", "time-micros"), dt.time(0, 0, 1), "bigint", "1000000"),
        (logical("long", "timestamp-millis"), WHEN, "timestamp", zoned),
        (logical("long", "timestamp-micros"), WHEN, "timestamp", zoned + "0001"),
        (logical("long", "local-timestamp-micros"), MICROS, "timestamp_ntz", local + "0001"),
        (debezium("int", "Date"), -1, "date", "1969-12-31"),
        (debezium("long", "Timestamp"), MICROS // 1000, "timestamp_ntz", local),
        (["null", debezium("long", "MicroTimestamp")], MICROS, "timestamp_ntz", local + "0001"),
        (debezium("string", "ZonedTimestamp"), "2024-07-04T09:15:30.25Z", "timestamp", zoned),
        (variable, {"scale": 3, "value": b"\xff\x00"}, "decimal(38,18)", "-0.256" + "0" * 15),
    ]  # fmt: skip
    named = {f"c{number}": case for number, case in enumerate(cases)}
    topic = unique("types")
    schema = record_schema("All", **{name: case[0] for name, case in named.items()})
    value = registry.serializer(topic, schema)({name: case[1] for name, case in named.items()})
    columns = ", ".join(f"array(typeof({name}), string({name})) AS {name}" for name in named)
    spec = avro_query(kafka, registry, topic) | {"timeZone": "Europe/Rome"}

    [row] = rows_of(spec | {"sql": f"SELECT {columns} FROM s"}, [{"value": value}])
    assert row == {name: list(case[2:]) for name, case in named.items()}

    last = f"c{len(cases) - 1}"
    skipping = spec | {"sql": f"SELECT {last} FROM s"}
    assert rows_of(skipping, [{"value": value}]) == [{last: -0.256}]


def test_names_that_only_the_specification_forbids_are_read(kafka, registry, gateway, rows_of):
    sizes = {"type": "enum", "name": "Size", "symbols": ["x-large"]}
    items = {"type": "array", "items": record_schema("Item", **{"größe": sizes, "a`b c": "int"})}
    schema = record_schema("Value", **{"line-items": items}) | {"namespace": "my-db.public.1st"}
    entry = {"id": 1, "schema": json.dumps(schema)}
    gateway.canned = {"/subjects/orders-value/versions/latest": entry, "/schemas/ids/1": entry}
    spec = avro_query(kafka, registry, "orders")
    spec["kafka"]["schemaRegistry"] = gateway.connection
    login = secret("registry", {"password": gateway.password})

    rows = rows_of(spec, [{"value": b"\0\0\0\0\1\2\0\4\0"}], beside=[login])
    assert rows == [{"line-items": [{"größe": "x-large", "a`b c": 2}]}]


def test_interleaved_versions_are_each_read_by_their_writers_schema(kafka, registry, rtq_run):
    def kinds(*symbols):
        return {"type": "enum", "name": "Kind", "symbols": symbols}

    topic, pinned, declared = kafka.topic(), kafka.topic(), kafka.topic()
    old = record_schema("Order", id="int", kind=kinds("BUY", "SELL"))
    site = ("string", {"default": "shop"})
    new = record_schema("Order", site=site, id="long", kind=kinds("GIFT", "BUY", "SELL"))
    first, second = registry.serializer(topic, old), registry.serializer(topic, new)
    written = [{"id": 1, "kind": "SELL"}, {"site": "web", "id": 2**40, "kind": "GIFT"}]
    kafka.produce(topic, [first(written[0]), second(written[1])] * 2)
    rtq_run(avro_query(kafka, registry, topic) | {"sink": json_sink(pinned)})
    columns = "id BIGINT, kind STRING, site STRING"
    rtq_run(avro_query(kafka, registry, topic, schema=columns) | {"sink": json_sink(declared)})

    output = kafka.reader(pinned)
    assert output.read(4).rows == [written[0] | {"site": "shop"}, written[1]] * 2
    assert kafka.reader(declared).read(4).rows == written * 2

    # A version that is newer than the running query's.
    later = record_schema("Order", note=("string", {"default": ""}), id="long")
    kafka.produce(topic, [registry.serializer(topic, later)({"note": "new", "id": 5})])
    assert output.read(5).rows[-1] == {"site": "shop", "id": 5}


def test_a_wide_envelope_is_pinned_and_its_deletes_and_tombstones_are_read(
    kafka, registry, preflight, workers, tmp_path
):
    words = ["customer", "billing", "shipping", "order", "account", "address", "status", "code"]
    words += ["total", "amount", "created", "updated", "tax", "currency", "region", "contact"]
    words += ["phone", "email", "external", "reference", "type", "date"]
    types = ["string", "long", "boolean", debezium("long", "MicroTimestamp")]
    choose = random.Random(1)
    columns = {
        "_".join(choose.sample(words, 3)): ["null", choose.choice(types)] for _ in range(400)
    }
    topic, output = kafka.topic(), kafka.reader(kafka.topic())
    schema, key = envelope({"id": "int"} | columns), record_schema("Key", id="int")
    row, source = {"id": 7}, {"db": "shop", "table": "orders"}
    AvroProducer(kafka, registry, topic, schema, key).produce(
        [
            (row, {"after": row, "source": source, "op": "c"}),
            (row, {"before": row, "source": source, "op": "d"}),
            (row, None),
        ]
    )
    spec = avro_query(kafka, registry, topic, keyFormat="avro") | {
        "sql": "SELECT _key.id AS k, op, after.id, _metadata.value IS NULL AS gone FROM s",
        "sink": json_sink(output.topic),
        "checkpointLocation": (tmp_path / "checkpoints").as_uri(),
    }

    report = preflight(spec)
    assert report["errors"] == []
    workers(spec, 1, {}, config={"facts": report["facts"]})
    assert output.read(3).rows == [
        {"k": 7, "op": "c", "id": 7, "gone": False},
        {"k": 7, "op": "d", "gone": False},
        {"k": 7, "gone": True},
    ]

    # The operator plans from the facts alone.
    request = {"spec": spec | {"checkpointLocation": "s3://a/b"}, "spot_labels": []}
    verdict = run(
        rtq_binary(), "check-spec", stdin=json.dumps(request | {"facts": report["facts"]})
    )
    assert json.loads(verdict)["Ok"]["plan"]["requiredSlots"] == 1


def test_preflight_names_a_schema_that_is_missing_endless_or_too_wide(kafka, registry, preflight):
    def error(schema):
        topic = kafka.topic()
        if schema:
            registry.register(f"{topic}-value", schema)
        [found] = preflight(avro_query(kafka, registry, topic))["errors"]
        assert "eclare" in found["message"]
        return found["code"]

    assert error(None) == "SCHEMA_SUBJECT_NOT_FOUND"
    assert error(record_schema("Node", next=["null", "Node"])) == "AVRO_SCHEMA_UNUSABLE"
    wide = record_schema("Wide", **{f"c{uuid.uuid4().hex * 6}": "int" for _ in range(3000)})
    assert error(wide) == "PREFLIGHT_REPORT_TOO_LARGE"


def test_validate_says_what_waits_for_the_registry():
    source = {"name": "s", "kafka": {"subscribe": "orders"}, "format": "avro"}
    kafka = {"bootstrapServers": "kafka:9092", "schemaRegistry": {"url": "http://registry:8081"}}
    spec = {"kafka": kafka, "sources": [source], "sink": {"console": {}}}
    said = run(rtq_binary(), "validate", "-", stdin=json.dumps(manifest(spec)))
    assert "the columns of the subject `orders-value`" in said


def test_references_are_followed(kafka, registry, gateway, rows_of):
    # This registry's API takes no references, so the gateway gives the answers that have them.
    def entry(schema, *subjects):
        references = [{"name": f"shop.{it}", "subject": it, "version": 1} for it in subjects]
        return {"id": 1, "schema": json.dumps(schema), "references": references}

    city = record_schema("shop.City", name="string")
    address = record_schema("shop.Address", city="City")
    order = record_schema("shop.Order", to="Address", via="shop.City")
    gateway.canned = {
        "/subjects/City/versions/1": entry(city),
        "/subjects/Address/versions/1": entry(address, "City"),
        "/subjects/orders-value/versions/latest": entry(order, "Address", "City"),
        "/schemas/ids/1": entry(order, "Address", "City"),
    }
    spec = avro_query(kafka, registry, "orders")
    spec["sources"][0]["kafka"]["schemaRegistry"] = gateway.connection
    login = secret("registry", {"password": gateway.password})

    rows = rows_of(spec, [{"value": b"\0\0\0\0\1\x02a\x02b"}], beside=[login])
    assert rows == [{"to": {"city": {"name": "a"}}, "via": {"name": "b"}}]


def test_json_stands_for_avro_in_a_file_and_then_no_registry_is_asked(kafka, gateway, rows_of):
    source = {"name": "s", "kafka": {"subscribe": "a"}, "format": "avro", "schema": "id INT"}
    gateway.outage = 503
    connection = kafka.connection["kafka"] | {"schemaRegistry": gateway.connection}
    assert rows_of({"kafka": connection, "sources": [source]}, b'{"id":1}\n') == [{"id": 1}]


def test_bad_records_are_dead_letters_with_their_own_causes(kafka, registry, rtq_run):
    topic, output, dead = kafka.topic(), kafka.topic(), kafka.topic()
    good = registry.serializer(topic, record_schema("R", id="int"))
    other = registry.serializer(unique("other"), record_schema("R", id="string"))
    key = registry.serializer(topic, "string", key=True)
    bad = [
        (b"\0\x7f\xff\xff\xff\x02", key("k"), "SCHEMA_ID_NOT_FOUND"),
        (b'{"id": "canary"}', key("k"), "MALFORMED_RECORD_IN_PARSING"),
        (other({"id": "canary"}), key("k"), "AVRO_INCOMPATIBLE_READ_TYPE"),
        (good({"id": 2}), b"canary", "MALFORMED_RECORD_IN_PARSING"),
    ]
    records = [Record(value, key) for value, key, _ in bad]
    kafka.produce(topic, [Record(good({"id": 1}), key("a")), *records, good({"id": 3})])
    spec = avro_query(kafka, registry, topic, keyFormat="avro")
    spec |= {"sql": "SELECT *, _key AS k FROM s", "sink": json_sink(output)}
    stopped = rtq_run(spec | {"sink": {"console": {}}})
    process = rtq_run(spec | {"deadLetter": {"kafka": {"topic": dead}}})

    assert kafka.reader(output).read(2).rows == [{"id": 1, "k": "a"}, {"id": 3}]
    letters = kafka.reader(dead).read(len(bad)).messages
    causes = [dict(letter.headers())["rtq.error.code"].decode() for letter in letters]
    assert [(it.value(), it.key(), cause) for it, cause in zip(letters, causes, strict=True)] == bad
    assert stopped.wait() == 1
    assert "has no schema 2147483647" in stopped.stderr
    assert "canary" not in process.stderr + str([letter.headers() for letter in letters])
