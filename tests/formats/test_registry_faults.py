"""A registry that is down, or that refuses the query."""

import json
from urllib.parse import urlsplit

import pytest

from testbed.certificates import Authority
from testbed.job import Job
from testbed.registry import record_schema
from testbed.servers import LOOPBACK, free_ports
from testbed.stand_ins import as_it_comes, relay


@pytest.fixture
def job(cleanup, tmp_path, kafka, gateway):
    job = cleanup.enter_context(Job(tmp_path, kafka, "id INT"))
    job.source["format"] = "avro"
    job.spec["kafka"]["schemaRegistry"] = gateway.connection
    job.secrets = {"registry": {"password": gateway.password}}
    return job


def test_records_wait_for_a_registry_that_is_down_and_none_is_a_dead_letter(
    job, kafka, registry, gateway
):
    def version(*more):
        optional = dict.fromkeys(more, ("int", {"default": 0}))
        return registry.serializer(job.input, record_schema("R", id="int", **optional))

    def await_degraded(code, text):
        job.await_status(text, lambda it: text in json.dumps(it.get("degraded", [])))
        assert job.await_degraded()["code"] == code

    dead = kafka.topic()
    job.spec["deadLetter"] = {"kafka": {"topic": dead}}
    first, second, third = version(), version("a"), version("a", "b")
    kafka.produce(job.input, [first({"id": 1})])
    job.start().output.read(1)

    gateway.outage = 503
    kafka.produce(job.input, [first({"id": 2})])
    job.output.read(2)
    kafka.produce(job.input, [second({"id": 3}), first({"id": 4})])
    await_degraded("SCHEMA_REGISTRY_UNAVAILABLE", "503")
    # Checkpoints go on in front of the waiting records, so a restart reads those again.
    job.workers.await_checkpoint()
    gateway.outage = 404
    job.start()
    await_degraded("SCHEMA_REGISTRY_UNAVAILABLE", "its path")
    gateway.outage = 403
    await_degraded("SCHEMA_REGISTRY_ACCESS_DENIED", "denied")
    gateway.outage = None
    job.output.read(4)

    old_password, gateway.password = gateway.password, "canary-rotated"
    kafka.produce(job.input, [third({"id": 5})])
    await_degraded("SCHEMA_REGISTRY_AUTHENTICATION_FAILED", "password")
    told = job.workers.told()
    job.workers.set_secret("registry", {"password": gateway.password})
    job.await_caught_up()
    job.await_status("no trouble", lambda it: not it["degraded"])

    assert job.output.read_to_end().rows == [{"id": n} for n in range(1, 6)]
    assert kafka.end_offsets(dead) == {0: 0}
    assert old_password not in told


def test_a_sink_waits_for_its_registry(cleanup, tmp_path, kafka, registry):
    job, address = cleanup.enter_context(Job(tmp_path, kafka)), f"{LOOPBACK}:{free_ports(1)[0]}"
    real = urlsplit(registry.url)
    job.sink["format"] = "avro"
    job.sink["kafka"]["schemaRegistry"] = {"url": f"http://{address}{real.path}"}
    kafka.produce(job.input, [{"a": 1}])

    fault = job.launch().await_status("an outage", lambda it: it.get("fault"))["fault"]
    assert fault["code"] == "SCHEMA_REGISTRY_UNAVAILABLE"
    with relay(address, real.netloc, as_it_comes):
        assert registry.read(job.output.read(1).messages[0]) == {"a": 1}


def test_preflight_tells_a_login_a_certificate_and_an_address_apart(
    job, gateway, preflight, tmp_path
):
    def codes(password=gateway.password, **changes):
        job.spec["kafka"]["schemaRegistry"] = gateway.connection | changes
        report = preflight(job.spec, password)
        assert "canary" not in json.dumps(report)
        return [error["code"] for error in report["errors"]]

    assert codes() == []
    assert codes("canary-wrong") == ["SCHEMA_REGISTRY_AUTHENTICATION_FAILED"]
    assert codes(ca=Authority(tmp_path).root.pem) == ["SCHEMA_REGISTRY_TLS_FAILED"]
    assert codes(ca=None) == ["SCHEMA_REGISTRY_TLS_FAILED"]
    assert codes(url=f"https://{LOOPBACK}:{free_ports(1)[0]}") == ["SCHEMA_REGISTRY_UNAVAILABLE"]
    assert codes(url=gateway.connection["url"] + "/wrong") == ["SCHEMA_REGISTRY_UNAVAILABLE"]
