"""Judges the output topics by the input topic. It knows nothing of rtq or the faults."""

from collections import Counter
from collections.abc import Sequence

from testbed.manifests import Json
from testbed.payments import batch_answer


def stateful_errors(inputs: Sequence[Json], outputs: Sequence[Json]) -> list[str]:
    """Each account's last row must count each of its inputs exactly once.

    The query knows only repeatable records by their id. Any other counts each time that the topic
    holds it.
    """
    answer = batch_answer(
        """SELECT lane, account, count(*) AS n, sum(amount) AS total, max(sent) AS sent
           FROM (SELECT DISTINCT * FROM events WHERE repeatable
                 UNION ALL SELECT * FROM events WHERE NOT repeatable)
           GROUP BY lane, account""",
        events=inputs,
    )
    expected = {(row["lane"], row["account"]): row for row in answer}
    final = {(row["lane"], row["account"]): row for row in outputs}
    return [
        f"account {key} ends as {final.get(key)}, and should be {expected.get(key)}"
        for key in sorted(expected.keys() | final.keys())
        if final.get(key) != expected.get(key)
    ]


def stateless_errors(inputs: Sequence[Json], outputs: Sequence[Json]) -> list[str]:
    """Each input must have a result of its own, and each result an input."""
    expected = Counter((row["id"], row["lane"], row["amount"] + 1, row["sent"]) for row in inputs)
    got = Counter((row["id"], row["lane"], row["next"], row["sent"]) for row in outputs)
    return [f"the result {row} is missing" for row in expected - got] + [
        f"the result {row} has no input" for row in got.keys() - expected.keys()
    ]
