"""Fixtures for the tests that run under dev/with-cluster.sh.

A test has the cluster to itself, unless it is marked `concurrent`. Mark it only if it keeps to its
namespace: it changes no node, no shared broker or store, and neither the operator nor its chart. It
should also ask for fewer than 20 slots, as a larger query takes the CPU from its neighbours. The
concurrent tests that need much CPU share the xdist group `heavy`, so they run one at a time.
"""

import os

import pytest

from testbed.cluster import Cluster
from testbed.query import Namespace
from testbed.sequence import Sequence


def pytest_runtest_setup(item):
    if "PYTEST_XDIST_WORKER" in os.environ and not item.get_closest_marker("concurrent"):
        pytest.fail("this test needs the cluster to itself; use -n only with `-m concurrent`")


@pytest.fixture(scope="session")
def cluster():
    """The cluster, with the chart installed from RTQ_BIN. A test undoes what it does to either."""
    cluster = Cluster()
    cluster.deploy()
    return cluster


@pytest.fixture
def namespace(cluster, kafka, s3):
    """A new namespace: `namespace.apply(spec)` returns a Query."""
    with Namespace(cluster, kafka, s3) as namespace:
        yield namespace


@pytest.fixture
def sequence(kafka):
    return Sequence(kafka)
