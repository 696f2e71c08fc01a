"""What brings a reconcile, and what doesn't."""

import re
from urllib.request import urlopen

from testbed.control_plane.worker import BUSY
from testbed.query import batch_id
from testbed.servers import LOOPBACK, free_ports


def test_a_running_query_is_polled_far_more_often_than_it_is_reconciled(plane, operator, apply):
    [port] = free_ports(1)
    operator(f"--http={LOOPBACK}:{port}")
    query = apply(pod={"annotations": {BUSY: "true"}})
    query.await_phase("Running")
    worker = query.workers()[0]

    def counts_at_next_progress():
        shown = batch_id(query.status())
        query.await_status("progress", lambda it: batch_id(it) > shown)
        with urlopen(f"http://{LOOPBACK}:{port}/metrics") as response:
            metrics = response.read().decode()
        reconciles = re.search(r"reconcile_duration_seconds_count (\d+)", metrics)[1]
        return int(reconciles), plane.kubelet.polls(worker)

    before, after = counts_at_next_progress(), counts_at_next_progress()

    reconciles, polls = after[0] - before[0], after[1] - before[1]
    assert 0 < reconciles < polls / 2


def test_a_worker_moves_to_a_new_pod_after_each_crash(plane, operator, apply):
    operator()
    query = apply()
    query.await_phase("Running")
    peer = query.worker_uids()[0]

    for crashes in (1, 2):
        crashed = query.workers()[1]
        plane.kubelet.restart_container(crashed)
        uid = crashed["metadata"]["uid"]
        query.wait_for("the move", lambda uid=uid: uid not in query.worker_uids())
        query.wait_for("its event", lambda count=crashes: len(query.notes("WorkerMoved")) == count)
        query.await_phase("Running")

    assert len(query.notes("ContainerRestarted")) == 2
    assert query.notes("WorkerLost") == query.notes("WorkerDeleted") == []
    assert query.worker_uids()[:-1] == [peer]
