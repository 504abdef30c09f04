"""How long the pattern of a port's slots may be, and shorter periods for the slots of rare streams."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hopcast.schedule.placement.streams import Stream

# The frames that one port may send until its pattern repeats, and the length of that pattern.
MOST_FRAMES = 20_000
LONGEST_CYCLE_PS = 60 * 10**12


def is_too_long(slots: Mapping[int, int], cycle_ps: int = 1) -> bool:
    """`slots` are counted by their period. The pattern lasts for a multiple of `cycle_ps`."""
    cycle_ps = math.lcm(cycle_ps, *slots)
    frames = sum(cycle_ps // period_ps * count for period_ps, count in slots.items())
    return cycle_ps > LONGEST_CYCLE_PS or frames > MOST_FRAMES


def with_short_patterns(streams: Sequence[Stream]) -> list[Stream]:
    """Return the streams, with a divisor of its period for each that would make a pattern too long.

    Most slots of such a stream stay empty. The divisor is the greatest that the patterns on its paths share.
    """
    found = list(streams)
    if not is_too_long(Counter(stream.period_ps for stream in streams)):
        return found
    at_links: dict[int, Counter[int]] = defaultdict(Counter)
    for stream in sorted(streams, key=lambda each: each.period_ps):
        met = [at_links[index] for index in {index for route in stream.routes for index in route}]
        period_ps = stream.period_ps
        if any(is_too_long({**slots, period_ps: slots[period_ps] + 1}) for slots in met):
            periods_ps = set[int]().union(*met)
            divisor_ps = math.gcd(period_ps, math.lcm(*periods_ps))
            if divisor_ps < min(periods_ps, default=math.inf):
                continue
            period_ps = divisor_ps
            found[stream.number] = replace(stream, period_ps=period_ps)
        for slots in met:
            slots[period_ps] += 1
    return found
