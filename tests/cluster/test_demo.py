"""The demo's part that runs on the cluster."""

import re
import sys

import pytest

from testbed.programs import ROOT, run

pytestmark = pytest.mark.concurrent


def test_the_demo_shows_two_stages_two_pods_latency_and_an_advancing_checkpoint(cluster):
    output = run(sys.executable, ROOT / "dev/demo.py", "cluster", "--rounds", 2)

    assert len(re.findall(r"^stage \d", output, re.MULTILINE)) == 2
    assert re.search(r"results +p50 +[\d.]+ ms +p99 +[\d.]+ ms +\{\"card\"", output)
    first, second = re.findall(r"^card-velocity +Running +8/8 +2/2 +(\d+)", output, re.MULTILINE)
    assert int(first) < int(second)
    assert "equal SQLite's" in output
