import numpy as np
import pytest

from hopcast.network.schedulers import longest_queue


@pytest.fixture
def heap(monkeypatch):
    """Its functions as plain Python."""
    for name, marked in vars(longest_queue).copy().items():
        if hasattr(marked, "function"):
            monkeypatch.setattr(longest_queue, name, marked.function)
    return longest_queue


@pytest.mark.parametrize("flows", [1, 3, 40])
def test_it_finds_the_longest_while_queues_grow_shrink_and_leave(heap, flows):
    random = np.random.default_rng(flows)
    rows = np.zeros(1 + flows, [("bits", "i8"), *heap.FIELDS])
    port = rows[0]
    for flow, action in zip(random.integers(1, 1 + flows, 2000), random.random(2000), strict=True):
        if action < 0.55:
            rows[flow]["bits"] += random.integers(1, 4)
            heap.rank(rows, port, flow)
        elif action < 0.75:
            rows[flow]["bits"] //= 2
        elif action < 0.85 and rows[flow]["ranked_bits"]:
            rows[flow]["bits"] = 0
            heap.remove(rows, port, flow)
        elif rows["bits"].any():
            assert rows[heap.longest(rows, port)]["bits"] == rows["bits"].max()
