"""Every form of `reset`, each applied once for its id."""

import pytest


@pytest.fixture
def stopped(counts):
    """The query after counting a three times and b once."""
    workers = counts.start(trigger={"realTime": "5 minutes"})
    counts.send("a", "a", "a", "b")
    counts.expect()
    workers.stop()
    return counts


def rows_of_one_run(counts, expected, **changes):
    """Runs until the last values are as expected, and returns the rows that this run wrote."""
    before = len(counts.output.read_to_end().rows)
    workers = counts.start(**changes)
    counts.output.read(before + 1)
    counts.expect(expected)
    workers.stop()
    return counts.output.read_to_end().rows[before:]


def assert_is_not_applied_again(counts, reset, expected, **changes):
    counts.send("a")
    rows = rows_of_one_run(counts, expected, reset=reset, **changes)
    assert rows == [{"k": "a", "n": expected["a"]}]


def test_to_checkpoint_replays_from_that_state_and_those_offsets(stopped):
    target = stopped.checkpoints()[-1]["batchId"]
    stopped.send("a", "a")
    faulty = "SELECT k, count(*) AS n FROM events WHERE k <> 'a' GROUP BY k"
    workers = stopped.start(sql=faulty, trigger={"realTime": "5 minutes"})
    stopped.send("c", "c")
    stopped.expect({"a": 3, "b": 1, "c": 2})
    workers.stop()
    latest = stopped.checkpoints()[-1]["batchId"]

    reset = {"id": "undo", "toCheckpoint": target}
    rows = rows_of_one_run(stopped, {"a": 5, "b": 1, "c": 2}, reset=reset)
    assert {row["k"] for row in rows} == {"a", "c"}
    assert stopped.checkpoints()[-1]["batchId"] > latest
    assert_is_not_applied_again(stopped, reset, {"a": 6, "b": 1, "c": 2})


def test_to_a_checkpoint_that_is_not_retained_fails_and_changes_nothing(stopped):
    before = stopped.checkpoints()
    fault = stopped.launch(reset={"id": "typo", "toCheckpoint": 9999}).await_failure()
    assert fault["code"] == "CHECKPOINT_NOT_FOUND"
    assert "9999" in fault["message"]
    assert stopped.checkpoints() == before


def test_from_location_carries_state_to_another_name_and_needs_the_old_one_no_more(stopped):
    old, files = stopped.location, stopped.files()
    stopped.spec |= stopped.s3.checkpoints()
    reset = {"id": "rename", "fromLocation": old}
    stopped.send("a")
    rows = rows_of_one_run(stopped, {"a": 4, "b": 1}, name="renamed", reset=reset)
    assert rows == [{"k": "a", "n": 4}]
    assert stopped.s3.files(old) == files

    for path in files:
        stopped.s3.delete(f"{old}/{path}")
    assert_is_not_applied_again(stopped, reset, {"a": 5, "b": 1}, name="renamed")


def test_to_starting_offsets_counts_everything_again_from_nothing(stopped):
    reset = {"id": "again", "toStartingOffsets": True}
    stopped.send("c", "c")
    rows = rows_of_one_run(stopped, {"a": 3, "b": 1, "c": 2}, reset=reset)
    assert {row["k"] for row in rows} == {"a", "b", "c"}
    assert_is_not_applied_again(stopped, reset, {"a": 4, "b": 1, "c": 2})


def test_drop_state_keeps_the_offsets_and_lets_the_keys_change(stopped):
    stopped.spec["sql"] = "SELECT k, count(*) AS n FROM events GROUP BY other, k"
    reset = {"id": "regroup", "dropState": ["sql"]}
    stopped.send("a")
    assert rows_of_one_run(stopped, {"a": 1, "b": 1}, reset=reset) == [{"k": "a", "n": 1}]
    assert_is_not_applied_again(stopped, reset, {"a": 2, "b": 1})


def test_drop_state_leaves_the_other_steps_alone(counts):
    counts.spec["steps"] = [{"name": "first", "dropDuplicates": {"keys": ["k"]}}]
    counts.spec["sql"] = "SELECT k, count(*) AS n FROM first GROUP BY k"
    counts.send("a", "a")
    rows_of_one_run(counts, {"a": 1})
    counts.send("a", "a")
    reset = {"id": "forget", "dropState": ["first"]}
    assert rows_of_one_run(counts, {"a": 2}, reset=reset) == [{"k": "a", "n": 2}]
