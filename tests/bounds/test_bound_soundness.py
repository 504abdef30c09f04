"""The search for the worst case under gates finds no violation, and would find one."""

from random import Random

import pytest
from bound_soundness import FORGETTING, search
from worst_case_search.adversary import hunt

from hopcast.network.flow import Flow
from hopcast.network.gates import GateEntry
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Cbr


def behind_a_gate(also_open, offset_s=None, clock_error_s=0.0):
    """A frame of 10 us reaches a port whose class 0 is open from 0 to 20 us, and a lower one takes 5 us."""
    gates = GateEntry(20e-6, (0, *also_open)), GateEntry(980e-6, (1,))
    links = (
        Link("a", "b", 1e8, framing="none"),
        Link("b", "c", 1e8, framing="none", scheduler="sp", queues=(Queue(), Queue()), gates=gates),
    )
    flows = (
        Flow("f", ("a", "b", "c"), 1e6, 1000, Cbr(is_periodic=True, offset_s=offset_s)),
        Flow("best effort", ("b", "c"), 1e6, 500, traffic_class=1),
    )
    return Network("gate", tuple(map(Node, "abc")), links, flows, clock_error_s)


@pytest.mark.parametrize(
    ("network", "longest_us"),
    [
        (behind_a_gate(()), 10 + 990 + 10),
        (behind_a_gate((), offset_s=0.0), 20),
        (behind_a_gate((), offset_s=0.0, clock_error_s=1e-6), 10 + 990 + 10),
        (behind_a_gate((1,), offset_s=993e-6), 10 + 5 + 10),
    ],
    ids=["it just misses its window", "an exact fit", "its clock is late", "a lower frame has just started"],
)
def test_the_adversary_finds_the_worst_case(network, longest_us):
    assert hunt(network, 0, 60, Random(0)).longest_s[0] == pytest.approx(longest_us / 1e6, abs=1e-8)


def test_no_packet_breaks_its_bounds_under_gates():
    findings = [search(seed, 8, "gated") for seed in range(25)]
    assert all(each.is_sound for each in findings)
    assert {each.kind for each in findings} >= {"timed", "phase-free", "shaped"}


@pytest.mark.parametrize("forget", sorted(FORGETTING.keys() - {"nothing"}))
def test_an_analysis_that_forgets_something_is_caught(forget):
    assert not all(search(seed, 8, "gated", forget).is_sound for seed in range(25))
