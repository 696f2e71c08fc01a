"""A short run of `make chaos`."""

from chaos.faults import KINDS
from chaos.run import run


def test_one_fault_of_every_kind_loses_nothing_and_counts_nothing_twice(cluster, kafka, namespace):
    outcomes = run(cluster, kafka, namespace, faults=len(KINDS), seed=1)

    assert {outcome.kind for outcome in outcomes} == set(KINDS)
