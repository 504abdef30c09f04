from dataclasses import fields, replace

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import line

from hopcast.base.errors import HopcastError
from hopcast.datasets.random_networks import generate_network
from hopcast.formats.gamma_fits import with_gamma
from hopcast.formats.readers import read_cases
from hopcast.network.equal_paths import beyond_single_paths
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.network_tables import as_json, from_json, read_networks, write_networks
from hopcast.network.scheduling import SCHEDULERS
from hopcast.network.traffic import TRAFFIC_MODELS, Gamma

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


EVERY_KEY = """
version: 1
name: every-key
model: simulation
clock_error: 1 us
defaults: {link: {rate: 1 Gbit/s}, flow: {packet_size: 1000 B, rate: 1 Mbit/s}}
nodes: [{name: a, delay: 1 us, equipment: router, shared_buffer: 1 MB, buffer_alpha: 2}]
links:
  - {nodes: [a, b], delay: 1 ms, framing: ip, loss: 0.1%, buffer: 64 packets, metric: 2, groups: [duct, east],
     vlan_tags: 1, ecn: {min: 5 packets, max: 9 packets, probability: 10%}}
  - {nodes: [b, d], scheduler: drr, weights: [3, 1], quantum: 3 kB, buffer: [10 kB, 1 ms]}
  - {nodes: [a, c], scheduler: sp, idle_slopes: {1: 100 Mbit/s}, queues: 4, max_gate_entries: 16,
     gates: [{for: 100 us, open: [0]}, {for: 900 us, open: [0, 1]}]}
  - {nodes: [c, d], scheduler: fq-codel, metric: 2}
  - {nodes: [d, e], scheduler: wfq, weights: [1, 2], one_way: true}
  - {nodes: [d, f], scheduler: virtual-clock, weights: [1, 2]}
flows:
  - {name: split, from: a, to: d, split: true, class: 1, slo: {p99: 1 ms, jitter: 1 ms, loss: 1%}}
  - {name: hashed, from: a, to: e, packet_size: [64 B, {size: 1 kB, share: 3}], traffic: cbr}
  - {name: stream, paths: [[a, b], [a, c]], slo: {variation: 1 ms}}
  - {name: periodic, path: [a, b], period: 1 ms, offset: 1 us, clock: query}
  - {name: gamma, path: [a, b], traffic: {model: gamma, shape: 2}, shaper: {burst: 2 kB, rate: 2 Mbit/s}}
  - {name: on-off, path: [a, b], traffic: {model: on-off, on: 1 ms, off: 2 ms}}
  - {name: bursts, path: [a, b], traffic: {model: bursts, on: 1 ms, off: 2 ms}, offset: 1 ms}
  - {name: alike, path: [a, b], traffic: {model: autocorrelated, correlation: 0.5}}
  - {name: modulated, path: [a, b], traffic: {model: modulated, correlation: 0.5, sigma: 1}}
  - {name: trace, path: [a, b], traffic: {model: trace, file: camera.csv}}
  - {name: tcp, path: [a, b], traffic: {model: tcp, congestion_control: reno}, slo: {goodput: 1 Mbit/s}}
  - {name: listed, path: [a, b], traffic: {model: transfers, file: camera.csv, min_rto: 1 ms}}
  - {name: drawn, senders: [a, b], to: d, traffic: {model: transfers, sizes: [1 kB, 1 MB], max_window: 1 MB},
     slo: {slowdown: {p99: 3, up_to: 1 kB}}}
  - {name: incast, senders: [a, c], receivers: b, period: 1 s, offset: 1 ms,
     traffic: {model: transfers, sizes: 1 kB, congestion_control: dctcp, initial_window: 3 kB}}
"""
# Equipment and the division of a split flow set these on the way to the engine. No input states them.
NEVER_STORED = {"forwarding", "frame_sizes", "processing", "whole"}


@pytest.fixture
def with_every_field(tmp_path):
    """A network file with every key, a graph with parallel links, and what only data sets state."""
    (tmp_path / "camera.csv").write_text("time_ms,size_B\n0,1000\n1,500\n")
    (tmp_path / "every.yaml").write_text(EVERY_KEY)
    nx.write_graphml(nx.MultiGraph([("a", "b"), ("a", "b")]), tmp_path / "parallel.graphml")
    (tmp_path / "flows.csv").write_text("name,from,to,rate,packet size\nf,a,b,1Mbps,64B\ng,a,b,1Mbps,64B\n")
    (typed,) = read_cases(tmp_path / "every.yaml")
    (parallel,) = read_cases(tmp_path / "parallel.graphml", 1e9, flows=tmp_path / "flows.csv")
    flow = Flow("f", ("a", "b"), 1e6, 800, stated_burst_bits=8000.0, core=1)
    published = line(
        [flow],
        usable_rate_bps=9e8,
        scheduler="sp",
        class_queues=(0, 0),
        scheduler_settings=(("slot_s", 1.0),),
    )
    return [typed.network, parallel.network, published]


def test_the_stored_networks_use_every_field_and_kind(with_every_field):
    """A new field or kind fails here until those networks have it, and then below until the tables do."""
    nodes, links, flows = (
        [each for network in with_every_field for each in getattr(network, part)]
        for part in ("nodes", "links", "flows")
    )
    queues = [queue for link in links for queue in link.queues]
    for items in (nodes, links, queues, flows, [flow.shaper for flow in flows if flow.shaper]):
        for field in fields(items[0]):
            is_used = any(getattr(item, field.name) != field.default for item in items)
            assert is_used or field.name in NEVER_STORED, field.name
    assert {flow.traffic.kind for flow in flows} == set(TRAFFIC_MODELS)
    assert {link.scheduler for link in links} == set(SCHEDULERS)


def test_every_field_survives_the_tables(with_every_field, tmp_path):
    def each_field(network):
        """Also those that equality leaves out."""
        items = (*network.nodes, *network.links, *network.flows)
        return [{field.name: getattr(item, field.name) for field in fields(item)} for item in items]

    write_networks(with_every_field, {}, tmp_path, "test")
    for network, stored in zip(with_every_field, read_networks(tmp_path), strict=True):
        assert each_field(stored) == each_field(from_json(as_json(network))) == each_field(network)


def test_a_study_refuses_a_split_flow_that_it_reads_from_the_tables(with_every_field, tmp_path):
    write_networks(with_every_field, {}, tmp_path, "test")
    assert "flow split, which is split over several paths" in beyond_single_paths(read_networks(tmp_path)[0])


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
