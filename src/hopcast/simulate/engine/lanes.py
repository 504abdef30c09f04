"""The lanes of `feed_forward.py`: for each hop, where in one array its packets are.

A hop's lane comes just before that of the flow's previous hop. So a packet moves on by a change of both
lanes' limits, and is not copied.
"""

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Ints
from hopcast.base.inlined import inlined
from hopcast.simulate.compiled import kernel
from hopcast.simulate.engine.layout import Records
from hopcast.simulate.engine.sorting import SortSpace, sort_by_time

# The packets before `due` reach the hop within this window.
LANE = np.dtype([("first", "u8"), ("due", "u8"), ("end", "u8")])
ONE = np.uint64(1)


@inlined
def _append(lanes: Records, packets: Records, out: Records) -> None:
    for i in range(len(packets)):
        lane = lanes[packets[i]["hop"]]
        at = lane["end"]
        lane["end"] = at + ONE
        out[at] = packets[i]


@kernel
def fill_lanes(
    lanes: Records, first_hops: Ints, new_counts: Ints, waiting: Records, new: Records, out: Records
) -> None:
    """Put the packets that were left `waiting` and the `new` ones into `out`. The counts are by flow."""
    for hop in range(len(lanes)):
        lanes[hop]["end"] = 0
    for flow in range(len(first_hops)):
        lanes[first_hops[flow]]["end"] = new_counts[flow]
    for i in range(len(waiting)):
        lanes[waiting[i]["hop"]]["end"] += ONE
    first = np.uint64(0)
    for hop in range(len(lanes) - 1, -1, -1):
        lane = lanes[hop]
        count = lane["end"]
        lane["first"] = lane["end"] = first
        first += count
    _append(lanes, waiting, out)
    _append(lanes, new, out)


@inlined
def find_due(lane: np.void, packets: Records, end_ps: int) -> None:
    due = lane["end"]
    while due > lane["first"] and packets[due - ONE]["time_ps"] >= end_ps:
        due -= ONE
    lane["due"] = due


@inlined
def merge_lanes(
    lanes: Records, hops: NDArray[np.uint64], packets: Records, start_ps: int, end_ps: int, space: SortSpace
) -> np.uint64:
    """Return how many packets are due at these hops. `space.merged` gets their places in order.

    That is by time, and then by hop.
    One flow often has most of a port's packets. Its lane is in order already, so only the others are sorted.
    """
    total = np.uint64(0)
    most = np.uint64(0)
    main_hop = hops[0]
    for hop in hops:
        lane = lanes[hop]
        find_due(lane, packets, end_ps)
        total += lane["due"] - lane["first"]
        if lane["due"] - lane["first"] > most:
            most = lane["due"] - lane["first"]
            main_hop = hop
    has_main = most + most >= total

    others = np.uint64(0)
    before_main = np.uint64(0)
    for hop in hops:
        if has_main and hop == main_hop:
            before_main = others
            continue
        for at in range(lanes[hop]["first"], lanes[hop]["due"]):
            space.times_ps[others] = packets[at]["time_ps"]
            space.places[others] = at
            others += ONE
    sort_by_time(space, int(np.int64(others)), start_ps, end_ps)

    main_at = lanes[main_hop]["first"]
    main_end = lanes[main_hop]["due"] if has_main else main_at
    merged = space.merged
    filled = np.uint64(0)
    for i in range(others):
        other = space.order[i]
        if has_main:
            before_ps = space.times_ps[other] + (other >= before_main)
            while main_at < main_end and packets[main_at]["time_ps"] < before_ps:
                merged[filled] = main_at
                filled += ONE
                main_at += ONE
        merged[filled] = space.places[other]
        filled += ONE
    for at in range(main_at, main_end):
        merged[filled] = at
        filled += ONE
    return filled


@inlined
def pass_on(lanes: Records, hops: NDArray[np.uint64], packets: Records, has_dropped: bool) -> None:
    """Give the packets that were due at these hops to the next ones. A dropped one has kept its `hop`."""
    for hop in hops:
        lane = lanes[hop]
        kept = lane["due"]
        if has_dropped:
            kept = lane["first"]
            for at in range(lane["first"], lane["due"]):
                is_kept = packets[at]["hop"] != hop
                packets[kept] = packets[at]
                kept += np.uint64(is_kept)
        lanes[hop + ONE]["end"] = kept
        lane["first"] = lane["due"]
