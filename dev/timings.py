"""Prints where the time of a test run went, from the folder that `timings.sh report` filled."""

import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

SLOWEST = 10
# Quicker phases, such as a test binary with no tests, are left out unless they failed.
LEAST_SECONDS = 1


@dataclass(frozen=True)
class Phase:
    name: str
    began: float
    wall: float
    cpu: float
    machine_cpu: float
    failed: bool


@dataclass(frozen=True)
class Case:
    folder: str
    name: str
    wall: float
    cpu: float


def read_lines(file: Path) -> list[list[str]]:
    return [line.split() for line in file.read_text().splitlines()] if file.exists() else []


def read_phases(folder: Path) -> list[Phase]:
    phases = []
    for name, *figures in read_lines(folder / "phases"):
        began, wall, user, system, before, after, status = map(float, figures)
        phases.append(Phase(name, began, wall, user + system, after - before, bool(status)))
    return sorted(phases, key=lambda it: (it.began, -it.wall))


def read_cases(folder: Path) -> list[Case]:
    cases = []
    for file in sorted(folder.glob("*.xml")):
        for case in ElementTree.parse(file).iter("testcase"):
            *folders, module = case.get("classname", "").split(".")
            cpu = case.find("properties/property[@name='cpu']")
            cases.append(
                Case(
                    "/".join(folders),
                    f"{module}::{case.get('name')}",
                    float(case.get("time", 0)),
                    0 if cpu is None else float(cpu.get("value", 0)),
                )
            )
    return cases


def phase_table(phases: list[Phase]) -> list[str]:
    lines = [f"{'Phase':32}{'start':>7}{'wall':>7}{'CPU':>7}  cores busy on the machine"]
    for it in phases:
        if it.failed or it.wall >= LEAST_SECONDS:
            start, busy = it.began - phases[0].began, it.machine_cpu / max(it.wall, 0.01)
            failed = "  FAILED" if it.failed else ""
            lines.append(f"{it.name:32}{start:7.0f}{it.wall:7.0f}{it.cpu:7.0f}  {busy:.1f}{failed}")
    return lines


def server_table(folder: Path) -> list[str]:
    totals: dict[str, float] = defaultdict(float)
    for name, seconds in read_lines(folder / "servers"):
        totals[name] += float(seconds)
    rows = (f"{name:46}{seconds:7.0f}" for name, seconds in sorted(totals.items()))
    return [f"{'Servers, which no phase counts':46}{'CPU':>7}", *rows]


def folder_table(cases: list[Case]) -> list[str]:
    lines = [f"{'pytest, summed by folder':32}{'tests':>7}{'wall':>7}{'CPU':>7}"]
    for folder in sorted({case.folder for case in cases}):
        own = [case for case in cases if case.folder == folder]
        wall, cpu = sum(case.wall for case in own), sum(case.cpu for case in own)
        lines.append(f"{folder:32}{len(own):7}{wall:7.0f}{cpu:7.0f}")
    return lines


def slowest_table(cases: list[Case]) -> list[str]:
    slowest = sorted(cases, key=lambda case: -case.wall)[:SLOWEST]
    rows = (f"{it.wall:7.0f}{it.cpu:7.0f}  {it.folder}/{it.name}" for it in slowest)
    return [f"{'wall':>7}{'CPU':>7}  The slowest tests", *rows]


def main() -> None:
    folder = Path(sys.argv[1])
    phases, cases = read_phases(folder), read_cases(folder)
    tables = [phase_table(phases), server_table(folder), folder_table(cases), slowest_table(cases)]
    print(f"\nWhere the time went, in seconds. The JUnit files are in {folder}.")
    for table in tables:
        if len(table) > 1:
            print("", *table, sep="\n")


if __name__ == "__main__":
    main()
