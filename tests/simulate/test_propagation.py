"""Which delays the engine leaves out, shrinks and keeps."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from hopcast.config.simulate import BuiltinSimulation
from hopcast.network.equal_paths import in_parts
from hopcast.network.flow import Flow, Shaper
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Cbr, OnOff, Poisson, Tcp
from hopcast.simulate import propagation
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.propagation import with_short_cables

FAR_CABLE = Link("x", "y", 1e9, 0.2)
FAR_FLOW = Flow("far", ("x", "y"), 8e8, 11_200)


def network_of(links, flows):
    names = sorted({end for link in links for end in (link.source, link.target)})
    return in_parts(Network("cables", tuple(map(Node, names)), tuple(links), tuple(flows)))


def delays_s(network):
    return {link.source + link.target: link.delay_s for link in with_short_cables(network).links}


def simulated(network, duration_s):
    return simulate_network(network, BuiltinSimulation(duration_s=duration_s)).statistics.set_index("flow")


def diamond(**traffic):
    """A split flow's parts leave its source on different links, and meet at a buffer of one packet."""
    links = [Link("a", "b", 1e9, 1e-3), Link("a", "c", 1e9, 6.5e-3), Link("b", "d", 1e9), Link("c", "d", 1e9)]
    links += [Link("d", "e", 1e7, 0.01, queues=(Queue(1, 1),)), FAR_CABLE]
    split = Flow("split", tuple("abde"), 8e6, 8000, is_routed=True, has_choice=True, is_split=True, **traffic)
    return network_of(links, [split, FAR_FLOW])


def test_a_split_periodic_flow_collides_with_itself_whatever_lies_elsewhere():
    """Half the packets find one of the other path 0.5 ms ahead, unless that was dropped: 1/2 * 2/3."""
    assert simulated(diamond(traffic=Cbr()), 20)["loss"]["split"] == pytest.approx(1 / 3, abs=0.01)


@pytest.mark.parametrize(
    ("traffic", "is_kept"),
    [
        ({"traffic": Cbr()}, True),
        ({"traffic": OnOff(1e-3, 1e-3)}, True),
        ({"shaper": Shaper(9e6, 8000)}, True),
        ({"traffic": Poisson()}, False),
    ],
)
def test_the_parts_of_a_split_flow_keep_their_delays_unless_they_are_independent(traffic, is_kept):
    kept = {"ab": 1e-3, "ac": 6.5e-3} if is_kept else {"ab": 0, "ac": 0}
    assert delays_s(diamond(**traffic)) == {**kept, "bd": 0, "cd": 0, "de": 0, "xy": 0}


def rejoining(upper_s, lower_s, scale=1):
    """Jumbo frames bunch two flows at s->a. They meet again at the slower d->e."""
    ends = {"sa": 0.02, "ab": upper_s, "ac": lower_s, "bd": 0, "cd": 0}
    links = [Link(*name, 1e9 * scale, delay_s) for name, delay_s in ends.items()]
    links += [Link("d", "e", 4e8 * scale, 0.02), FAR_CABLE]
    flows = [Flow(via, ("s", "a", via, "d", "e"), 7e7 * scale, 1600) for via in "bc"]
    return network_of(links, [*flows, Flow("jumbo", ("s", "a"), 5e8 * scale, 71_776), FAR_FLOW])


@pytest.mark.parametrize(("upper_s", "lower_s"), [(1e-3, 5e-3), (0.2, 0.3), (0.2, 0.2)])
def test_flows_that_one_port_has_bunched_meet_again_as_they_would(upper_s, lower_s, monkeypatch):
    def wait_s(network):
        row = simulated(network, 20).loc["b"]
        return row["mean_s"] - row["min_s"]

    network = rejoining(upper_s, lower_s)
    short_s = wait_s(network)
    without_delays_s = wait_s(rejoining(0, 0))
    monkeypatch.setattr(propagation, "LEAST_PACKETS_ON_WIRES", np.inf)
    assert short_s == pytest.approx(wait_s(network), rel=0.005)
    assert (without_delays_s > 1.03 * short_s) == (upper_s != lower_s)


def test_a_full_mesh_shrinks_by_one_factor_and_what_leads_into_it_is_left_out():
    kept = delays_s(rejoining(0.02, 0.03, scale=100))
    assert kept["sa"] == kept["de"] == 0
    assert 0 < kept["ab"] < 0.002 and kept["ac"] == pytest.approx(1.5 * kept["ab"])


def ring(rate_bps, **traffic):
    names = "abcda"
    links = [Link(*ends, 1e11, 0.05) for ends in pairwise(names)]
    paths = [tuple(("abcd" * 2)[start : start + 3]) for start in range(4)]
    return network_of(links, [Flow(path[0], path, rate_bps, 2400, **traffic) for path in paths])


def test_a_ring_of_long_fat_links_keeps_more_delay_the_longer_its_queues_remember():
    """Its wires would hold 5 million packets."""
    calm = ring(3e10)
    bursty = ring(3e10, traffic=OnOff(1e-3, 1e-3))
    assert 0 < 10 * delays_s(calm)["ab"] < delays_s(bursty)["ab"]
    for network in (calm, bursty):
        table = simulated(network, 0.02)
        assert table["packets_in_flight"].sum() < 1.2 * propagation.MOST_PACKETS_ON_WIRES
        assert table["min_s"].to_numpy() == pytest.approx(0.1, abs=1e-6)


def test_a_tree_needs_no_delay_however_its_flows_cross():
    cables = ["ar", "br", "cs", "ds", "rs"]
    links = [Link(*ends, 1e11, 0.05) for cable in cables for ends in (cable, cable[::-1])]
    paths = ["arb", "arsc", "arsd", "brsc", "csd", "csra", "dsra", "dsrb", "dsc"]
    assert not any(delays_s(network_of(links, [Flow(p, tuple(p), 1e10, 8000) for p in paths])).values())


@pytest.mark.parametrize("traffic", [Tcp(), Cbr(offset_s=0.0)])
def test_tcp_and_offsets_keep_their_delays(traffic):
    link = Link("a", "b", 1e8, 0.01, queues=(Queue(1, 50),))
    links = [link, replace(link, source="b", target="a"), FAR_CABLE]
    kept = delays_s(network_of(links, [Flow("timed", ("a", "b"), 1e6, 8000, traffic), FAR_FLOW]))
    assert kept == {"ab": 0.01, "ba": 0.01 if traffic == Tcp() else 0, "xy": 0}


def test_traffic_that_carries_one_schedules_rhythm_to_another_keeps_its_delay():
    links = [Link("a", "b", 1e9), Link("b", "c", 1e9, 0.01), Link("c", "d", 1e9), FAR_CABLE]
    flows = [Flow(path, tuple(path), 1e8, 8000, Cbr(offset_s=0.0)) for path in ("ab", "cd")]
    network = network_of(links, [*flows, Flow("through", tuple("abcd"), 1e8, 8000), FAR_FLOW])
    assert delays_s(network)["bc"] == 0.01
