"""Made-up payments for the queries in manifests/, and SQLite to say what their results must be."""

import random
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta

from testbed.manifests import Json

# The table in category-trend.yaml lacks the last one.
MERCHANTS = ("bakery", "grocer", "airline", "hotel", "cinema", "kiosk")
START = datetime(2025, 1, 1, tzinfo=UTC)


def payment(number: int, time: datetime, cards: int = 40) -> Json:
    """The same number always gives the same card, merchant and amount."""
    draw = random.Random(number)
    return {
        "id": number,
        "card": f"card-{draw.randrange(cards):02}",
        "merchant": draw.choice(MERCHANTS),
        "amount": draw.randrange(100, 20_000) / 100,
        "ts": time.isoformat(),
    }


def payments(numbers: range, seconds_apart: float = 0.1, cards: int = 40) -> list[Json]:
    return [payment(n, START + timedelta(seconds=n * seconds_apart), cards) for n in numbers]


def batch_answer(sql: str, **tables: Sequence[Json]) -> list[Json]:
    """Runs a query in SQLite. A table's columns are the keys of its first row."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        for name, rows in tables.items():
            database.execute(f"CREATE TABLE {name} ({', '.join(rows[0])})")
            places = ", ".join(f":{column}" for column in rows[0])
            database.executemany(f"INSERT INTO {name} VALUES ({places})", rows)
        return [dict(row) for row in database.execute(sql)]


def card_totals(rows: Sequence[Json]) -> list[Json]:
    return batch_answer(
        "SELECT card, count(*) AS n, round(sum(amount), 2) AS total FROM payments GROUP BY card",
        payments=rows,
    )


def card_velocity(rows: Sequence[Json]) -> list[Json]:
    return batch_answer(
        """SELECT card, substr(ts, 1, 16) || ':00.000Z' AS minute, count(*) AS n,
                  round(sum(amount), 2) AS total, max(id) AS last_id
           FROM payments GROUP BY card, minute""",
        payments=rows,
    )
