"""Putting a window's packets in the order of their times.

It has plain loops only: numba takes seconds to compile numpy's sorts and assignments to slices.
"""

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Ints
from hopcast.base.inlined import inlined
from hopcast.simulate.compiled import kernel
from hopcast.simulate.engine.layout import Records

_INDEX_BITS = 22  # of a sort key; the rest is the time
_INDEX_MASK = (1 << _INDEX_BITS) - 1
# Bursts that overlap crowd a bucket. Beyond this, its insertion sort would take quadratic time.
_CROWDED = 64


@inlined
def _insert_each(
    packets: Records, order: NDArray[np.uint32], first: np.int64, end: np.int64, stride: np.int64
) -> None:
    """A pass of Shell's sort over a part of `order`. Packets of one time go by their index."""
    step = np.uint64(stride)
    lowest = np.uint64(first + stride)
    for i in range(first + stride, end):
        at = np.uint64(i)
        index = order[at]
        time = packets[index]["time_ps"]
        while at >= lowest and packets[order[at - step]]["time_ps"] >= time:
            before = order[at - step]
            if packets[before]["time_ps"] == time and before < index:
                break
            order[at] = before
            at -= step
            order[at] = index


@kernel
def sort_by_time(
    packets: Records, low: int, high: int, order: NDArray[np.uint32], keys: Ints, starts: NDArray[np.uint32]
) -> None:
    """The stable order of packets whose times lie from `low` to `high`: a bucket sort, linear where they
    are spread out. `keys` and `starts` are scratch; the latter is twice as long as the packets.
    """
    count = len(packets)
    shift = coarse = 0
    while (high - low) >> shift > 2 * count:
        shift += 1
    while (high - low) >> coarse >= 1 << (63 - _INDEX_BITS):
        coarse += 1
    buckets = ((high - low) >> shift) + 1
    for bucket in range(buckets + 1):
        starts[bucket] = 0
    for i in range(count):
        starts[np.uint64((packets[i]["time_ps"] - low) >> shift) + np.uint64(1)] += 1
    fullest = np.uint32(0)
    for bucket in range(buckets + 1):  # by itself, this loop is vectorised
        fullest = max(fullest, starts[bucket])
    total = np.uint32(0)
    for bucket in range(buckets + 1):
        total += starts[bucket]
        starts[bucket] = total
    for i in range(count):
        offset = packets[i]["time_ps"] - low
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
            _insert_each(packets, order, first, end, stride)
            stride = stride * 5 // 11
        first = end
    _insert_each(packets, order, np.int64(0), np.int64(count), np.int64(1))
