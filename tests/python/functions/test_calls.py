"""Which rows a function is given, how often, and in what batches."""

DEAD_LETTERS = {"kafka": {"topic": "dead"}}


def numbers(count):
    return [{"a": a} for a in range(count)]


def test_a_function_is_not_given_the_rows_that_a_guard_excludes(run, python):
    sql = """
        SELECT a, CASE WHEN a <> 0 THEN inverse(a) END AS branch,
               a = 0 OR inverse(a) > 3 AS either,
               coalesce(IF(a = 0, -1, NULL), inverse(a)) AS first,
               transform(filter(array(a, 0), x -> x > 0), x -> inverse(x)) AS each
        FROM s WHERE a <> 1 AND inverse(a - 1) <> 0"""

    outcome = run(sql, python("inverse = lambda a: 12 // a", {"inverse": "INT"}), numbers(3))

    assert outcome.rows == [
        {"a": 0, "either": True, "first": -1, "each": []},
        {"a": 2, "branch": 6, "either": True, "first": 6, "each": [6]},
    ], outcome.log


def test_bad_rows_fail_alone_and_no_row_is_given_to_a_function_twice(run, python):
    code = """
        import itertools
        turns = itertools.count()

        def turn():
            return next(turns)

        def picky(a):
            print("given", a)
            if a % 100 == 7:
                raise SystemExit("not that one")
            return a
    """
    sql = "SELECT turn() AS turn, picky(a) AS a, 1 / (a - 50) AS ratio FROM s"
    functions = {"turn": "INT", "picky": "INT"}

    outcome = run(sql, python(code, functions), numbers(500), deadLetter=DEAD_LETTERS)

    good = [a for a in range(500) if a % 100 != 7 and a != 50]
    assert [(row["turn"], row["a"]) for row in outcome.rows] == [(a, a) for a in good]
    given = [int(line.split()[-1]) for line in outcome.log.splitlines() if "python: given" in line]
    assert given == list(range(500))
    assert outcome.log.count("The function `picky` raised SystemExit: not that one") == 5


def test_functions_work_on_both_sides_of_a_shuffle_and_on_a_table(run, python):
    code = """
        parity = lambda a: "odd" if a % 2 else "even"
        upper = lambda text: text.upper() + "!"
        twice = lambda n: 2 * n
    """
    sql = """SELECT label, twice(sum(twice(a))) AS total
             FROM s JOIN names ON upper(parity(a)) = upper(name) GROUP BY label"""
    rows = [{"name": "odd", "label": "o"}, {"name": "even", "label": "e"}]

    outcome = run(
        sql,
        python(code, {"parity": "STRING", "upper": "STRING", "twice": "BIGINT"}),
        numbers(10_000),
        tables=[{"name": "names", "schema": "name STRING, label STRING", "rows": rows}],
        shufflePartitions=2,
    )

    assert {row["label"]: row["total"] for row in outcome.rows} == {
        "e": 4 * sum(range(0, 10_000, 2)),
        "o": 4 * sum(range(1, 10_000, 2)),
    }, outcome.log


def test_batch_functions_get_no_more_rows_than_the_limit_and_a_bad_row_fails_alone(run, python):
    code = """
        from typing import Iterator
        import pandas as pd
        import pyarrow as pa
        import pyarrow.compute as pc
        from pyspark.sql.functions import arrow_udf, pandas_udf

        @arrow_udf("int")
        def size(a: pa.Array) -> pa.Array:
            return pa.array([len(a)] * len(a))

        @pandas_udf("half long, text string")
        def split(a: pd.Series, b: pd.Series) -> pd.DataFrame:
            if (a == 13).any():
                raise ValueError("unlucky")
            return pd.DataFrame({"text": b + "!", "half": (a // 2).where(a > 0)})

        @pandas_udf("long")
        def offset(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
            print("setting up")
            for a in batches:
                yield a + 1000
    """
    functions = {
        "size": {"returns": "INT", "kind": "arrow"},
        "split": {"returns": "half BIGINT, text STRING", "kind": "pandas"},
        "offset": {"returns": "BIGINT", "kind": "pandas"},
    }

    outcome = run(
        "SELECT size(a) AS size, offset(a) AS a, split(a, 'x') AS parts FROM s",
        python(code, functions, maxRecordsPerBatch=8),
        numbers(100),
        deadLetter=DEAD_LETTERS,
    )

    assert [(row["a"], row["parts"].get("half"), row["parts"]["text"]) for row in outcome.rows] == [
        (a + 1000, a // 2 if a else None, "x!") for a in range(100) if a != 13
    ], outcome.log
    assert max(row["size"] for row in outcome.rows) == 8
    assert outcome.log.count("python: setting up") == 1
    assert outcome.log.count("ValueError: unlucky") == 1


def test_what_a_function_prints_or_reads_leaves_the_channel_alone(run, python):
    code = r"""
        import ctypes, os, subprocess, sys
        print("while importing")

        def noisy(a):
            print("x" * 200_000)
            os.write(1, b"\0\xff raw\n")
            ctypes.CDLL(None).write(1, b"from C\n", 7)
            subprocess.run(["echo", "from a program"])
            return a + len(sys.stdin.read())
    """

    outcome = run("SELECT noisy(a) AS a FROM s", python(code, {"noisy": "INT"}), numbers(2))

    assert outcome.rows == numbers(2), outcome.log[-2000:]
    for text in ("while importing", " raw", "from C", "from a program"):
        assert text in outcome.log


def test_a_function_in_the_condition_of_an_inner_join_fails_only_its_own_pair(run, python):
    sql = """
        WITH t AS (SELECT * FROM s WATERMARK timestamp_seconds(a) AS ts DELAY OF INTERVAL 1 HOUR)
        SELECT l.a AS l, r.a AS r FROM t AS l JOIN t AS r
        ON l.a DIV 10 = r.a DIV 10 AND r.ts BETWEEN l.ts AND l.ts + INTERVAL 1 MINUTE
            AND fits(l.a, r.a)"""
    code = "fits = lambda l, r: l < r and 6 // (r - l - 2) != 0"

    outcome = run(sql, python(code, {"fits": "BOOLEAN"}), numbers(3), deadLetter=DEAD_LETTERS)

    assert sorted((row["l"], row["r"]) for row in outcome.rows) == [(0, 1), (1, 2)], outcome.log
    assert outcome.log.count("The function `fits` raised ZeroDivisionError") == 1
