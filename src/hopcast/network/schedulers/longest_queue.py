"""The longest of a port's flow queues, found without looking at them all: a pairing heap over their rows.

A queue is ranked by the most bits that it has held since it was last looked at. So sending a packet costs
nothing, and a queue that has shrunk is ranked anew only once it is on top.
"""

import numpy as np
from numpy.typing import NDArray

from hopcast.base.inlined import inlined

Rows = NDArray[np.void]
NO_ROW = 0  # the first row is a port's, and never a flow's
FIELDS = (
    ("ranked_bits", "i8"),  # 0 outside the heap
    ("child", "i8"),
    ("sibling", "i8"),
    ("before", "i8"),  # the sibling before it, or the parent of a first child
    ("top", "i8"),  # in the port's row
)


@inlined
def _melded(rows: Rows, one: np.int64, other: np.int64) -> np.int64:
    """Join two heaps, and return the top. Ties go to the first."""
    if one == NO_ROW or other == NO_ROW:
        return one + other
    if rows[other]["ranked_bits"] > rows[one]["ranked_bits"]:
        one, other = other, one
    rows[other]["sibling"] = rows[one]["child"]
    rows[other]["before"] = one
    if rows[one]["child"] != NO_ROW:
        rows[rows[one]["child"]]["before"] = other
    rows[one]["child"] = other
    return one


@inlined
def _cut(rows: Rows, flow: np.int64) -> None:
    """Make a flow that is not on top, with all below it, a heap of its own."""
    own = rows[flow]
    if rows[own["before"]]["child"] == flow:
        rows[own["before"]]["child"] = own["sibling"]
    else:
        rows[own["before"]]["sibling"] = own["sibling"]
    if own["sibling"] != NO_ROW:
        rows[own["sibling"]]["before"] = own["before"]


@inlined
def _children_melded(rows: Rows, flow: np.int64) -> np.int64:
    """Join a flow's children in pairs, and then the pairs from the last to the first."""
    pairs = np.int64(NO_ROW)
    one = rows[flow]["child"]
    while one != NO_ROW:
        other = rows[one]["sibling"]
        following = rows[other]["sibling"] if other != NO_ROW else other
        pair = _melded(rows, one, other)
        rows[pair]["sibling"] = pairs
        pairs = pair
        one = following
    top = np.int64(NO_ROW)
    while pairs != NO_ROW:
        following = rows[pairs]["sibling"]
        top = _melded(rows, top, pairs)
        pairs = following
    return top


@inlined
def rank(rows: Rows, port_row: np.void, flow: np.int64) -> None:
    """Take note that a flow's queue has grown."""
    own = rows[flow]
    if own["bits"] <= own["ranked_bits"]:
        return
    is_in_heap = own["ranked_bits"] > 0
    own["ranked_bits"] = own["bits"]
    if port_row["top"] != flow:
        if is_in_heap:
            _cut(rows, flow)
        port_row["top"] = _melded(rows, port_row["top"], flow)


@inlined
def remove(rows: Rows, port_row: np.void, flow: np.int64) -> None:
    """Take out a flow that is in the heap."""
    if port_row["top"] == flow:
        port_row["top"] = NO_ROW
    else:
        _cut(rows, flow)
    port_row["top"] = _melded(rows, port_row["top"], _children_melded(rows, flow))
    rows[flow]["child"] = NO_ROW
    rows[flow]["ranked_bits"] = 0


@inlined
def longest(rows: Rows, port_row: np.void) -> np.int64:
    """Return a flow whose queue has the most bits. The port must hold a packet."""
    while True:
        flow: np.int64 = port_row["top"]
        if rows[flow]["ranked_bits"] == rows[flow]["bits"]:
            return flow
        remove(rows, port_row, flow)
        rank(rows, port_row, flow)
