"""The results as Markdown tables."""

from statistics import median

from latency.contenders import FLOOR
from latency.measure import Cost, Sample


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def latency_table(samples: list[Sample]) -> str:
    """The median of the repeats, their range, and the median's ratio to the floor's."""
    groups: dict[tuple[int, str], list[Sample]] = {}
    for sample in samples:
        groups.setdefault((sample.rate, sample.contender), []).append(sample)

    rows = []
    for (rate, name), group in groups.items():
        row = [f"{rate:,}", name]
        for percentile in ("p50_ms", "p99_ms"):
            values = [sample.load[percentile] for sample in group]
            floor = median(sample.load[percentile] for sample in groups[rate, FLOOR.name])
            row.append(f"{median(values):.2f} ({min(values):.2f}-{max(values):.2f})")
            row.append(f"{median(values) / floor:.2f}")
        row.append(f"{median(sample.cost.cpu_percent for sample in group):.0f}")
        rows.append(row)
    header = ["Records/s", "Engine", "p50 ms", "Ratio", "p99 ms", "Ratio", "CPU, % of a core"]
    return table(header, rows)


def idle_table(costs: dict[str, list[Cost]]) -> str:
    rows = [
        [
            name,
            f"{max(cost.cpu_percent for cost in processes):.2f}",
            f"{max(cost.rss_mib for cost in processes):.1f}",
        ]
        for name, processes in costs.items()
    ]
    return table(["Idle, the costliest process", "CPU, % of a core", "RSS, MiB"], rows)
