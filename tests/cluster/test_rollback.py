"""An edit that passes preflight and then fails."""

import pytest

from testbed.health import judge
from testbed.query import condition_of

pytestmark = pytest.mark.concurrent

OTHER_KEYS = {
    "steps": [{"name": "once", "dropDuplicates": {"keys": ["id", "other"]}}],
    "reset": {"id": "new-keys", "dropState": ["once"]},
}


def test_a_failing_edit_is_rolled_back_with_its_reset_and_can_then_be_mended(namespace, sequence):
    query = namespace.apply(sequence.spec)
    query.await_phase("Running")
    assert sequence.duplicates() == 0
    query.await_committed(40)
    good = query.spec

    failing = {"sql": "SELECT id DIV (id - id) AS id FROM once"}
    query.edit(OTHER_KEYS | failing | {"trigger": {"realTime": "5 minutes"}})
    query.await_phase("Running")
    # Half of these repeat earlier numbers, which only the state that the edit dropped knows.
    sequence.send()

    def is_back(status):
        return (status["phase"], status.get("runningGeneration")) == ("Running", 1)

    stalled = condition_of(query.await_status("the first generation", is_back), "Stalled")
    assert (stalled["status"], stalled["reason"]) == ("True", "RolledBack")
    assert "DIVIDE_BY_ZERO" in stalled["message"]
    [(kstatus, argocd)] = judge([query.get()])
    assert (kstatus["status"], argocd["status"]) == ("Failed", "Degraded")
    assert query.notes("RolledBack") == [stalled["message"]]
    assert sequence.duplicates() == 0

    workers = query.worker_uids()
    query.edit(dict.fromkeys(query.spec) | good)
    query.await_reason("Running")
    assert query.worker_uids() == workers

    # The same reset is accepted and applied, as its first application was undone.
    query.edit(OTHER_KEYS)
    query.await_phase("Running")
    assert sequence.duplicates() > 0
