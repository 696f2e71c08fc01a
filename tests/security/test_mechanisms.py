"""Each way of connecting, on every client that a query opens, against Apache Kafka."""

import base64

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions

from testbed.manifests import secret, unique
from testbed.waiting import wait_for


@pytest.fixture(autouse=True)
def _preflight_tries_again(monkeypatch, _preflight_tries_once):
    """As on a cluster. A new JVM's first handshakes can take longer than one try."""
    monkeypatch.delenv("RTQ_PREFLIGHT_RETRY_SECONDS")


def over_plaintext(job, _):
    job.with_password("PLAIN", "CLEAR")
    job.spec["kafka"]["properties"] = {"security.protocol": "SASL_PLAINTEXT"}


def with_authority_saved_on_windows(job, _):
    job.connect("TLS").secret("ca.crt", "\ufeff" + job.values["ca.crt"].replace("\n", "\r\n"))


MECHANISMS = {
    "TLS": with_authority_saved_on_windows,
    "mutual TLS": lambda job, _: job.with_certificate(),
    "PLAIN": lambda job, _: job.with_password("PLAIN"),
    "SCRAM-SHA-256": lambda job, _: job.with_password("SCRAM-SHA-256"),
    "SCRAM-SHA-512": lambda job, _: job.with_password("SCRAM-SHA-512"),
    "OAUTHBEARER": lambda job, provider: job.with_tokens(provider),
    "Event Hubs": lambda job, _: job.with_connection_string(),
    "PLAIN without TLS": over_plaintext,
    "SCRAM without TLS": lambda job, _: job.with_password(listener="CLEAR"),
}


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_preflight_source_sink_dead_letters_and_group_all_connect(
    new_job, broker, provider, mechanism
):
    job, dead, group = new_job(), broker.kafka.topic(), unique("group")
    job.spec["deadLetter"] = {"kafka": {"topic": dead}}
    job.source["kafka"]["groupId"] = group
    job.rights += [("WRITE", dead), ("READ", group, "GROUP")]
    MECHANISMS[mechanism](job, provider)
    broker.kafka.produce(job.input, ["not JSON"])
    job.start().assert_healthy()

    def committed():
        asked = broker.kafka.admin.list_consumer_group_offsets(
            [ConsumerGroupTopicPartitions(group)]
        )
        return [place.offset for place in asked[group].result().topic_partitions]

    assert broker.kafka.reader(dead).read(1).messages[0].value() == b"not JSON"
    wait_for("the group's offsets", lambda: committed() == [job.sent + 1])
    assert job.workers.preflight() == []
    # The worker's five clients share a token, and so do preflight's three.
    assert len(provider.issued) == (2 if mechanism == "OAUTHBEARER" else 0)
    job.assert_no_leak()


def test_a_sink_on_other_brokers_is_not_given_the_shared_login(new_job, kafka):
    job, elsewhere = new_job().with_password(), kafka.topic()
    job.sink["kafka"] = {"bootstrapServers": kafka.bootstrap_servers, "topic": elsewhere}
    job.start().send(3)
    assert kafka.reader(elsewhere).read(3).rows == [{"a": 0}, {"a": 1}, {"a": 2}]


def test_a_local_run_takes_secrets_from_its_manifest(new_job, rtq_run):
    job = new_job().with_password()
    encoded = base64.encodebytes(job.values.pop("ca.crt").encode()).decode()
    # Where both have a key, stringData wins, as in Kubernetes.
    document = secret("kafka", job.values) | {"data": {"ca.crt": encoded, "password": "b2xk"}}
    process = rtq_run(job.spec, beside=[document])
    job.send(3)
    job.output.read_until(
        "3 rows", lambda: len(job.output.rows) == 3, explain=lambda: process.stderr
    )
    assert process.stop() == 0

    without = rtq_run(job.spec)
    assert without.wait() == 1
    assert "[SECRET_NOT_FOUND] Can't read the key `ca.crt` of the Secret `kafka`" in without.stderr


def test_event_hubs_gets_no_record_over_its_limit_whatever_the_topic_allows(new_job, broker):
    job, dead = new_job().without_formats(), broker.kafka.topic()
    job.spec["deadLetter"] = {"kafka": {"topic": dead}}
    job.rights += [("WRITE", dead), ("DESCRIBE_CONFIGS", job.output.topic)]
    broker.kafka.produce(job.input, [b"x" * 1_047_000, b"y" * 990_000])
    job.with_connection_string().start()
    assert [len(it.value()) for it in job.output.read(1).messages] == [990_000]
    [letter] = broker.kafka.reader(dead).read(1).messages
    assert dict(letter.headers())["rtq.error.code"] == b"KAFKA_RECORD_TOO_LARGE"


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_each_codec_is_read_and_written(new_job, broker, codec):
    job = new_job().connect("TLS")
    job.source["schema"] = "a INT, text STRING"
    job.sink["kafka"]["properties"] = {"compression.type": codec}
    rows = [{"a": a, "text": "again " * 200} for a in range(100)]
    broker.kafka.produce(job.input, rows, {"compression.type": codec})
    assert job.start().output.read(100).rows == rows
    assert broker.codecs(job.input) == broker.codecs(job.output.topic) == {codec}
