"""Waiting for a condition, with a deadline."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Only a failing test waits this long, so it is generous enough for a loaded machine. It must stay
# under five minutes, after which Kubernetes or a long checkpoint interval would do rtq's work.
TIMEOUT = 240.0


def wait_for(
    what: str,
    condition: Callable[[], T | None],
    timeout: float = TIMEOUT,
    *,
    interval: float = 0.1,
    explain: Callable[[], object] = str,
) -> T:
    """Returns the condition's first true value, or raises with what `explain` returns."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}\n{explain()}".strip())
        time.sleep(interval)
    return result
