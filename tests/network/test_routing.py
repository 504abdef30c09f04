"""Routing by metrics, against networkx and against cases that can be worked out by hand."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
import yaml

from hopcast import api
from hopcast.base.errors import HopcastError
from hopcast.formats.readers import read_cases
from hopcast.network.equal_paths import in_parts
from hopcast.network.routing import Router
from hopcast.network.what_if import link_failures, node_failures, with_failures, without_links
from hopcast.queueing.route_table import Routes


def read(folder, links, flows, **defaults):
    path = folder / "n.yaml"
    keys = {"link": {"rate": "1 Gbit/s"}, "flow": {"rate": "10 Mbit/s", "packet_size": "1000 B"} | defaults}
    path.write_text(yaml.safe_dump({"defaults": keys, "links": links, "flows": flows}))
    return next(read_cases(path)).network


def links_of(text, **keys):
    return [{"nodes": list(ends)} | keys for ends in text.split()]


def random_network(folder, seed):
    rng = np.random.default_rng(seed)
    graph = nx.connected_watts_strogatz_graph(9, 4, 0.4, seed=seed)
    links = [{"nodes": [str(a), str(b)], "metric": int(rng.integers(1, 3))} for a, b in graph.edges]
    links.append({"nodes": ["0", "stub"]})
    pairs = [(str(a), str(b)) for a in [*graph, "stub"] for b in graph if a != b and rng.random() < 0.4]
    flows = [
        {"name": f"{a}>{b}", "from": a, "to": b, "rate": f"{rng.integers(1, 30)} Mbit/s"} for a, b in pairs
    ]
    return read(folder, links, flows, split=True)


def loads_by_networkx(network, failed):
    graph = nx.DiGraph()
    graph.add_nodes_from(node.name for node in network.nodes)
    working = [link for index, link in enumerate(network.links) if index not in failed]
    graph.add_weighted_edges_from((link.source, link.target, link.metric) for link in working)
    loads = Counter()

    def send(node, target, load):
        paths = nx.all_shortest_paths(graph, node, target, weight="weight")
        next_hops = {path[1] for path in paths} if node != target else ()
        for following in next_hops:
            loads[node, following] += load / len(next_hops)
            send(following, target, load / len(next_hops))

    for flow in network.flows:
        if nx.has_path(graph, flow.path[0], flow.path[-1]):
            send(flow.path[0], flow.path[-1], flow.rate_bps * 1066 / 1000 / 1e9)
    return [loads[link.source, link.target] for link in network.links]


@pytest.mark.parametrize("seed", range(3))
def test_the_loads_of_a_plan_equal_an_independent_calculation_under_every_failure(seed, tmp_path):
    network = random_network(tmp_path, seed)
    failures = {each.name: each for each in link_failures(network)}
    failures |= {f"node {each.name}": each for each in node_failures(network)}
    expected = {name: loads_by_networkx(network, each.links) for name, each in failures.items()}
    expected[None] = loads_by_networkx(network, ())
    table = api.plan(tmp_path / "n.yaml", nodes=True)
    np.testing.assert_allclose(table["load"], expected[None], atol=1e-12)
    np.testing.assert_allclose(table["worst_load"], np.max(list(expected.values()), axis=0), atol=1e-12)
    for link, row in enumerate(table.itertuples()):
        failure = row.worst_failure if isinstance(row.worst_failure, str) else None
        assert expected[failure][link] == pytest.approx(row.worst_load)

    routes = Routes(network)
    for name, failure in failures.items():
        after = without_links(network, failure.links)
        working = [load for link, load in enumerate(expected[name]) if link not in failure.links]
        np.testing.assert_allclose(in_parts(after).link_utilisations(), working, atol=1e-12)
        rerouted = routes.rerouted(failure.links)
        assert len(network.flows) - len(after.flows) == (rerouted.counts == 0).sum()


def test_a_split_is_even_at_each_node_and_not_over_the_paths(tmp_path):
    network = read(
        tmp_path, links_of("ab ac bd be ce dz ez"), [{"name": "f", "from": "a", "to": "z"}], split=True
    )
    shares = {"".join(part.path): part.rate_bps / 1e7 for part in in_parts(network).flows}
    assert shares == {"abdz": 0.25, "abez": 0.25, "acez": 0.5}


def test_sums_of_decimal_metrics_that_look_equal_are(tmp_path):
    links = [*links_of("ab", metric=0.1), *links_of("bc", metric=0.2), *links_of("ac", metric=0.3)]
    network = read(tmp_path, links, [{"name": "f", "from": "a", "to": "c"}])
    assert Router(network.links).ways(network.flows[0]).count == 2
    assert Routes(network).intact.shares.tolist() == [0.5] * 3


def test_a_stated_path_stays_until_it_breaks_and_then_follows_the_metrics(tmp_path):
    links = [*links_of("ab ax xb", metric=30), *links_of("ap pq qb", metric=2)]
    network = read(tmp_path, links, [{"name": "f", "path": ["a", "b"]}])
    assert with_failures(network, ["a-x"]).flows[0].path == tuple("ab")
    assert with_failures(network, ["b-a"]).flows[0].path == tuple("apqb")
    assert with_failures(network, ["a-b", "p"]).flows[0].path == tuple("axb")
    assert not with_failures(network, ["b"]).flows


def test_a_group_fails_together(tmp_path):
    links = [*links_of("ab ax", groups="duct"), *links_of("xb ap pq qb")]
    network = read(tmp_path, links, [{"name": "f", "from": "a", "to": "b"}])
    assert with_failures(network, ["duct"]).flows[0].path == tuple("apqb")
    with pytest.raises(HopcastError, match="no node or group"):
        with_failures(network, ["dact"])


def test_too_many_equal_paths_are_refused_where_each_would_be_simulated(tmp_path):
    links = [{"nodes": [str(a), str(b)]} for a, b in nx.grid_2d_graph(9, 9).edges]
    network = read(tmp_path, links, [{"name": "f", "from": "(0, 0)", "to": "(8, 8)"}], split=True)
    with pytest.raises(HopcastError, match="12,870 equal paths"):
        in_parts(network)
    assert api.plan(tmp_path / "n.yaml")["load"].sum() == pytest.approx(16 * 0.01066)
