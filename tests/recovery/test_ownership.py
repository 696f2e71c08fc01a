"""Two queries, or two clusters, on one location: one runs, and the other says why not."""


def claims(counts):
    return sum(path.startswith("claims/") for path in counts.files())


def test_a_query_of_another_name_is_refused(counts):
    owner = counts.start(name="totals")
    fault = counts.launch(name="refunds", uid="uid-2").await_failure()
    assert fault["code"] == "CHECKPOINT_OWNED_BY_ANOTHER_QUERY"
    assert "default/totals" in fault["message"]

    counts.send("a")
    owner.await_checkpoint()
    assert counts.output.read(1).read_to_end().rows == [{"k": "a", "n": 1}]
    assert claims(counts) == 1


def test_a_second_cluster_takes_over_only_once_the_first_stops_and_for_good(counts, await_outage):
    with counts.continuous_input():
        first = counts.start(uid="uid-1")
        second = counts.launch(uid="uid-2")
        assert "uid-1" in await_outage(second, "CHECKPOINT_IN_USE")["message"]
        assert claims(counts) == 1

        first.stop()
        second.await_state("Running")
        assert counts.launch(uid="uid-1").await_failure()["code"] == "CHECKPOINT_TAKEN_OVER"
        counts.await_more_output()
    counts.expect()
    counts.assert_nothing_was_repeated()
    assert claims(counts) == 2
