"""The demo's part that runs on the cluster, and the objects that it would give to kind."""

import re
import sys

from testbed.programs import ROOT, run


def test_the_demo_shows_two_stages_two_pods_latency_and_an_advancing_checkpoint(cluster):
    output = run(sys.executable, ROOT / "dev/demo.py", "cluster", "--rounds", 2)

    assert len(re.findall(r"^stage \d", output, re.MULTILINE)) == 2
    assert re.search(r"results +p50 +[\d.]+ ms +p99 +[\d.]+ ms +\{\"card\"", output)
    first, second = re.findall(r"^card-velocity +Running +8/8 +2/2 +(\d+)", output, re.MULTILINE)
    assert int(first) < int(second)
    assert "equal SQLite's" in output


def test_the_api_server_accepts_the_examples_and_the_objects_for_kind(cluster):
    files = [*ROOT.glob("manifests/*.yaml"), ROOT / "dev/kind/services.yaml"]

    cluster.kubectl("apply", "--dry-run=server", *(f"--filename={file}" for file in files))
