"""What must not fall between two lives of a worker's process."""

import os
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from testbed.programs import rtq_binary
from testbed.servers import LOOPBACK, free_ports
from testbed.waiting import TIMEOUT, wait_for

LISTENING = "0A"


def listeners(port):
    """The inodes of the sockets that listen on a port of 127.0.0.1."""
    rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
    return {row[9] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == LISTENING}


def blocks_sigterm(pid):
    """For each thread of the process, whether SIGTERM would be left pending."""
    answers = []
    for status in Path(f"/proc/{pid}/task").glob("*/status"):
        with suppress(FileNotFoundError, ProcessLookupError):
            mask = int(re.search(r"SigBlk:\s*(\w+)", status.read_text())[1], 16)
            answers.append(bool(mask >> (signal.SIGTERM - 1) & 1))
    return answers


def test_the_http_port_refuses_no_connection(counts):
    workers = counts.start()
    port = workers[0].ports[1]
    [first_socket] = wait_for("its socket", lambda: listeners(port))

    def restart_thrice():
        for _ in range(3):
            workers.new_generation()
            workers.await_state("Running")

    def knock():
        socket.create_connection((LOOPBACK, port)).close()
        return restarts.done()

    with ThreadPoolExecutor() as threads:
        restarts = threads.submit(restart_thrice)
        wait_for("three restarts", knock, interval=0.005)
        restarts.result()

    # A new socket would have left a gap, even if no connection fell into it.
    assert wait_for("its socket", lambda: listeners(port)) == {first_socket}


def test_a_sigterm_at_the_end_of_an_attempt_is_kept_pending_and_ends_the_worker_cleanly(counts):
    workers = counts.start()
    # No thread can take the signal and then lose it with the process's memory.
    assert set(blocks_sigterm(workers[0].pid)) == {True}

    workers.new_generation()
    wait_for("the attempt to end", lambda: "stopped" in workers[0].stderr, interval=0.001)

    assert workers[0].stop() == 0


def test_a_sigterm_that_was_pending_across_the_exec_ends_the_worker_cleanly(counts):
    def leave_sigterm_pending():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        os.kill(os.getpid(), signal.SIGTERM)

    folder = counts.launch(0).folder
    files = (
        "--config",
        folder / "config.json",
        "--roster",
        folder / "roster.json",
        "--tls",
        folder,
    )
    command = [rtq_binary(), "worker", *files, "--id=a", f"--http={LOOPBACK}:{free_ports(1)[0]}"]

    result = subprocess.run(command, preexec_fn=leave_sigterm_pending, timeout=TIMEOUT, check=False)

    assert result.returncode == 0
