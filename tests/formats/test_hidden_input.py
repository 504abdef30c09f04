"""What a file states must count: a default that fits nothing is refused, and so is an impossible packet."""

import networkx as nx
import pytest

from hopcast.base.errors import HopcastError
from hopcast.formats.flow_files import Supplied
from hopcast.formats.readers import read_cases
from hopcast.network.traffic import Bursts

TRACE = "traffic: {model: trace, file: camera.csv}"
POISSON = "rate: 1 Mbit/s, packet_size: 100 B"
PERIODIC = "period: 1 ms, packet_size: 100 B"
TCP = "traffic: tcp, packet_size: 1448 B"


@pytest.fixture
def read(tmp_path):
    def call(flows, links=("",), defaults="", trace_bytes=1000, **options):
        (tmp_path / "camera.csv").write_text(f"time_ms,size_B\n0,500\n1,{trace_bytes}\n")
        cables = [f"{{nodes: [a, {'bcd'[k]}], rate: 100 Mbit/s, {link}}}" for k, link in enumerate(links)]
        entries = [f"{{name: f{k}, from: a, to: b, {flow}}}" for k, flow in enumerate(flows)]
        (tmp_path / "net.yaml").write_text(
            f"links: [{', '.join(cables)}]\nflows: [{', '.join(entries)}]\ndefaults: {{{defaults}}}\n"
        )
        return next(read_cases(tmp_path / "net.yaml", **options)).network

    return call


@pytest.mark.parametrize(
    ("default", "fitting"),
    [
        ("weights: [1, 2]", "scheduler: wfq"),
        ("weights: [1, 2]", "scheduler: wfq, weights: [3, 4]"),
        ("quantum: 3000 B", "scheduler: fq-codel"),
        ("idle_slopes: {0: 10 Mbit/s}", "scheduler: sp"),
    ],
)
def test_a_default_for_links_must_fit_one(read, default, fitting):
    key = default.partition(":")[0]
    with pytest.raises(
        HopcastError, match=rf"line 3: defaults.link.{key}: .* fits no link.*fifo takes no {key}"
    ):
        read([POISSON], ["", ""], f"link: {{{default}}}")
    plain, _, other, _ = read([POISSON], ["", fitting], f"link: {{{default}}}").links
    assert plain == read([POISSON]).links[0] and other.scheduler in fitting


@pytest.mark.parametrize(
    ("default", "unfit", "fitting"),
    [
        ("offset: 0 s", POISSON, PERIODIC),
        ("offset: 0 s", POISSON, f"{PERIODIC}, offset: 1 s"),
        ("clock: query", POISSON, TRACE),
        ("split: true", TCP, POISSON),
        ("rate: 1 Mbit/s", TRACE, "packet_size: 100 B"),
        ("packet_size: 100 B", TRACE, POISSON),
        ("period: 1 ms", TCP, "packet_size: 100 B"),
        ("period: 1 ms", TRACE, POISSON),
    ],
)
def test_a_default_for_flows_must_fit_one(read, default, unfit, fitting):
    key = default.partition(":")[0]
    with pytest.raises(HopcastError, match=rf"line 3: defaults.flow.{key}: this default fits no flow"):
        read([unfit, unfit], defaults=f"flow: {{{default}}}")
    passed_over, _ = read([unfit, fitting], defaults=f"flow: {{{default}}}").flows
    alone = read([unfit]).flows[0]
    assert (passed_over.traffic, passed_over.clock, passed_over.is_split) == (alone.traffic, None, False)


def test_what_an_option_supplies_need_not_fit(read):
    assert read([TRACE], supplied=Supplied(packet_size_bits=800.0)) == read([TRACE])


def test_a_graphs_default_must_fit_a_link_too(tmp_path):
    graph = nx.Graph([("a", "b", {"rate": "1 Gbit/s"})])
    nx.write_graphml(graph, tmp_path / "net.graphml")
    key = '<key id="w" for="edge" attr.name="weights" attr.type="string"><default>3, 1</default></key>'
    text = (tmp_path / "net.graphml").read_text().replace("<graph ", f"{key}<graph ")
    (tmp_path / "net.graphml").write_text(text)
    (tmp_path / "flows.csv").write_text("name,from,to,rate,packet size\nf,a,b,1 Mbit/s,100 B\n")
    with pytest.raises(HopcastError, match="default: weights: this default fits no link"):
        next(read_cases(tmp_path / "net.graphml", flows=tmp_path / "flows.csv"))


def test_a_huge_packet_is_refused_with_keys_that_can_be_pasted(read):
    with pytest.raises(HopcastError, match="100,000 B is larger than any real frame") as refusal:
        read(["period: 100 ms, packet_size: 100 kB"])
    (flow,) = read([str(refusal.value).partition("single packets: ")[2]]).flows
    assert flow.traffic == Bursts(0.008362, 0.091638)  # 68 frames of 1,537 B on the wire
    assert (flow.packets_per_s, flow.packet_size_bits) == pytest.approx((680, 8 * 1471))


@pytest.mark.parametrize(
    ("flow", "advice"),
    [
        ("rate: 1 Mbit/s, packet_size: 9301 B", "7 packets .* on-off"),
        ("rate: 1 Gbit/s, packet_size: 20 kB", "up to 1472 B"),
        ("rate: 1 Mbit/s, packet_size: [64 B, 64 kB]", "up to 1472 B"),
        ("traffic: tcp, packet_size: 64 kB", "one segment: packet_size: 1448 B"),
        (TRACE, "camera.csv: line 3: .* a row of its own"),
    ],
)
def test_only_an_abstract_network_takes_packets_beyond_any_frame(read, flow, advice):
    for links in ([""], ["framing: none", ""]):
        with pytest.raises(HopcastError, match=advice):
            read([flow], links, trace_bytes=9301)
    assert read([flow], ["framing: none"], trace_bytes=9301).flows[0].largest_bits > 8 * 9300


def test_the_largest_frame_is_taken_and_an_option_has_the_same_limit(read):
    assert read(["rate: 1 Mbit/s"], supplied=Supplied(8.0 * 9300)).flows[0].largest_bits == 8 * 9300
    with pytest.raises(HopcastError, match="--packet-size: 9,301 B is larger than any real frame"):
        Supplied(8.0 * 9301)


@pytest.mark.parametrize("slip", ["Query", "query."])
def test_a_slip_in_a_clocks_name_makes_no_second_clock(read, slip):
    with pytest.raises(HopcastError, match=f"the clocks 'query' and '{slip}' look like one"):
        read([f"{PERIODIC}, clock: query", f"{PERIODIC}, clock: {slip}"])
    assert read([f"{PERIODIC}, clock: query", f"{PERIODIC}, clock: query2"]).flows[1].clock == "query2"
