"""An outage waits, loses nothing and dead-letters nothing."""

import os
import signal
from contextlib import suppress
from urllib.request import urlopen

import pytest

from testbed.postgres import PASSWORD
from testbed.waiting import wait_for

KEYS = 50


class Stream:
    """A running query that upserts, whose every round of updates is to reach the table."""

    def __init__(self, postgres, table, job):
        self.postgres, self.table, self.job = postgres, table, job
        self.round = 0

    def send(self):
        self.round += 1
        self.job.kafka.produce(self.job.input, [{"id": n, "n": self.round} for n in range(KEYS)])

    def await_written(self):
        self.postgres.await_rows(f"TABLE {self.table}", [(n, self.round) for n in range(KEYS)])

    def await_degraded(self, code, words=""):
        def says(report):
            return any(
                it["code"] == code and words in it["message"] for it in report.get("degraded", [])
            )

        self.job.await_status(f"{code} {words}", says)

    def await_recovery(self):
        self.await_written()
        self.job.await_caught_up()
        report = self.job.await_status("no trouble", lambda it: not it.get("degraded"))
        assert not report.get("restarts")
        assert self.job.output.read_to_end().messages == []

    def sessions(self):
        return f"SELECT pid FROM pg_stat_activity WHERE usename = '{self.table}'"


@pytest.fixture
def stream(postgres, new_table, new_job):
    """It has a role of its own, with the table's name."""
    table = new_table("id int PRIMARY KEY, n int")
    postgres.run(f"CREATE ROLE {table} LOGIN PASSWORD '{PASSWORD}' IN ROLE writer")
    job = new_job(postgres.sink(table, username=table) | {"key": ["id"]})
    stream = Stream(postgres, table, job.start())
    stream.send()
    stream.await_written()
    return stream


def test_rows_wait_through_a_crash_a_standby_a_full_server_and_a_rotated_password(postgres, stream):
    postgres.run(f"ALTER ROLE {stream.table} PASSWORD 'rotated' CONNECTION LIMIT 0")
    postgres.server("kill")
    try:
        stream.send()
        stream.await_degraded("POSTGRES_UNAVAILABLE", "can't be reached")
    finally:
        postgres.server("start")
    stream.await_degraded("POSTGRES_AUTHENTICATION_FAILED")
    stream.job.workers.set_secret("postgres", {"password": "rotated"})
    stream.await_degraded("POSTGRES_UNAVAILABLE", "too many connections")
    postgres.run(f"ALTER ROLE {stream.table} CONNECTION LIMIT -1")
    postgres.server("standby")
    try:
        stream.send()
        stream.await_degraded("POSTGRES_READ_ONLY")
    finally:
        postgres.run("SELECT pg_promote()")

    stream.await_recovery()


def test_a_migration_that_breaks_every_write_makes_rows_wait(postgres, stream):
    table = stream.table
    postgres.run(f"""
        ALTER TABLE {table} ADD more int NOT NULL DEFAULT 0;
        ALTER TABLE {table} ALTER more DROP DEFAULT""")
    stream.send()
    stream.await_degraded("POSTGRES_COLUMN_NOT_SELECTED", "`more`")

    def define(body):
        return f"""CREATE OR REPLACE FUNCTION {table}() RETURNS trigger
            LANGUAGE plpgsql AS 'BEGIN {body} END';"""

    postgres.run(f"""
        ALTER TABLE {table} DROP more;
        CREATE TABLE {table}_audit (id int);
        {define(f"INSERT INTO {table}_audit SELECT NEW.*; RETURN NEW;")}
        CREATE TRIGGER audit BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION {table}()""")
    stream.await_degraded("POSTGRES_UNAVAILABLE", "42601")
    postgres.run(define(""))
    stream.await_degraded("POSTGRES_UNAVAILABLE", "2F005")
    postgres.run(define("RETURN NEW;"))

    stream.await_recovery()


def test_a_commit_that_the_standby_lacks_is_not_taken_for_durable(
    postgres, new_table, new_job, kafka
):
    def require_standby(name):
        postgres.run(f"ALTER SYSTEM SET synchronous_standby_names = '{name}'")
        postgres.run("SELECT pg_reload_conf()")
        postgres.await_rows("SHOW synchronous_standby_names", [(name,)])
        # The checkpointer is the process that puts it into effect.
        postgres.run("CHECKPOINT")

    def waiting():
        return postgres.run("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'")

    table = new_table("id int PRIMARY KEY, n int")
    job = new_job(postgres.sink(table)).start()
    kafka.produce(job.input, [{"id": 1}])
    postgres.await_rows(f"SELECT id FROM {table}", [(1,)])
    try:
        require_standby("absent")
        kafka.produce(job.input, [{"id": 2}])
        [first] = wait_for("a commit to wait", waiting)
        postgres.run("SELECT pg_terminate_backend(%s)", first)

        # The row is there, so sending it again would write nothing and succeed at once.
        postgres.await_rows(f"SELECT id FROM {table}", [(1,), (2,)])
        wait_for("the next session to wait", lambda: set(waiting()) - {first})
        progress = job.workers[0].status().get("progress")
        assert not progress or sum(progress["sources"][0]["offsets"].values()) < 2
    finally:
        require_standby("")

    job.await_caught_up()


def test_a_deadlock_is_tried_again(postgres, stream):
    with postgres.connect() as rival, rival.transaction():
        # The sink is the one that notices, and so gives way.
        rival.execute("SET deadlock_timeout = '1min'")
        rival.execute(f"UPDATE {stream.table} SET n = -1 WHERE id = 1")
        stream.send()
        waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'transactionid'"
        postgres.await_rows(waiting, [(1,)])

        def deadlocked():
            # It waits for the sink's statement, which waits for it.
            with rival.transaction(force_rollback=True):
                rival.execute(f"LOCK {stream.table}")
            return "deadlock detected" in (postgres.state / "postgres.log").read_text()

        wait_for("a deadlock", deadlocked)

    stream.await_recovery()


def test_a_silent_session_is_replaced_and_its_statement_never_lands_late(postgres, stream):
    # Its kernel goes on acknowledging, as a proxy in front of a black hole does.
    [(backend,)] = postgres.run(stream.sessions())
    os.kill(backend, signal.SIGSTOP)
    try:
        stream.send()
        stream.await_degraded("POSTGRES_UNAVAILABLE", "not answering")
        stream.send()
        fencing = f"{stream.sessions()} AND query ~ 'pg_terminate_backend'"
        wait_for("a new session to end the old", lambda: postgres.run(fencing), interval=0.02)
        assert postgres.run(f"SELECT max(n) FROM {stream.table}") == [(1,)]
    finally:
        with suppress(ProcessLookupError):
            os.kill(backend, signal.SIGCONT)

    stream.await_recovery()


def test_a_stalled_table_holds_the_source_back_by_bytes(postgres, new_table, new_job, kafka):
    table = new_table("id int, body text")
    job = new_job(postgres.sink(table), "id INT")
    job.spec["sql"] = "SELECT id, repeat('x', 100000) AS body FROM s"
    job.memory_bytes = 128 << 20
    job.start()
    with postgres.connect() as rival, rival.transaction():
        rival.execute(f"LOCK {table}")
        # A thirtieth of the limit on rows, but several times the sink's 8 MiB.
        for start in range(0, 600, 100):
            kafka.produce(job.input, [{"id": n} for n in range(start, start + 100)])
        blocked = "rtq_stage_sink_blocked_seconds_total"
        wait_for("the sink to be full", lambda: metric(job.workers[0], blocked) > 0.5)
        assert 0 < metric(job.workers[0], "rtq_sink_rows_total") < 600

    postgres.await_rows(f"SELECT id FROM {table}", [(n,) for n in range(600)])


def metric(worker, name):
    with urlopen(f"http://127.0.0.1:{worker.ports[1]}/metrics") as response:
        lines = response.read().decode().splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))
