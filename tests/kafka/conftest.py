"""Fixtures for the tests of Kafka's edges, which run the binary against real brokers."""

import pytest

from testbed.job import Job
from testbed.kafka import Kafka
from testbed.servers import kafka_server
from testbed.waiting import TIMEOUT, wait_for


@pytest.fixture
def new_job(cleanup, tmp_path, kafka):
    """`new_job(schema, partitions=2)` gives a Job that is not started yet."""
    return lambda *args, on=kafka, **kwargs: cleanup.enter_context(
        Job(tmp_path, on, *args, **kwargs)
    )


@pytest.fixture
def dead_letters(kafka):
    """`dead_letters(job, lateRows=True)` gives the job a dead-letter topic, and reads it."""

    def attach(job, **fields):
        topic = kafka.topic()
        job.spec["deadLetter"] = {"kafka": kafka.connection["kafka"] | {"topic": topic}, **fields}
        return kafka.reader(topic)

    return attach


@pytest.fixture(scope="session")
def fragile_server(tmp_path_factory):
    state = tmp_path_factory.mktemp("fragile") / "kafka"
    with kafka_server(state, properties={"auto.create.topics.enable": "true"}) as server:
        yield server


@pytest.fixture
def fragile(fragile_server, cleanup):
    """`broker, kafka = fragile`: a cluster to freeze or stop, which creates topics on demand."""
    kafka = cleanup.enter_context(Kafka(fragile_server.address))
    # A broker that the last test froze has no controller to name until it has registered again, and
    # an admin request that met it then would wait for minutes.
    wait_for("the controller", lambda: kafka.admin.list_topics(timeout=TIMEOUT).controller_id > 0)
    yield fragile_server, kafka
    fragile_server("start")
    fragile_server("thaw")
