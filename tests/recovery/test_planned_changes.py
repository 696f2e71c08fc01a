"""Stopping, rescaling and editing a query keeps its state and repeats no output."""

import json

from testbed.programs import rtq_binary, run
from testbed.s3 import CREDENTIALS

SELDOM = {"realTime": "5 minutes"}


def test_state_follows_its_keys_to_more_tasks_and_to_fewer(counts):
    others = [f"key-{number}" for number in range(200)]
    workers = counts.start(1, shufflePartitions=2)
    counts.send("a", "a", "a", *others)
    counts.expect()

    for processes, tasks, total in [(3, 5, 4), (2, 3, 5), (1, 1, 6)]:
        workers.stop()
        workers = counts.start(processes, shufflePartitions=tasks)
        counts.send("a", *others)
        counts.expect()
        assert counts.output.latest("k")["a"]["n"] == total
    counts.assert_nothing_was_repeated()


def test_a_suspension_and_an_edit_under_load_repeat_nothing(counts):
    # With no periodic checkpoint, only the last one can prevent a replay.
    counts.spec["trigger"] = SELDOM
    with counts.continuous_input():
        workers = counts.start(2)
        counts.await_more_output()
        workers.stop()
        edited = "SELECT k, count(*) AS n FROM events WHERE k <> 'none' GROUP BY k"
        counts.start(2, sql=edited, shufflePartitions=3)
        counts.await_more_output()
    counts.expect()
    counts.assert_nothing_was_repeated()


def test_sigterm_on_any_one_worker_checkpoints_the_whole_query(counts):
    with counts.continuous_input():
        workers = counts.start(2, trigger=SELDOM)
        for index in (1, 0):
            counts.await_more_output()
            assert workers[index].stop() == 0
            workers.replace(index)
            workers.await_state("Running")
        counts.await_more_output()
    counts.expect()
    counts.assert_nothing_was_repeated()


def test_swapped_grouping_keys_are_refused_before_any_write(counts, tmp_path):
    query = "SELECT k, count(*) AS n FROM events GROUP BY {}"
    workers = counts.start(sql=query.format("k, other"))
    counts.send("a", "a")
    counts.expect()
    workers.stop()
    files, checkpoints = counts.files(), counts.checkpoints()

    config = json.loads((workers.folder / "config.json").read_text())
    config["spec"]["sql"] = query.format("other, k")
    (tmp_path / "config.json").write_text(json.dumps(config))
    arguments = ["--config", tmp_path / "config.json", "--report", tmp_path / "report.json"]
    run(rtq_binary(), "preflight", *arguments, env=CREDENTIALS)
    [error] = json.loads((tmp_path / "report.json").read_text())["errors"]
    assert error["code"] == "STATE_STORE_KEY_SCHEMA_NOT_COMPATIBLE"
    assert counts.files() == files

    # Workers check for themselves too, as the store may have changed since the preflight.
    counts.send("a")
    assert counts.launch(sql=config["spec"]["sql"]).await_failure()["code"] == error["code"]
    assert counts.checkpoints() == checkpoints
    assert counts.output.read_to_end().rows[-1] == {"k": "a", "n": 2}

    counts.start(sql=query.format("k, other"))
    counts.expect({"a": 3})
