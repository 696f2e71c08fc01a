"""Measures rtq's latency beside a bare librdkafka relay, and an idle worker's cost."""

import argparse
import json
import os
from dataclasses import asdict

from latency.contenders import CONTENDERS, FLOOR, Rig
from latency.measure import Sample, idle, under_load
from latency.report import idle_table, latency_table
from latency.rig import open_rig, rig_parser, say


def parse_arguments() -> argparse.Namespace:
    parser = rig_parser(__doc__)
    add = parser.add_argument
    add("--rates", type=int, nargs="+", default=[1_000, 10_000], help="records a second")
    add("--repeats", type=int, default=3, help="samples of each engine at each rate")
    add("--seconds", type=int, default=5, help="the timed part of one sample")
    add("--idle-seconds", type=int, default=10, help="how long an idle engine is watched")
    add("--warm-up", type=int, default=40, help="seconds of load for the broker's JVM to compile")
    add("--partitions", type=int, default=2, help="of each topic")
    return parser.parse_args()


def measure_latency(rig: Rig, arguments: argparse.Namespace) -> list[Sample]:
    say(f"Warming the broker up for {arguments.warm_up} s")
    # New topics and connections run code of their own, so there are several short rounds.
    for turn in range(arguments.warm_up // 5):
        under_load(rig, FLOOR, arguments.rates[-1 - turn % len(arguments.rates)], 4)

    samples = []
    for repeat in range(arguments.repeats):
        # The engines take turns, in a different order each time, so that drift favours none.
        first = repeat % len(CONTENDERS)
        for rate in arguments.rates:
            for contender in CONTENDERS[first:] + CONTENDERS[:first]:
                samples.append(under_load(rig, contender, rate, arguments.seconds))
                load = samples[-1].load
                say(f"{rate}/s, {contender.name}: p50 {load['p50_ms']}, p99 {load['p99_ms']} ms")
    return samples


def main() -> None:
    arguments = parse_arguments()
    with open_rig(arguments, arguments.partitions) as rig:
        samples = measure_latency(rig, arguments)
        say("Watching idle engines")
        costs = {each.name: idle(rig, each, arguments.idle_seconds) for each in CONTENDERS}

    print(f"{latency_table(samples)}\n\n{idle_table(costs)}")
    if arguments.json:
        results = {"cores": os.cpu_count(), "latency": samples, "idle": costs}
        arguments.json.write_text(json.dumps(results, default=asdict, indent=1) + "\n")
