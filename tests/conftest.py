"""Fixtures for the end-to-end tests. All that they start is stopped when the test ends."""

from contextlib import ExitStack

import pytest

from testbed.kafka import Kafka
from testbed.process import start_run
from testbed.programs import setting
from testbed.s3 import S3
from testbed.servers import s3_server
from testbed.workers import Workers


@pytest.fixture(autouse=True)
def _preflight_tries_once(monkeypatch):
    """Or each test of a system that doesn't answer would wait half a minute."""
    monkeypatch.setenv("RTQ_PREFLIGHT_RETRY_SECONDS", "0")


@pytest.fixture
def cleanup(tmp_path):
    """An ExitStack. What rtq's processes logged is printed, so pytest shows it on a failure."""
    with ExitStack() as stack:
        yield stack
    for log in sorted(tmp_path.rglob("*.err")):
        print(f"--- {log}\n{log.read_text(errors='replace')[-4000:]}")


@pytest.fixture
def kafka(cleanup):
    """A client of the broker that all tests share."""
    return cleanup.enter_context(Kafka(setting("RTQ_TEST_KAFKA")))


@pytest.fixture
def s3():
    """The S3 server that all tests share."""
    return S3(setting("RTQ_TEST_S3"))


@pytest.fixture
def private_s3(cleanup, tmp_path):
    """`server, s3 = private_s3`, for a test that disturbs its store."""
    server = cleanup.enter_context(s3_server(tmp_path / "s3"))
    return server, S3(server.address)


@pytest.fixture
def rtq_run(cleanup, tmp_path):
    """`rtq_run(spec, *arguments)` starts `rtq run`, and returns its Process."""
    return lambda *args, **kwargs: cleanup.enter_context(start_run(tmp_path, *args, **kwargs))


@pytest.fixture
def workers(cleanup, tmp_path):
    """`workers(spec, count, partitions)` starts that many `rtq worker`s, and returns Workers."""
    return lambda *args, **kwargs: cleanup.enter_context(Workers(tmp_path, *args, **kwargs))
