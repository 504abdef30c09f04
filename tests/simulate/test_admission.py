"""Shared buffers, ECN and DCTCP."""

from dataclasses import replace

import numpy as np
import pytest
from transfer_networks import SEGMENT_BITS, cable, listed, network_of, star, transfers

from hopcast.base.errors import HopcastError
from hopcast.network.cones import Cones
from hopcast.network.flow import Flow
from hopcast.network.link import Marking, Queue
from hopcast.network.model import Node
from hopcast.network.traffic import Tcp
from hopcast.simulate.engine.run import WarmUp, run

FRAME_S = (1448 + 90) * 8 / 1e10


def saturated(ports, alpha, buffer_bits=8e6, **settings):
    """Each of the switch's ports is offered twice its rate."""
    links = [
        link for port in range(ports) for link in cable("s", f"h{port}", 1e9, 0, framing="none", **settings)
    ]
    flows = [Flow(f"f{port}", ("s", f"h{port}"), 2e9, 8000) for port in range(ports)]
    return network_of(links, *flows, nodes=[Node("s", shared_buffer_bits=buffer_bits, buffer_alpha=alpha)])


def held_bits(network):
    """A packet that is admitted waits for all that its queue holds."""
    histograms = run(network, 0.05, 0, warm_up=WarmUp(0.03)).histograms
    return histograms.statistics_by_name()["mean_s"] * 1e9 - 8000


@pytest.mark.parametrize(("ports", "alpha"), [(1, 1), (4, 1), (3, 0.125), (2, 8), (8, 2)])
def test_saturated_queues_each_hold_their_share_of_a_shared_buffer(ports, alpha):
    assert held_bits(saturated(ports, alpha)) == pytest.approx(alpha * 8e6 / (1 + alpha * ports), rel=0.01)


def test_a_queue_keeps_its_own_limit_within_a_shared_buffer():
    assert held_bits(saturated(2, 1, packets=100)) == pytest.approx(98 * 8000, rel=0.01)


def test_the_ports_of_a_shared_buffer_are_in_each_others_cone():
    network = saturated(2, 1)
    assert Cones(network).hold_any(network.routes[0]).all()
    apart = replace(network, nodes=tuple(Node(node.name) for node in network.nodes))
    assert Cones(apart).hold_any(network.routes[0]).tolist() == [True, False]


def test_fq_codel_takes_no_shared_buffer():
    with pytest.raises(HopcastError, match="takes no shared_buffer of node s"):
        saturated(1, 1, scheduler="fq-codel")


def bulk(control, ecn, flows=1, delay_s=25e-6):
    """Return the share of the link that is used, the packets that a segment finds, and the drops."""
    links = [replace(link, rate_bps=4e10) for link in star(flows, delay_s=delay_s)] + cable("s", "r", ecn=ecn)
    links[-2] = replace(links[-2], delay_s=delay_s, queues=(Queue(buffer_packets=2000),))
    connections = [Flow(f"t{n}", (f"h{n}", "s", "r"), 0, SEGMENT_BITS, Tcp(control)) for n in range(flows)]
    outcome = run(network_of(links, *connections), 0.05, 0, warm_up=WarmUp(0.05))
    statistics = outcome.histograms.statistics_by_name()
    found = {
        name: (statistics[name][0] - 2 * delay_s - 1.25 * FRAME_S) / FRAME_S for name in ("mean_s", "max_s")
    }
    return outcome.goodput_bits.sum() / SEGMENT_BITS * FRAME_S / 0.05, found, outcome.dropped.sum()


@pytest.mark.parametrize(
    "ecn", [Marking(30, 30, counts_packets=True), Marking(30 * SEGMENT_BITS, 30 * SEGMENT_BITS)]
)
def test_one_dctcp_flow_fills_its_link_with_a_queue_near_the_threshold(ecn):
    """The path holds 65 packets. The queue swings by the root of half of that and the threshold: 7."""
    used, found, dropped = bulk("dctcp", ecn)
    assert used > 0.999
    assert 25 < found["mean_s"] < 31
    assert found["max_s"] < 35
    assert dropped == 0


@pytest.mark.parametrize(("control", "least", "most"), [("reno", 0.72, 0.76), ("cubic", 0.6, 0.92)])
def test_reno_and_cubic_cut_for_a_mark_as_for_a_loss(control, least, most):
    """The path holds 65 packets, and marks begin at a window of 80. A cut is spread over a round trip, so
    its first segments are still marked, and bring a second one. Reno then climbs from 20 to 80, which uses
    74% of the link, and Cubic from 39. DCTCP's window stays above 65.
    """
    ecn = Marking(15, 15, counts_packets=True)
    used, found, dropped = bulk(control, ecn)
    assert least < used < most < bulk("dctcp", ecn)[0]
    assert found["mean_s"] < 15
    assert dropped == 0


def test_a_ramp_marks_more_often_with_a_higher_probability():
    means = [bulk("dctcp", Marking(20, 200, chance, True), flows=4)[1]["mean_s"] for chance in (0.05, 0.3, 1)]
    assert 200 > means[0] > 1.3 * means[1] > 1.3 * 1.3 * means[2] > 1.3 * 1.3 * 20


def test_a_change_of_the_mark_is_acknowledged_at_once():
    """The first of four segments finds no queue, and the others do.

    So the first two are answered singly, and the last two together. Without marks there are two answers.
    """

    def answers(ecn):
        links = cable("a", "b", ecn=ecn)
        links[1] = replace(links[1], ecn=None, rate_bps=1e6)
        flow = transfers("t", "ab", listed=listed([0], [4 * 1448]), congestion_control="dctcp")
        completion_s = run(network_of(links, flow), 1e-3, 0).completions.statistics()["completion_max_s"][0]
        return np.round(completion_s / (90 * 8 / 1e6))

    assert (answers(None), answers(Marking(0, 0))) == (2, 3)
