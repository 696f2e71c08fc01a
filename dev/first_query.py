"""Follows docs/operate/install.md with a packaged chart, and checks the query's totals.

test-install.sh runs this, as `first_query.py CHART MANIFEST`.
"""

import sys
from pathlib import Path

import yaml

from testbed.cluster import OPERATOR_NAMESPACE, RELEASE, REPOSITORY, Cluster
from testbed.kafka import Kafka
from testbed.payments import card_velocity, payments
from testbed.programs import rtq_binary, run, setting
from testbed.s3 import CREDENTIALS, S3


def show(*command: str | Path) -> None:
    print("$", *command, flush=True)
    print(run(*command), flush=True)


def point_at_our_servers(manifest: Path, kafka: Kafka) -> None:
    query = yaml.safe_load(manifest.read_text())
    query["spec"] |= kafka.connection | S3(setting("RTQ_TEST_S3")).checkpoints()
    query["spec"]["pod"] = {"envFrom": [{"secretRef": {"name": "checkpoint-store"}}]}
    query["spec"]["sources"][0]["kafka"]["subscribe"] = kafka.topic(4)
    query["spec"]["sink"]["kafka"]["topic"] = kafka.topic(4)
    manifest.write_text(yaml.safe_dump(query))


def main() -> None:
    chart, manifest = map(Path, sys.argv[1:])
    version = run(rtq_binary(), "--version").split()[-1]
    # The chart's default tag must be the binary's version.
    Cluster().load_image(version)
    show(
        *("helm", "install", RELEASE, chart, "--namespace", OPERATOR_NAMESPACE),
        *("--create-namespace", "--wait", "--set", f"image.repository={REPOSITORY}"),
    )
    keys = (f"--from-literal={key}={value}" for key, value in CREDENTIALS.items())
    show("kubectl", "create", "secret", "generic", "checkpoint-store", *keys)

    with Kafka(setting("RTQ_TEST_KAFKA")) as kafka:
        point_at_our_servers(manifest, kafka)
        show(rtq_binary(), "validate", manifest)
        show("kubectl", "apply", "--filename", manifest)
        show("kubectl", "wait", "--for=condition=Ready", "--timeout=5m", "--filename", manifest)

        spec, sent = yaml.safe_load(manifest.read_text())["spec"], payments(range(2000))
        kafka.produce(spec["sources"][0]["kafka"]["subscribe"], sent)
        results = kafka.reader(spec["sink"]["kafka"]["topic"])
        results.await_latest(["card", "minute"], card_velocity(sent))
    show("kubectl", "get", "rtq")
    print(f"The totals of all {len(sent):,} payments equal SQLite's.")


if __name__ == "__main__":
    main()
