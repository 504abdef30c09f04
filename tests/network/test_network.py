from dataclasses import replace

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import line

from hopcast.base.errors import HopcastError
from hopcast.datasets.random_networks import generate_network
from hopcast.formats.gamma_fits import with_gamma
from hopcast.network.link import Link
from hopcast.network.network_tables import read_networks, write_networks
from hopcast.network.traffic import Gamma

FITS = pd.DataFrame({"rate_bps": [1e7], "shape": [2.0], "scale_s": [1e-4]})


@pytest.mark.parametrize(
    ("flows", "message"),
    [(["ac"], "needs a link from a to c"), (["ab", "ab"], "flow ab is given twice"), (["a"], "two nodes")],
)
def test_an_impossible_flow_is_named(flows, message):
    with pytest.raises(HopcastError, match=message):
        line(flows)


def test_a_link_needs_known_nodes():
    with pytest.raises(HopcastError, match="unknown node z"):
        replace(line([]), links=(Link("a", "z", 1e9),))


def test_a_gamma_fit_sets_the_packet_rate():
    (flow,) = with_gamma(line(["ab"]), FITS).flows
    assert (flow.traffic, flow.packets_per_s, flow.rate_bps) == (Gamma(2.0, 1e-4), 5000, 1e7)
    with pytest.raises(HopcastError, match="no gamma fit for the rate of flow ab"):
        with_gamma(line(["ab"]), FITS.assign(rate_bps=5.0))


def test_networks_come_back_from_their_tables(tmp_path):
    networks = [
        generate_network("g", 0),
        line(["abc", "bc"], framing="none"),
        with_gamma(line(["ab"], name="x"), FITS),
    ]
    write_networks(networks, {}, tmp_path, "test")
    assert read_networks(tmp_path) == networks
    assert read_networks(tmp_path, slice(1, None, 2)) == networks[1:2]


@given(st.integers(0, 2**32 - 1))
def test_generated_networks_are_like_hvnet(seed):
    network = generate_network("g", seed)
    assert network == generate_network("g", seed) != generate_network("g", seed + 1)
    assert 8 <= len(network.nodes) <= 15 and 19 <= len(network.flows) <= 59
    graph = nx.DiGraph(list(network.link_index))
    assert nx.is_weakly_connected(graph) and nx.is_directed_acyclic_graph(graph)
    assert min(flow.rate_bps for flow in network.flows) >= 1e6
    for link, load in zip(network.links, network.link_loads_bps(), strict=True):
        assert load * (363 + 66) / 363 < 0.901 * link.rate_bps
