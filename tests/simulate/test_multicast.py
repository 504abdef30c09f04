"""Multicast: one source, one copy on a shared link, and a row for each receiver."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hopcast.config.simulate import BuiltinSimulation
from hopcast.network.equipment import Device, Equipment, equipped
from hopcast.network.flow import Flow, Shaper
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Cbr, Tcp
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.engine.run import run
from hopcast.simulate.engine.work import packet_hops
from hopcast.simulate.fluid import Fluid
from hopcast.simulate.propagation import with_short_cables
from hopcast.simulate.traffic.clocks import Clocks

TREE = "ab bc bd de af"
# They part at the sender and at a switch, and two receivers lie on the way to others.
PATHS = ["abd", "abc", "abde", "af", "ab"]
COUNTS = ["packets", "packets_sent", "packets_dropped", "packets_in_flight", "mean_s", "min_s", "max_s"]


def stream(paths, rate_bps=7e8, **keys):
    keys = {"size_mix": ((4000, 0.5), (12_000, 0.5))} | keys
    return [Flow(f"s>{path[-1]}", tuple(path), rate_bps, 8000, multicast="s", **keys) for path in paths]


def network_of(cables, flows, **keys):
    links = tuple(Link(*ends, 1e9, **keys) for cable in cables.split() for ends in (cable, cable[::-1]))
    return Network("n", tuple(Node(name, 1e-6) for name in sorted(set(cables) - {" "})), links, tuple(flows))


def simulated(network, duration_s=0.1):
    return simulate_network(network, BuiltinSimulation(duration_s=duration_s)).statistics.set_index("flow")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("link_keys", "flow_keys"),
    [
        ({}, {}),
        ({"queues": (Queue(buffer_packets=3),), "loss": 0.05, "delay_s": 1e-4}, {}),
        ({"scheduler": "fq-codel"}, {"shaper": Shaper(8e8, 24_000, counts_wait=True)}),
    ],
)
def test_each_receiver_fares_as_a_unicast_flow_of_the_streams_name(order, link_keys, flow_keys):
    flows = stream(PATHS[::order], **flow_keys)
    others = [Flow(path, tuple(path), 1e8, 2000) for path in ("ab", "bde", "af")]
    table = simulated(network_of(TREE, [flows[0], *others, *flows[1:]], **link_keys))
    for flow in flows:
        alone = simulated(network_of(TREE, [replace(flow, name="s", multicast=None), *others], **link_keys))
        pd.testing.assert_series_equal(
            table.loc[flow.name, COUNTS], alone.loc["s", COUNTS], check_names=False
        )
    subset = simulated(network_of(TREE, [*flows[1:3], *others], **link_keys))
    pd.testing.assert_frame_equal(subset[COUNTS][:2], table.loc[subset.index[:2], COUNTS])


def test_a_shared_link_is_loaded_once():
    network = network_of(TREE, stream(PATHS, traffic=Cbr(), size_mix=()))
    assert Fluid.of(network).offered == [[pytest.approx(0.7 * 1066 / 1000)], [0]] * 5
    assert packet_hops(network, 1) == pytest.approx(5 * 7e8 / 8000)
    assert Clocks.of(network).lags(1) == {}, "one stream is one clock"
    assert simulated(network)["note"].isna().all()


def test_an_overload_hits_the_receivers_behind_it():
    network = network_of(TREE, [*stream(PATHS), Flow("other", tuple("bd"), 5e8, 8000)])
    assert list(simulated(network)["note"].dropna().index) == ["s>d", "s>e", "other"]


def test_tcp_gets_what_one_copy_leaves():
    flows = [*stream(["abc", "abd"], 4e8), Flow("tcp", tuple("ab"), 1, 11_584, Tcp())]
    network = network_of(TREE, flows, queues=(Queue(buffer_packets=100),))
    assert network.link_utilisations()[0] == pytest.approx(1)
    table = simulated(network, 1)
    assert table.loc["tcp", "goodput_bps"] == pytest.approx(network.flows[2].rate_bps, rel=0.03)
    assert table.loc["s>c", "packets_dropped"] == table.loc["s>d", "packets_dropped"] > 0


def test_tcp_cannot_fill_a_buffer_that_a_later_receiver_shares_with_it():
    """What passes the first link's buffer, stream and TCP together, just fits the second link."""
    flows = [*stream(["abc", "abd"], 4e8), Flow("tcp", tuple("abd"), 1, 11_584, Tcp())]
    network = network_of(TREE, flows)
    limited = replace(network.links[0], queues=(Queue(buffer_packets=100),))
    assert simulated(replace(network, links=(limited, *network.links[1:])))["note"].isna().all()


def test_thousands_of_copies_of_a_packet_find_room():
    names = [f"r{number}" for number in range(1500)]
    links = (Link("a", "b", 1e9), *(Link("b", name, 1e7, 1e-3) for name in names))
    flows = [Flow(f"s>{name}", ("a", "b", name), 4e6, 8000, multicast="s") for name in names]
    outcome = run(Network("n", tuple(map(Node, ["a", "b", *names])), links, tuple(flows)), 0.05, seed=0)
    assert outcome.sent[0] > 10 and (outcome.histograms.counts + outcome.in_flight == outcome.sent).all()
    assert np.ptp(outcome.histograms.sums_s) == 0


def test_each_copy_takes_room_in_a_shared_buffer():
    """The pool holds one packet, and both ports are busy with the one before."""
    network = network_of("ab bc bd", stream(["abc", "abd"], 1.6e8, traffic=Cbr(), size_mix=()))
    links = [replace(link, rate_bps=1e8) if link.source == "b" else link for link in network.links]
    nodes = [replace(node, shared_buffer_bits=8000 if node.name == "b" else None) for node in network.nodes]
    table = simulated(replace(network, nodes=tuple(nodes), links=tuple(links)))
    assert (table["loss"] > 0.4).all() and table["loss"].sum() > 2 * (1 - 1e8 / 1.6e8 / 1.066) + 0.05


def test_a_nodes_core_handles_a_packet_once():
    network = network_of("ab bc bd", stream(["abc", "abd"], 4e8))
    on_cores = equipped(network, Equipment({"default": Device(packets_per_s=1.2e5, cores=2)}))
    assert sum(on_cores.link_loads_bps()) == pytest.approx((3 + 4) * 4e8)
    assert simulated(on_cores)["loss"].max() == 0


def test_copies_that_meet_again_keep_their_cables_delays():
    network = network_of("ab ac bd cd de ef", stream(["abde", "acdef"], 4e8), delay_s=0.1)
    kept = {link.name for link in with_short_cables(network).links if link.delay_s == 0.1}
    assert kept == {"a->b", "a->c", "b->d", "c->d"}
