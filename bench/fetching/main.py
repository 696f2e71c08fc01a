"""Drains backlogs from a broker that is 20 ms away, by default and with fetches of 1 MiB."""

import argparse
import json
import os
from contextlib import nullcontext
from pathlib import Path
from statistics import median

from latency.report import spread, table
from latency.rig import open_rig, rig_parser, say
from testbed.distant_broker import HAND_SET, PARTITIONS, POD_BYTES, drain, write_backlog
from testbed.manifests import Json

SETTINGS = {"Default": {}, "1 MiB": HAND_SET}
HEADER = [
    "Backlog",
    "`fetch.max.bytes`",
    "Compressed",
    "Fetches",
    "MB/s of records",
    "Speed / 1 MiB's",
    f"Peak MiB, of {POD_BYTES >> 20}",
]


def parse_arguments() -> argparse.Namespace:
    parser = rig_parser(__doc__)
    parser.add_argument("--plain", type=int, default=150, help="MB of records that are random")
    parser.add_argument("--compressed", type=int, default=2000, help="MB of records that compress")
    parser.add_argument("--repeats", type=int, default=3, help="drains with each setting")
    parser.add_argument("--baseline", type=Path, help="another build, for the runs with 1 MiB")
    return parser.parse_args()


def report(backlog: str, megabytes: int, samples: dict[str, list[Json]]) -> list[list[str]]:
    speeds = {name: [megabytes / it["seconds"] for it in each] for name, each in samples.items()}
    return [
        [
            f"{megabytes} MB, {backlog}",
            name,
            f"{megabytes * 1e6 / median(it['bytes'] for it in each):.0f} to 1",
            f"{median(it['fetches'] for it in each):.0f}",
            spread(speeds[name]),
            f"{median(speeds[name]) / median(speeds['1 MiB']):.2f}",
            str(max(it["peak_bytes"] for it in each) >> 20),
        ]
        for name, each in samples.items()
    ]


def main() -> None:
    arguments = parse_arguments()
    backlogs = {"plain": arguments.plain, "zstd": arguments.compressed}
    samples: dict[str, dict[str, list[Json]]] = {
        backlog: {name: [] for name in SETTINGS} for backlog in backlogs
    }
    with open_rig(arguments, PARTITIONS) as rig:
        for backlog, megabytes in backlogs.items():
            say(f"Writing {megabytes} MB, {backlog}")
            topic = rig.kafka.topic(rig.partitions)
            write_backlog(rig.kafka, topic, megabytes, compressed=backlog == "zstd")
            # The order of the settings alternates.
            for number in range(arguments.repeats):
                for name in sorted(SETTINGS, reverse=number % 2 == 1):
                    say(f"Round {number + 1}: {name}")
                    with rig.using_baseline() if SETTINGS[name] else nullcontext():
                        run = drain(rig.folder, rig.kafka, topic, SETTINGS[name])
                    sample = {"seconds": run.seconds, "peak_bytes": run.peak_bytes}
                    sample |= {"fetches": len(run.fetches), "bytes": run.bytes_received}
                    samples[backlog][name].append(sample)

    rows = [row for name, size in backlogs.items() for row in report(name, size, samples[name])]
    print(table(HEADER, rows))
    if arguments.json:
        everything = {"cores": os.cpu_count(), "megabytes": backlogs, "samples": samples}
        arguments.json.write_text(json.dumps(everything, indent=1) + "\n")
