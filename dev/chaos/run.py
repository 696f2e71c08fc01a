"""A run: episodes of overlapping faults, each followed by recovery, and then the check."""

import statistics
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random

from chaos.checker import stateful_errors, stateless_errors
from chaos.faults import KINDS, Kind, Missed, Scene
from chaos.schedule import episodes
from chaos.workload import Workload
from testbed.cluster import Cluster
from testbed.kafka import Kafka
from testbed.query import Namespace

# The kubelet waits longer before each restart of a container, up to five minutes.
RECOVERY_TIMEOUT = 360


@dataclass(frozen=True)
class Outcome:
    kind: Kind
    alone: bool
    seconds_to_resume: float


def run(
    cluster: Cluster,
    kafka: Kafka,
    namespace: Namespace,
    faults: int,
    seed: int,
    alone: Sequence[Kind] = (),
) -> list[Outcome]:
    """Raises if output doesn't resume after a fault, or if the final output is wrong.

    With `alone`, only those kinds strike, in turn and one at a time.
    """
    random = Random(seed)
    waiting = [[kind] for kind in islice(cycle(alone), faults)] or episodes(faults, random)
    outcomes: list[Outcome] = []
    started = time.monotonic()
    with Workload(kafka, namespace, seed) as workload:
        stages = [len(query.await_phase()["plan"]["stages"]) for query in workload.queries]
        print(f"seed {seed}: {faults} faults on queries of {stages[0]} and {stages[1]} stages")
        workload.await_output()
        for attempt, kinds in enumerate(waiting):
            if attempt > 3 * faults:
                raise RuntimeError("faults keep missing their victims")
            print(
                f"{time.monotonic() - started:5.0f} s  {', '.join(k.name for k in kinds)}",
                flush=True,
            )
            results = _episode(cluster, workload, kinds, Random(random.random()))
            outcomes += filter(None, results)
            waiting += [[kind] for kind, hit in zip(kinds, results, strict=True) if not hit]
        workload.await_output()
    print(f"\n{len(outcomes)} faults in {time.monotonic() - started:.0f} s\n{_table(outcomes)}")
    _check(workload)
    return outcomes


def _episode(
    cluster: Cluster, workload: Workload, kinds: list[Kind], random: Random
) -> list[Outcome | None]:
    pods = [
        (query, pod)
        for query in workload.queries
        for pod in query.workers()
        if "podIP" in pod["status"]
    ]
    random.shuffle(pods)
    alone = len(kinds) == 1

    def inflict(index: int, own: Random) -> Outcome | None:
        # Later faults land at different points of the recovery from earlier ones.
        time.sleep(own.uniform(0, 3) if index else 0)
        with ExitStack() as repairs:
            try:
                since = kinds[index].strike(
                    Scene(cluster, workload, own, *pods[index % len(pods)], repairs)
                )
            except Missed:
                return None
            workload.await_output(RECOVERY_TIMEOUT)
            return Outcome(kinds[index], alone, time.monotonic() - since)

    with ThreadPoolExecutor(len(kinds)) as threads:
        seeds = [Random(random.random()) for _ in kinds]
        return list(threads.map(inflict, range(len(kinds)), seeds))


def _table(outcomes: list[Outcome]) -> str:
    def summary(kind: Kind, alone: bool) -> str:
        times = [o.seconds_to_resume for o in outcomes if o.kind == kind and o.alone == alone]
        figures = f"{statistics.median(times):7.1f} {max(times):6.1f}" if times else ""
        return f"{len(times):5} {figures:14}"

    columns = "count  median   most"
    lines = [
        f"{'Seconds until output resumed':37}{'alone':23}overlapping others",
        f"{'fault':19}{'timed from':18}{columns}   {columns}",
        *(f"{k.name:19}{k.timed_from:18}{summary(k, True)}   {summary(k, False)}" for k in KINDS),
    ]
    return "\n".join(line.rstrip() for line in lines)


def _check(workload: Workload) -> None:
    inputs = workload.kafka.reader(workload.input).read_to_end().rows
    # It can hold more, as the feeder's retries around a broker's crash may write a record again.
    if len(inputs) < workload.records_sent:
        raise RuntimeError(f"Kafka holds {len(inputs)} of the {workload.records_sent} records sent")
    # Once a checkpoint covers all input, nothing is left to come that could change the verdict.
    for query in workload.queries:
        query.await_committed(len(inputs))
    stateful, stateless = (reader.read_to_end().rows for reader in workload.readers)
    if errors := stateful_errors(inputs, stateful) + stateless_errors(inputs, stateless):
        raise AssertionError("\n".join([f"{len(errors)} wrong results, such as:", *errors[:10]]))
    print(
        f"\nOf {len(inputs):,} inputs, each is counted exactly once in the final values.\n"
        f"The stateless output lacks none, and repeats {len(stateless) - len(inputs):,}."
    )
