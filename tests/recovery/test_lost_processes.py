"""Killed and frozen workers: every input is counted exactly once in the end."""

from testbed.waiting import wait_for


def test_a_killed_worker_rejoins_with_no_new_roster(counts):
    with counts.continuous_input():
        workers = counts.start(2)
        for index in (1, 0):
            counts.await_more_output()
            workers.await_checkpoint()
            workers.restart(index)
            workers.await_state("Running")
        counts.await_more_output()
    counts.expect()


def test_a_worker_frozen_until_its_peers_give_up_rejoins_when_thawed(counts):
    with counts.continuous_input():
        workers = counts.start(2)
        counts.await_more_output()
        workers[1].freeze()
        wait_for("the loss to be noticed", lambda: workers[0].status().get("fault"))
        workers[1].thaw()
        workers.await_checkpoint()
    counts.expect()


def test_a_frozen_worker_0_is_replaced_and_writes_nothing_new_when_thawed(counts):
    keys = [f"key-{number}" for number in range(21)]
    workers = counts.start(2)
    counts.send(*keys)
    counts.expect()
    workers.await_checkpoint()
    workers[0].freeze()
    # Its pending fetch is answered with these, which it finds when it thaws.
    counts.send(*keys)
    frozen = workers.replace(0)
    workers.await_state("Running")
    counts.send(*keys)
    counts.expect()
    workers.await_checkpoint()
    written = len(counts.output.read_to_end().rows)

    frozen.thaw()
    wait_for("it to stand down", lambda: frozen.status().get("state") == "Waiting")
    workers.await_checkpoint()
    assert len(counts.output.read_to_end().rows) == written


def test_a_run_thawed_after_retention_commits_nothing_deletes_nothing_and_stops(counts):
    counts.spec["checkpoint"]["retain"] = "1 second"
    first = counts.start()
    counts.send("a", "a", "a")
    counts.expect()
    first.await_checkpoint()
    first[0].freeze()

    second = counts.start()
    counts.send("a")
    counts.expect({"a": 4})

    def is_thinned():
        return not any(path.startswith("checkpoints/0000000001-") for path in counts.files())

    wait_for("retention to remove the first run's checkpoints", is_thinned)
    second.stop()
    files, checkpoints = counts.files(), counts.checkpoints()
    written = len(counts.output.read_to_end().rows)

    counts.send("a")
    first[0].thaw()
    assert first.await_failure()["code"] in ("CHECKPOINT_STALE_ROSTER", "CHECKPOINT_FENCED")
    assert counts.checkpoints() == checkpoints
    assert counts.files().keys() >= files.keys()
    assert len(counts.output.read_to_end().rows) == written

    counts.start()
    counts.expect({"a": 5})
