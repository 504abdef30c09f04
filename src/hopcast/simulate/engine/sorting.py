"""Putting a window's packets in the order of their times.

It has plain loops only: numba takes seconds to compile numpy's sorts and assignments to slices.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Ints
from hopcast.base.inlined import inlined
from hopcast.simulate.compiled import kernel

_INDEX_BITS = 22  # of a sort key; the rest is the time
_INDEX_MASK = (1 << _INDEX_BITS) - 1
# Bursts that overlap crowd a bucket. Beyond this, its insertion sort would take quadratic time.
_CROWDED = 64


class SortSpace(NamedTuple):
    """What a sort works on. Each array has room for all packets."""

    times_ps: Ints
    """What it sorts."""
    order: NDArray[np.uint32]
    """What it finds."""
    keys: Ints
    buckets: NDArray[np.uint32]
    places: NDArray[np.uint32]
    """For `merge_lanes`: where each time came from."""
    merged: NDArray[np.uint32]
    """What that finds."""

    @staticmethod
    def of(packets: int) -> "SortSpace":
        return SortSpace(
            times_ps=np.empty(packets, np.int64),
            order=np.empty(packets, np.uint32),
            keys=np.empty(packets, np.int64),
            buckets=np.empty(2 * packets + 2, np.uint32),
            places=np.empty(packets, np.uint32),
            merged=np.empty(packets, np.uint32),
        )

    def for_at_least(self, packets: int) -> "SortSpace":
        """The content is not kept."""
        return self if len(self.keys) >= packets else SortSpace.of(packets * 5 // 4)


@inlined
def _insert_each(
    times_ps: Ints, order: NDArray[np.uint32], first: np.int64, end: np.int64, stride: np.int64
) -> None:
    """A pass of Shell's sort over a part of `order`. Packets of one time go by their index."""
    step = np.uint64(stride)
    lowest = np.uint64(first + stride)
    for i in range(first + stride, end):
        at = np.uint64(i)
        index = order[at]
        time = times_ps[index]
        while at >= lowest and times_ps[order[at - step]] >= time:
            before = order[at - step]
            if times_ps[before] == time and before < index:
                break
            order[at] = before
            at -= step
            order[at] = index


@kernel
def sort_by_time(space: SortSpace, count: int, low: int, high: int) -> None:
    """Find the stable `order` of the first `count` times, which lie from `low` to `high`.

    It is a bucket sort, and linear where the times are spread out.
    """
    if count == 0:
        return
    times_ps = space.times_ps
    order = space.order
    keys = space.keys
    starts = space.buckets
    shift = coarse = 0
    while (high - low) >> shift > 2 * count:
        shift += 1
    while (high - low) >> coarse >= 1 << (63 - _INDEX_BITS):
        coarse += 1
    buckets = ((high - low) >> shift) + 1
    for bucket in range(buckets + 1):
        starts[bucket] = 0
    for i in range(count):
        starts[np.uint64((times_ps[i] - low) >> shift) + np.uint64(1)] += 1
    fullest = np.uint32(0)
    for bucket in range(buckets + 1):  # by itself, this loop is vectorised
        fullest = max(fullest, starts[bucket])
    total = np.uint32(0)
    for bucket in range(buckets + 1):
        total += starts[bucket]
        starts[bucket] = total
    for i in range(count):
        offset = times_ps[i] - low
        home = np.uint64(offset >> shift)
        keys[starts[home]] = offset >> coarse << _INDEX_BITS | i
        starts[home] += 1
    # A bubble pass without a branch orders the buckets of two, which leaves little to the insertion.
    largest = keys[0]
    for i in range(1, count):
        key = keys[i]
        order[np.uint64(i - 1)] = min(key, largest) & _INDEX_MASK
        largest = max(key, largest)
    order[count - 1] = largest & _INDEX_MASK
    first = np.int64(0)
    for bucket in range(buckets if fullest > _CROWDED else 0):
        end = np.int64(starts[bucket])
        stride = (end - first) * 5 // 11
        while stride > 1:
            _insert_each(times_ps, order, first, end, stride)
            stride = stride * 5 // 11
        first = end
    _insert_each(times_ps, order, np.int64(0), np.int64(count), np.int64(1))
