"""The command behind `make chaos`. It runs under dev/with-cluster.sh."""

import argparse
import random

import chaos
from chaos.faults import KINDS
from chaos.run import run
from testbed.cluster import Cluster
from testbed.kafka import Kafka
from testbed.programs import setting
from testbed.query import Namespace
from testbed.s3 import S3

parser = argparse.ArgumentParser(prog="chaos", description=chaos.__doc__)
parser.add_argument("--faults", type=int, default=100)
parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
kinds = {kind.name.replace(" ", "-"): kind for kind in KINDS}
parser.add_argument(
    "--alone", nargs="+", choices=kinds, default=[], help="only these, one at a time"
)
arguments = parser.parse_args()

cluster = Cluster()
cluster.deploy()
with (
    Kafka(setting("RTQ_TEST_KAFKA")) as kafka,
    Namespace(cluster, kafka, S3(setting("RTQ_TEST_S3"))) as namespace,
):
    alone = [kinds[name] for name in arguments.alone]
    run(cluster, kafka, namespace, arguments.faults, arguments.seed, alone)
