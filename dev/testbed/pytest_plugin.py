"""Keeps the tests of one private server in one xdist worker, and records each test's CPU time."""

import os
from collections.abc import Generator

import pytest

# Fixtures that start a server for many tests. Each worker that ran one of them would start its own.
SERVERS = ("fragile_server", "new_stream", "plane", "postgres", "registry", "secured_broker")
CPU_AT_START = pytest.StashKey[float]()


def _cpu_seconds() -> float:
    """Of this process, and of the children that it has waited for."""
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


# It must come before xdist's own hook, which reads the marks.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        fixtures = getattr(item, "fixturenames", ())
        if server := next((name for name in SERVERS if name in fixtures), None):
            item.add_marker(pytest.mark.xdist_group(server))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    item.stash[CPU_AT_START] = _cpu_seconds()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, None, None]:
    try:
        return (yield)
    finally:
        item.user_properties.append(("cpu", f"{_cpu_seconds() - item.stash[CPU_AT_START]:.2f}"))
