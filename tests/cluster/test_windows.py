"""manifests/category-trend.yaml: deduplication, a table join and a sliding window."""

from datetime import datetime, timedelta

import pytest

from testbed.manifests import example
from testbed.payments import batch_answer, payments

pytestmark = [pytest.mark.concurrent, pytest.mark.xdist_group("heavy")]

# A payment a second, in rounds of ten minutes: 120 minutes, and a window starting every 20 s.
ROUNDS, SECONDS, CARDS = 12, 600, 5
# The ids of the last 20 s (the delay, twice), and four open windows for each card and category.
# One round alone has 600 ids and some 450 windows.
MOST_ROWS = 30 + 4 * CARDS * 3

BATCH_SQL = """
    SELECT card, category,
           strftime('%Y-%m-%dT%H:%M:%fZ', (strftime('%s', ts) / 20 - back) * 20, 'unixepoch')
               AS since,
           count(*) AS n, round(sum(amount), 2) AS total
    FROM (SELECT DISTINCT * FROM payments) JOIN merchants USING (merchant),
         (SELECT 0 AS back UNION SELECT 1 UNION SELECT 2)
    GROUP BY card, category, since
"""


def with_repeats(rows):
    """Sends every third row again, a little later and to another partition."""
    sent = []
    for index, row in enumerate(rows):
        sent.append(row)
        if index >= 2 and index % 3 == 0:
            sent.append(rows[index - 2])
    return sent


def total(report, figure):
    return sum(operator[figure] for operator in report["progress"]["stateOperators"])


def settled_after(last):
    def settled(report):
        watermark = report["progress"].get("eventTime", {}).get("watermark")
        behind = watermark and datetime.fromisoformat(last["ts"]) - datetime.fromisoformat(
            watermark
        )
        return (
            behind
            and behind < timedelta(seconds=20)
            and 0 < total(report, "numRowsTotal") <= MOST_ROWS
        )

    return settled


def test_the_batch_answer_comes_out_and_state_stays_flat_over_a_hundred_windows(namespace, kafka):
    source, sink = kafka.topic(4), kafka.topic(2)
    spec = example("category-trend", source, sink)
    query = namespace.apply(spec)
    assert len(query.await_phase("Running")["plan"]["stages"]) == 3

    sent, reports = [], []
    for start in range(0, ROUNDS * SECONDS, SECONDS):
        rows = payments(range(start, start + SECONDS), seconds_apart=1, cards=CARDS)
        sent += with_repeats(rows)
        kafka.produce(source, with_repeats(rows))
        reports.append(
            query.await_report(f"at most {MOST_ROWS} rows of state", settled_after(rows[-1]))
        )

    expected = batch_answer(BATCH_SQL, payments=sent, merchants=spec["tables"][0]["rows"])
    assert len({row["since"] for row in expected}) > 300
    kafka.reader(sink).await_latest(["card", "category", "since"], expected)
    assert total(reports[-1], "numRowsDroppedByWatermark") == 0
    memory = [total(report, "memoryUsedBytes") for report in reports]
    assert memory[-1] <= 2 * max(memory[:3]), memory
