"""Measures rtq beside Spark, Flink, Kafka Streams and a bare relay."""

import argparse
import json
import os
import platform
import re
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from comparison import peers
from comparison.contenders import CONTENDERS, SLOTS, SLOTS_PARTITIONS, SLOTS_WORKLOAD, Contender
from comparison.entrant import Entrant
from comparison.phases import measure_slots, measure_workload
from comparison.samples import DEFAULT_FILE, Recorder, Samples
from comparison.tables import document, rows
from comparison.workloads import WORKLOADS, Workload
from latency.load import warm_broker
from latency.rig import Rig, open_rig, rig_parser, say
from testbed.manifests import Json
from testbed.programs import run

PHASES = ("latency", "idle", "drain", "distinct", "slots")
QUICK = {
    "engines": [name for name, each in CONTENDERS.items() if each.role != "variant"],
    "phases": ["latency", "drain"],
    "repeats": 1,
    "seconds": 2,
    "warm_up": 7,
    "broker_warm_up": 15,
    "drain_seconds": 1,
}


def make_parser() -> argparse.ArgumentParser:
    parser = rig_parser(__doc__)
    parser.prog = "bench/run"
    add = parser.add_argument
    add("--quick", action="store_true", help="only tuned engines, and one short sample of each")
    add("--baseline", type=Path, metavar="RTQ", help="another build, measured as rtq-baseline")
    add("--samples", type=Path, default=DEFAULT_FILE, help="for bench/report")
    for name, names in (("engines", CONTENDERS), ("workloads", WORKLOADS), ("phases", PHASES)):
        every = list(names)
        add(f"--{name}", nargs="+", choices=every, default=every, metavar="NAME", help="to measure")
    add(
        "--variant-workloads",
        nargs="+",
        choices=WORKLOADS,
        default=["stateless", "window", "dedup"],
        metavar="NAME",
        help="those on which the peers are also measured with their defaults",
    )
    add("--rates", type=int, nargs="+", default=[1_000, 10_000], help="records a second")
    add("--repeats", type=int, default=3, help="samples of each measurement")
    add("--seconds", type=float, default=5, help="the timed part of a latency sample")
    add("--drain-seconds", type=float, default=2, help="about how long a backlog lasts")
    add("--checkpoint-seconds", type=int, default=5, help="every engine's checkpoint interval")
    add("--warm-up", type=float, default=12, help="seconds of load for a peer's JVM to compile")
    add("--broker-warm-up", type=int, default=30, help="the same for the broker")
    return parser


def parse_arguments() -> argparse.Namespace:
    parser = make_parser()
    if parser.parse_args().quick:
        parser.set_defaults(**QUICK)
    options = parser.parse_args()
    if not options.baseline:
        options.engines = [name for name in options.engines if name != "rtq-baseline"]
    jvms = [name for name in options.engines if CONTENDERS[name].is_jvm]
    if jvms and not (peers.PEERS / "kafka-streams" / "compiled").exists():
        parser.error("the other engines are not installed; `make bench` installs them")
    return options


def _words(name: str, value: object) -> list[str]:
    values = [] if value is True else value if isinstance(value, list) else [value]
    return [f"--{name.replace('_', '-')}", *map(str, values)]


def _without_baseline(value: object) -> object:
    return [it for it in value if it != "rtq-baseline"] if isinstance(value, list) else value


def describe_run(options: argparse.Namespace) -> Json:
    """Paths are left out, as they mean nothing on another machine."""
    defaults = {name: make_parser().get_default(name) for name in vars(options)}
    settings = {k: v for k, v in vars(options).items() if not isinstance(v, Path)}
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    ours = run(options.binaries / "rtq", "--version").split()[1]
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "memory_gib": os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30,
        "versions": {
            "rtq": ours,
            **peers.versions(),
            "Java": run("java", "--version").split()[1],
            "Linux": platform.release().partition("-")[0],
        },
        "options": settings,
        "arguments": [
            word
            for name, value in settings.items()
            if value
            != _without_baseline((QUICK if options.quick else {}).get(name, defaults[name]))
            for word in _words(name, value)
        ],
    }


def main() -> None:
    options, began = parse_arguments(), time.monotonic()
    recorder = Recorder(options.samples, describe_run(options))

    def contest(
        rig: Rig,
        contenders: Iterable[Contender],
        workload: Workload,
        measure: Callable[[Sequence[Entrant], argparse.Namespace], None],
    ) -> None:
        entrants = [
            Entrant(rig, recorder, each, workload, options.checkpoint_seconds)
            for each in contenders
            if workload.name in each.workloads
            and (each.role != "variant" or workload.name in options.variant_workloads)
        ]
        try:
            measure(entrants, options)
        finally:
            for entrant in entrants:
                entrant.stop()
        say(f"{time.monotonic() - began:.0f} s so far")

    with open_rig(options, partitions=2) as rig:
        warm_broker(rig, options.broker_warm_up)
        for name in options.workloads:
            contenders = (CONTENDERS[engine] for engine in options.engines)
            contest(rig, contenders, WORKLOADS[name], measure_workload)
        if "slots" in options.phases and "rtq" in options.engines:
            wide = replace(rig, partitions=SLOTS_PARTITIONS)
            contest(wide, SLOTS, SLOTS_WORKLOAD, measure_slots)

    samples = Samples(options.samples)
    print(document(samples))
    if options.json:
        options.json.write_text(json.dumps(rows(samples), indent=1) + "\n")
    ours_failed = any(each["engine"].startswith("rtq") for each in samples.where("failed"))
    if samples.where("wrong") or ours_failed:
        sys.exit("an engine's output was wrong, or rtq stopped: see the failures above")


if __name__ == "__main__":
    main()
