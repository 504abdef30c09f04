"""The keys for transfers, ECN, shared buffers, groups and fabrics: in YAML, graphs and flows files."""

import networkx as nx
import pytest
from support import ROOT

from hopcast import api
from hopcast.base.errors import HopcastError
from hopcast.formats.flow_files import Supplied
from hopcast.formats.readers import read_cases
from hopcast.network.link import Marking
from hopcast.network.traffic import SizeDistribution, Transfers

STAR = """
nodes: [{name: s, %s}]
defaults: {link: {rate: 10 Gbit/s}, flow: {packet_size: 1448 B, %s}}
links: [{nodes: [a, s]}, {nodes: [s, b], %s}, {nodes: [s, c]}]
flows: [%s]
"""
FABRIC = """
defaults:
  link: {rate: 10 Gbit/s, delay: 1 us}
  flow: {packet_size: 1448 B, traffic: {model: transfers, sizes: 1448 B}}
fabric: {%s}
flows: [{name: f, %s}]
"""
LEAF_SPINE = "topology: leaf-spine, leaves: 2, spines: 1, hosts_per_leaf: 4"
DRAWN = "traffic: {model: transfers, sizes: 20 kB}"
LISTED = "traffic: {model: transfers, file: list.csv}"
AT_RATE = f"rate: 1 Gbit/s, {DRAWN}"
# A full segment with its gap, and the acknowledgement that a transfer of one segment gets.
SEGMENT_BYTES = 1538
ACKNOWLEDGEMENT_BYTES = 90


def star(flow=AT_RATE, link="", node="", defaults="", ends="from: a, to: b"):
    return STAR % (node, defaults, link, f"{{name: f, {ends}, {flow}}}")


def fabric(keys=LEAF_SPINE, flow="senders: hosts, receivers: hosts, load: 50%"):
    return FABRIC % (keys, flow)


@pytest.fixture
def read(tmp_path):
    (tmp_path / "list.csv").write_text("time_ms,size_kB\n0,1\n2,30\n")
    (tmp_path / "2024.cdf").write_text("packets cdf\n2 1\n")

    def read(text, **options):
        (tmp_path / "net.yaml").write_text(text)
        return next(read_cases(tmp_path / "net.yaml", **options))

    return read


def link_of(network, source, target):
    return network.links[network.link_index[source, target]]


def test_each_key_of_transfers_is_read(read):
    keys = "congestion_control: Reno, initial_window: 3 segments, max_window: 1 MB, min_rto: 5 ms"
    traffic = f"traffic: {{model: transfers, sizes: [{{size: 1 MB}}, {{size: 2 kB, share: 3}}], {keys}}}"
    by_size = "[{p99: 3, over: 0 B, up_to: 10 kB}, {mean: 9, over: 10 kB}]"
    slo = f"slo: {{completion: {{p99.9: 5 ms}}, slowdown: {by_size}}}"
    (flow,) = read(star(f"period: 10 ms, offset: 1 ms, clock: query, {traffic}, {slo}")).network.flows
    assert flow.transfers == Transfers(
        SizeDistribution((16e3, 16e3, 8e6, 8e6), (0, 0.75, 0.75, 1)),
        period_s=0.01,
        offset_s=0.001,
        congestion_control="reno",
        initial_window_bits=3 * 8 * 1448,
        max_window_bits=8e6,
        min_rto_s=0.005,
    )
    assert flow.clock == "query"
    assert dict(flow.slo) == {
        "completion_p99_9_s": 0.005,
        "slowdown_p99@0-10000": 3,
        "slowdown_mean@10000-inf": 9,
    }


@pytest.mark.parametrize(("framing", "payload_bytes"), [("udp-ethernet", 1448), ("ip", 1448 - 52)])
def test_a_cdf_in_packets_counts_the_payload_of_full_segments(read, tmp_path, framing, payload_bytes):
    case = read(star("rate: 1 Gbit/s, traffic: {model: transfers, sizes: 2024.cdf}", f"framing: {framing}"))
    assert case.network.flows[0].transfers.sizes.mean_bits == 2 * 8 * payload_bytes
    assert case.traces == (tmp_path / "2024.cdf",)


def test_defaults_pass_over_the_flows_that_they_do_not_fit(read, tmp_path):
    defaults = f"{DRAWN}, rate: 1 Gbit/s, split: true, slo: {{p99: 1 ms, slowdown: {{p99: 4, over: 25 kB}}}}"
    flows = ("period: 1 ms", LISTED, "traffic: poisson")
    entries = ", ".join(f"{{name: f{at}, from: a, to: b, {keys}}}" for at, keys in enumerate(flows))
    case = read(STAR % ("", defaults, "", entries))
    periodic, listed, packets = case.network.flows
    assert (periodic.transfers.period_s, periodic.transfers.offered_bps, periodic.slo) == (0.001, None, ())
    assert (listed.transfers.offered_bps, listed.slo) == (None, (("slowdown_p99@25000-inf", 4),))
    assert (packets.slo, packets.is_split) == ((("p99_s", 0.001),), True)
    assert case.traces == (tmp_path / "list.csv",)


def test_an_slo_from_the_options_must_fit_a_flow(read):
    case = read(star(), supplied=Supplied(slo={"slowdown.p99": "4"}))
    assert case.network.flows[0].slo == (("slowdown_p99", 4),)
    with pytest.raises(HopcastError, match="--slo fits no flow"):
        read(star(), supplied=Supplied(slo={"p99": "1 ms"}))


@pytest.mark.parametrize(
    ("typed", "marking"),
    [
        ("65 kB", Marking(520e3, 520e3)),
        ("20 packets", Marking(20, 20, counts_packets=True)),
        ("20 us", Marking(200e3, 200e3)),
        ("{min: 1 kB, max: 20 us, probability: 20%}", Marking(8e3, 200e3, 0.2)),
        ("none", None),
    ],
)
def test_ecn(read, typed, marking):
    assert link_of(read(star(link=f"ecn: {typed}")).network, "b", "s").ecn == marking


@pytest.mark.parametrize(
    ("link", "is_warned"), [("", True), ("ecn: 65 kB", False), ("ecn: 65 kB, buffer: 40 packets", True)]
)
def test_dctcp_that_nothing_marks_is_warned_of(read, link, is_warned):
    case = read(star(AT_RATE.replace("20 kB", "20 kB, congestion_control: dctcp"), link))
    assert any("dctcp behaves as reno" in note for note in case.notes) == is_warned


def test_the_ports_of_a_shared_buffer_lack_no_buffer(read):
    network = read(star(node="shared_buffer: 12 MB, buffer_alpha: 1/8")).network
    assert [(node.shared_buffer_bits, node.buffer_alpha) for node in network.nodes[:2]] == [
        (None, 1),
        (96e6, 0.125),
    ]
    assert {link.source for link in network.links if link.lacks_buffer} == {"a", "b", "c"}


def test_each_part_of_a_fabric_gets_its_own_settings(read):
    keys = (
        f"{LEAF_SPINE}, host_links: {{ecn: 1 kB, buffer: 9 kB}}, switch_links: {{rate: 40 Gbit/s}}, "
        "switches: {ecn: 2 kB, delay: 5 us}"
    )
    changes = "links: [{nodes: [spine0, leaf1], ecn: 3 kB}, {nodes: [gate, spine0]}]\n"
    changes += "nodes: [{name: leaf1, delay: 7 us}]"
    network = read(fabric(keys) + changes).network
    hops = [("h0", "leaf0"), ("leaf0", "h0"), ("leaf0", "spine0"), ("leaf1", "spine0"), ("spine0", "gate")]
    links = [link_of(network, *hop) for hop in hops]
    assert [link.ecn and link.ecn.low / 8e3 for link in links] == [1, 2, 2, 3, None]
    assert [link.rate_bps / 1e9 for link in links] == [10, 10, 40, 40, 10]
    assert [link.queues[0].buffer_bits for link in links] == [72e3, 72e3, None, None, None]
    assert {link.delay_s for link in network.links} == {1e-6}
    assert [network.node_delays_s[node] for node in ("h0", "leaf0", "leaf1", "gate")] == [0, 5e-6, 7e-6, 0]


def test_hosts_may_have_their_own_scheduler_which_the_ecn_of_their_links_passes_over(read):
    network = read(fabric(f"{LEAF_SPINE}, host_links: {{ecn: 1 kB}}, hosts: {{scheduler: fq-codel}}")).network
    ports = [link_of(network, *hop) for hop in (("h0", "leaf0"), ("leaf0", "h0"))]
    assert [(port.scheduler, port.ecn) for port in ports] == [("fq-codel", None), ("fifo", Marking(8e3, 8e3))]


def test_a_fat_tree_has_k_ports_on_each_switch(read):
    keys = "topology: fat-tree, k: 4, switch_links: {delay: 2 us}, core_links: {rate: 40 Gbit/s}"
    network = read(fabric(keys, "senders: pod0, receivers: rack7, load: 50%")).network
    graph = nx.Graph([(link.source, link.target) for link in network.links])
    assert sorted(degree for _, degree in graph.degree) == [1] * 16 + [4] * 20
    assert [len(list(nx.all_shortest_paths(graph, "h0", other))) for other in ("h1", "h2", "h15")] == [
        1,
        2,
        4,
    ]
    assert (network.flows[0].senders, network.flows[0].receivers) == (
        ("h0", "h1", "h2", "h3"),
        ("h14", "h15"),
    )
    core = link_of(network, "agg0", "core0")
    assert (core.rate_bps, core.delay_s) == (40e9, 2e-6)


@pytest.mark.parametrize(
    ("uplink", "on_busiest_link"), [("100 Gbit/s", 1 / 8), ("10 Gbit/s", 4 * 4 / (8 * 7))]
)
def test_a_load_is_that_of_the_busiest_link_with_all_that_it_sends(read, uplink, on_busiest_link):
    network = read(fabric(f"{LEAF_SPINE}, switch_links: {{rate: {uplink}}}")).network
    payload_share = 1448 / (SEGMENT_BYTES + ACKNOWLEDGEMENT_BYTES)
    assert network.flows[0].transfers.offered_bps * on_busiest_link == pytest.approx(5e9 * payload_share)
    assert max(network.link_utilisations()) == pytest.approx(0.5)


def test_groups_join_nodes_ranges_and_other_groups(read):
    text = (
        fabric(flow="senders: [both, h0], to: h0, period: 1 ms")
        + "groups: {some: h0..1, both: [some, rack1]}"
    )
    (flow,) = read(text).network.flows
    assert (flow.senders, flow.receivers) == (("h0", "h1", "h4", "h5", "h6", "h7"), ("h0",))


@pytest.mark.parametrize(
    "keys",
    [
        "matrix: {rack0: {rack0: 1 Gbit/s, h7: 3 Gbit/s}, rack1: {h0: 0}}",
        "matrix: {rack0: {rack0: 1, h7: 3}}, rate: 4 Gbit/s",
        f"matrix: {{rack0: {{rack0: 25%, h7: 75%}}}}, load: {0.3 * SEGMENT_BYTES / 1448}",
    ],
)
def test_each_cell_of_a_matrix_is_a_flow(read, keys):
    flows = read(fabric(flow=keys)).network.flows
    assert [(flow.name, len(flow.receivers)) for flow in flows] == [
        ("f: rack0 to rack0", 4),
        ("f: rack0 to h7", 1),
    ]
    assert [flow.transfers.offered_bps for flow in flows] == pytest.approx([1e9, 3e9])


def test_a_matrix_file_may_name_groups(read, tmp_path):
    (tmp_path / "matrix.csv").write_text("Gbit/s,rack0,h7\nrack0,1,3\nh4,,2\n")
    flows = read(fabric(), flows=tmp_path / "matrix.csv").network.flows[1:]
    assert {flow.name: (flow.transfers.pairs, flow.transfers.offered_bps) for flow in flows} == {
        "rack0->h7": (4, 3e9),
        "h4->h7": (1, 2e9),
        "rack0->rack0": (12, 1e9),
    }


def test_a_graph_with_a_flows_file_says_the_same(read, tmp_path):
    graph = nx.Graph()
    graph.add_edges_from(["as", "sb", "sc"], rate="10 Gbit/s")
    graph.nodes["s"].update(shared_buffer_MB=12, buffer_alpha=2)
    graph.edges["s", "b"]["ECN"] = "min: 1 kB; max: 2 kB; probability: 20%"
    nx.write_graphml(graph, tmp_path / "net.graphml")
    (tmp_path / "flows.csv").write_text(
        "name,senders,to,load (%),packet size,traffic,sizes,min rto (ms),slo completion p99.9 (ms)\n"
        "f,a; c,b,30,1448 B,transfers,2024.cdf,5,2\n"
    )
    typed = star(
        "load: 30%, traffic: {model: transfers, sizes: 2024.cdf, min_rto: 5 ms}, "
        "slo: {completion: {p99.9: 2 ms}}",
        "ecn: {min: 1 kB, max: 2 kB, probability: 20%}",
        "shared_buffer: 12 MB, buffer_alpha: 2",
        ends="senders: [a, c], to: b",
    )
    (drawn,) = read_cases(tmp_path / "net.graphml", flows=tmp_path / "flows.csv")
    assert drawn.network == read(typed).network


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (star(DRAWN), "need a rate, a load or a period"),
        (star(f"load: 5%, {AT_RATE}"), "both a rate and a load"),
        (star(f"load: 50, {DRAWN}"), "'50' is not between"),
        (star("rate: 1 Gbit/s, traffic: transfers"), "either sizes or a file"),
        (star(AT_RATE.replace("20 kB", "20000")), "traffic.sizes: '20000' needs a unit"),
        (star(AT_RATE.replace("20 kB", "101 GB")), "to 100 GB"),
        (star(AT_RATE.replace("20 kB", "gone.csv")), "there is no CDF file"),
        (
            star(AT_RATE.replace("20 kB", "{file: 2024.cdf, unit: cells}")),
            "sizes.unit: 'cells' is not a unit",
        ),
        (
            star(AT_RATE.replace("kB", "kB, initial_window: 9 kB, max_window: 5 kB")),
            "larger than its max_window",
        ),
        (star(f"{AT_RATE}, shaper: {{burst: 2 kB}}"), "take no shaper"),
        (star(f"{AT_RATE}, split: true"), "take no split"),
        (star(f"{AT_RATE}, offset: 1 ms"), "no offset unless they have a period"),
        (star(f"{AT_RATE}, packet_size: [64 B, 1 kB]"), "take one packet_size"),
        (star(f"{AT_RATE}, packet_size: 20 kB"), "one segment: packet_size: 1448 B"),
        (star(f"rate: 1 Gbit/s, {LISTED}"), "a list of transfers takes no rate"),
        (star(LISTED, ends="senders: [a, c], to: b"), "a list of transfers takes no senders"),
        (star("load: 5%, rate: 1 Gbit/s"), "poisson traffic takes no load"),
        (star("rate: 1 Gbit/s", ends="senders: [a, c], to: b"), "poisson traffic takes no senders"),
        (star(ends="from: a, to: [b, c]"), "write senders and receivers"),
        (star(ends="senders: a, receivers: a"), "its only sender and its only receiver"),
        (star(ends="senders: a"), "either receivers or to"),
        (star(link="one_way: true"), "need a link from b to s"),
        (star(link="one_way: true", ends="senders: [a, b], to: c"), "no path leads from b to c"),
        (star(f"{AT_RATE}, slo: {{slowdown: {{max: 9}}}}"), "takes no max"),
        (star(f"{AT_RATE}, slo: {{slowdown: {{p99: 0.5}}}}"), "a slowdown is from 1"),
        (star(f"{AT_RATE}, slo: {{slowdown: 4}}"), "written like {p99: 4}"),
        (star(f"{AT_RATE}, slo: {{slowdown: [{{p99: 2}}, {{p99: 3}}]}}"), "p99 slowdown is repeated"),
        (
            star(f"{AT_RATE}, slo: {{slowdown: {{p99: 2, over: 20 kB}}}}"),
            "none of its transfers has a size over",
        ),
        (star(f"{AT_RATE}, slo: {{p99: 1 ms}}"), "no limit on their packets' p99"),
        (star("rate: 1 Gbit/s, slo: {completion: {p99: 1 ms}}"), "completion is for transfers"),
        (star(defaults="slo: {loss: 1%}"), "defaults.flow.slo: this default fits no flow"),
        (star(link="ecn: true"), "ecn takes a threshold"),
        (star(link="ecn: {min: 1 kB, max: 2 kB}"), "a ramp is written like"),
        (star(link="ecn: {min: 3 kB, max: 2 kB, probability: 1}"), "above its max"),
        (star(link="ecn: {min: 3 packets, max: 9 kB, probability: 1}"), "both count packets"),
        (star(link="ecn: 9 kB, scheduler: fq-codel"), "fq-codel takes no ecn"),
        (star(node="buffer_alpha: 2"), "buffer_alpha needs a shared_buffer"),
        (star(link="shared_buffer: 1 MB"), "but in the keys of nodes"),
        (star(f"{AT_RATE}, congestion_control: dctcp"), "but inside traffic"),
        (star(link="pfc: true"), "PFC .* is not modelled"),
        (star(link="buffer: lossless"), "PFC .* is not modelled"),
        (star(node="pfc_headroom: 1 kB"), "PFC .* is not modelled"),
        (star("traffic: RoCEv2"), "RDMA .* is not modelled"),
        (star(AT_RATE.replace("kB", "kB, congestion_control: DCQCN")), "RDMA .* is not modelled"),
        (star(AT_RATE.replace("kB", "kB, congestion_control: bbr2")), "BBR is not modelled"),
        (fabric("topology: leaf-spine, leaves: 2"), "needs spines and hosts_per_leaf"),
        (fabric("topology: fat-tree, k: 5"), "k must be even"),
        (fabric("topology: fat-tree, k: 4, spines: 2"), "takes no spines"),
        (fabric("topology: fat-tree, k: 1000"), "750,000,000 links, and the limit"),
        (fabric(f"{LEAF_SPINE}, switches: {{buffer_alpha: 2}}"), "fabric.switches: buffer_alpha needs"),
        (fabric(f"{LEAF_SPINE}, host_links: {{one_way: true}}"), "go both ways"),
        (fabric(f"{LEAF_SPINE}, host_links: {{weights: [1]}}"), "host_links.weights: .* fits no link"),
        (fabric(flow="from: rack0, to: h7, load: 5%"), "write senders: rack0"),
        (fabric(flow="senders: h0..h8, to: h7, load: 5%"), "'h8' is neither a node"),
        (fabric(flow="matrix: {h0: {h1: 1 Gbit/s, h2: 2}}"), "but not both"),
        (fabric(flow="matrix: {h0: {h1: 1 Gbit/s}}, load: 5%"), "a matrix of rates takes no load"),
        (fabric() + "groups: {h0: h1}", "groups.h0: h0 is the name of a group, and of a node"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_what_does_not_fit_is_refused_by_name(read, text, message):
    with pytest.raises(HopcastError, match=message):
        read(text)


@pytest.mark.parametrize(("name", "is_met"), [("incast", False), ("incast-dctcp", True)])
def test_dctcp_cures_the_incast_of_the_examples(name, is_met):
    answers = api.simulate(ROOT / f"examples/{name}.yaml", duration_s=4).iloc[0]
    assert (answers["completion_p99_s"] <= 1e-3) == is_met


def test_a_graphs_attribute_for_pfc_is_named_as_not_modelled(tmp_path):
    nx.write_graphml(
        nx.Graph([("a", "b", {"PFC": "on"}), ("b", "c", {"secname": "x"})]), tmp_path / "n.graphml"
    )
    (tmp_path / "flows.csv").write_text("name,from,to,rate,packet size\nf,a,c,1Mbps,64B\n")
    (case,) = read_cases(tmp_path / "n.graphml", 1e9, flows=tmp_path / "flows.csv")
    assert case.unmodelled == {("a", "b"): "PFC", ("b", "a"): "PFC"}


def test_the_incast_examples_differ_only_in_marking_and_congestion_control():
    cubic, dctcp = (
        [line for line in (ROOT / f"examples/{name}.yaml").read_text().splitlines() if line[0] != "#"]
        for name in ("incast", "incast-dctcp")
    )
    assert [line.replace(", ecn: 65 kB", "").replace("dctcp", "cubic") for line in dctcp] == cubic
