"""Exceptions, hangs and dead processes, on a worker that reads Kafka."""

import json
import os
import signal

from testbed.process import children, is_alive
from testbed.waiting import wait_for

CANARY = "c4n4ry"


def numbers(*values):
    return [{"a": a, "text": CANARY} for a in values]


def test_an_exceptions_text_reaches_only_the_dead_letter(job, kafka, python):
    code = "def parse(a, text):\n    return int(text) if a == 2 else a"
    job.spec |= {"python": python(code, {"parse": "INT"}), "sql": "SELECT parse(a, text) a FROM s"}
    kafka.produce(job.input, numbers(1, 2, 3))

    fault = job.launch().workers.await_failure()
    assert (fault["code"], fault["record"]["offset"]) == ("PYTHON_EXCEPTION", 1)
    assert '`parse` raised ValueError\n  File "udfs.py", line 2, in parse' in fault["message"]

    dead = kafka.reader(kafka.topic())
    job.spec["deadLetter"] = {"kafka": {"topic": dead.topic}}
    job.start().await_caught_up()
    assert {row["a"] for row in job.output.read_to_end().rows} == {1, 3}
    [letter] = dead.read_to_end().messages
    assert json.loads(letter.value())["a"] == 2
    assert CANARY in dict(letter.headers())["rtq.error.detail"].decode()
    assert CANARY not in json.dumps(fault) + job.workers[0].stderr


def test_a_hang_and_a_crash_recover_from_the_checkpoint_with_exact_state(
    job, kafka, python, tmp_path
):
    code = f"""
        import os, pathlib, re

        def once(a):
            mark = pathlib.Path({str(tmp_path)!r}, f"met-{{a}}")
            if a in (20, 40) and not mark.exists():
                mark.touch()
                re.match("(a+)+$", "a" * 99 + "!") if a == 20 else os.abort()
            return a
    """
    job.spec["python"] = python(code, {"once": "INT"}, callTimeout="2s")
    job.spec["sql"] = "SELECT count(*) AS n, sum(once(a)) AS total FROM s"
    kafka.produce(job.input, numbers(*range(100)))

    job.launch().await_caught_up()

    assert job.output.read_to_end().rows[-1] == {"n": 100, "total": sum(range(100))}
    log = job.workers[0].stderr
    assert "[PYTHON_CALL_TIMEOUT]" in log
    assert log.count("[PYTHON_WORKER_CRASHED]") == 1
    assert "It was running `once`" in log


def test_the_time_out_is_for_each_call_and_not_for_a_batch_of_them(run, python):
    code = "import time\nslow = lambda a: time.sleep(0.1) or a"
    rows = [{"a": a} for a in range(80)]

    outcome = run("SELECT slow(a) a FROM s", python(code, {"slow": "INT"}, callTimeout="6s"), rows)

    assert (outcome.status, outcome.rows) == (0, rows), outcome.log
    assert "PYTHON_CALL_TIMEOUT" not in outcome.log


def test_a_record_that_always_kills_python_stops_the_query_and_can_be_skipped(job, kafka, python):
    code = "import os\nfatal = lambda a: os._exit(3) if a == 5 else a"
    job.spec |= {"python": python(code, {"fatal": "INT"}), "sql": "SELECT fatal(a) AS a FROM s"}
    kafka.produce(job.input, numbers(*range(10)))

    fault = job.launch().workers.await_failure()
    assert (fault["code"], fault["record"]["offset"]) == ("PYTHON_WORKER_CRASHED", 5)
    assert "exit status: 3" in fault["message"]

    job.source["skip"] = [fault["record"]]
    job.start().await_caught_up()
    assert {row["a"] for row in job.output.read_to_end().rows} == set(range(10)) - {5}


def test_a_stuck_child_ends_with_its_worker_and_when_the_worker_starts_over(job, kafka, python):
    code = """
        import os, re

        def stuck(a):
            print("stuck in", os.getpid())
            re.match("(a+)+$", "a" * 99 + "!")
    """
    job.spec["python"] = python(code, {"stuck": "INT"})
    job.spec["sql"] = "SELECT stuck(a) AS a FROM s"
    job.spec["sink"] = {"foreach": {"writer": "builtins:print"}}
    kafka.produce(job.input, numbers(1))
    worker = job.launch().workers[0]

    def await_stuck(times):
        def found():
            return [pid for pid in children(worker.pid) if f"stuck in {pid}" in worker.stderr]

        wait_for("a call", lambda: worker.stderr.count("stuck in") == times and found())
        return found()[0]

    first = await_stuck(1)
    [writer] = set(children(worker.pid)) - {first}
    os.kill(writer, signal.SIGKILL)
    second = await_stuck(2)
    assert not is_alive(first)
    assert "PYTHON_CALL_TIMEOUT" not in worker.stderr

    worker.kill()
    wait_for("the child to end", lambda: not is_alive(second))
