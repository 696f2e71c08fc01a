"""Which faults strike, and which of them together. It depends on the seed alone."""

from random import Random

from chaos.faults import KINDS, Kind

MOST_AT_ONCE = 4


def episodes(count: int, random: Random) -> list[list[Kind]]:
    """Groups `count` faults, among which is every kind if there is room for all."""
    extra = random.choices(KINDS, [kind.weight for kind in KINDS], k=max(0, count - len(KINDS)))
    waiting = random.sample([*KINDS, *extra], count)
    groups = []
    while waiting:
        # A fault that strikes alone shows what its own kind costs.
        size = random.choice([1, 1, MOST_AT_ONCE - 1, MOST_AT_ONCE, MOST_AT_ONCE])
        group: list[Kind] = []
        for kind in list(waiting):
            if len(group) < size and all(kind.fits(other) for other in group):
                group.append(kind)
                waiting.remove(kind)
        groups.append(group)
    return groups
