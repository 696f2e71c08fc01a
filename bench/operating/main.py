"""Measures the operator's memory, API calls and response against the number of queries."""

import argparse
import json
import os
import resource
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from latency.report import table
from operating.measure import REST_SECONDS, Result, measure
from testbed.control_plane.plane import control_plane

# The operator runs no more checks than this at once.
CHILDREN = 2


def _mib(size: int) -> str:
    return f"{size / (1 << 20):.0f}"


def _bound(it: Result) -> int:
    others = max(CHILDREN, it.children_at_once) - 1
    children = it.child_peak_bytes + others * it.child_private_bytes
    return max(it.peak_bytes, it.successor_peak_bytes) + children


FIGURES: dict[str, Callable[[Result], object]] = {
    "The operator's peak RSS, MiB": lambda it: _mib(it.peak_bytes),
    "The same after a restart, MiB": lambda it: _mib(it.successor_peak_bytes),
    "The largest validation process's peak RSS, MiB": lambda it: _mib(it.child_peak_bytes),
    "The operator and two validation processes, at most, MiB": lambda it: _mib(_bound(it)),
    "From an invalid query to its errors, median, s": lambda it: (
        f"{median(it.invalid_seconds):.2f}"
    ),
    "From an invalid query to its errors, slowest, s": lambda it: f"{max(it.invalid_seconds):.2f}",
    "From the first apply until all are `Running`, s": lambda it: f"{it.start_seconds:.0f}",
    "API calls until then": lambda it: f"{sum(it.calls_to_start.values()):,}",
    "The same, for each query": lambda it: f"{sum(it.calls_to_start.values()) / it.queries:.1f}",
    f"API calls in {REST_SECONDS} s at rest": lambda it: it.calls_at_rest,
    "Writes among them": lambda it: it.writes_at_rest,
    f"Writes in the first {REST_SECONDS} s after a restart": lambda it: it.successor_writes,
    "CPU at rest, % of a core": lambda it: f"{it.cpu_percent_at_rest:.1f}",
}


def tables(results: list[Result]) -> str:
    sizes = [f"{it.queries:,} queries" for it in results]
    figures = [[name, *(str(show(it)) for it in results)] for name, show in FIGURES.items()]
    calls = [
        [call, *(f"{it.calls_to_start.get(call, 0):,}" for it in results)]
        for call in sorted({call for it in results for call in it.calls_to_start})
    ]
    return f"{table(['', *sizes], figures)}\n\n{table(['Calls until Running', *sizes], calls)}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--queries", type=int, nargs="+", default=[100, 1000], help="each has two workers")
    add("--json", type=Path, metavar="FILE", help="also write every sample here")
    arguments = parser.parse_args()
    # Each stand-in worker takes a socket.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    results = []
    for queries in arguments.queries:
        with (
            TemporaryDirectory(prefix="rtq-bench-") as folder,
            control_plane(Path(folder, "state")) as plane,
        ):
            results.append(measure(plane, queries))
    print(tables(results))
    if arguments.json:
        everything = {"cores": os.cpu_count(), "results": results}
        arguments.json.write_text(json.dumps(everything, default=asdict, indent=1) + "\n")
