import math

import pytest

from hopcast.network import gates
from hopcast.network.clock_error import with_late_clocks
from hopcast.network.flow import Flow
from hopcast.network.gates import GateEntry, Window
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Cbr

US = 1_000_000
LIST = (
    GateEntry(10e-6, (0, 2)),
    GateEntry(20e-6, (1, 2)),
    GateEntry(30e-6, (1, 2)),
    GateEntry(40e-6, (0, 2)),
)


def test_neighbouring_entries_form_one_window_also_across_the_end():
    assert gates.windows(LIST, 0) == [Window(60 * US, 110 * US)]
    assert gates.windows(LIST, 1) == [Window(10 * US, 60 * US)]
    assert [gates.longest_window_ps(LIST, queue) for queue in range(4)] == [50 * US, 50 * US, math.inf, 0]
    assert [gates.open_share(LIST, queue) for queue in range(4)] == [0.5, 0.5, 1, 0]


@pytest.mark.parametrize("later_us", [0, 5, 40, 95, 100, 205])
def test_a_delayed_list_has_its_windows_later(later_us):
    start_ps = (10 + later_us) % 100 * US
    assert gates.windows(gates.delayed(LIST, later_us * US), 1) == [Window(start_ps, start_ps + 50 * US)]


def test_a_late_clock_moves_the_gates_and_offsets_of_its_own_node():
    links = tuple(
        Link(*ends, 1e9, scheduler="sp", queues=(Queue(),) * 3, gates=LIST) for ends in ("ab", "ba")
    )
    timed = Cbr(is_periodic=True, offset_s=2e-6)
    flows = (
        Flow("there", ("a", "b"), 1e6, 800, timed),
        Flow("back", ("b", "a"), 1e6, 800, timed),
        Flow("named", ("a", "b"), 1e6, 800, timed, clock="own"),
    )
    late = with_late_clocks(Network("n", (Node("a"), Node("b")), links, flows, 1e-6), {"a": 1e-6})
    assert [flow.offset_s for flow in late.flows] == pytest.approx([3e-6, 2e-6, 2e-6])
    assert [gates.windows(link.gates, 1)[0].start_ps for link in late.links] == [11 * US, 10 * US]
    assert late.clock_error_s == 0
