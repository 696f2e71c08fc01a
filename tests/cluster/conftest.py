"""Fixtures for the tests that run under dev/with-cluster.sh."""

import pytest

from testbed.cluster import Cluster
from testbed.query import Namespace
from testbed.sequence import Sequence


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
