"""The keys for periods, bursts, traces, TCP, shapers, loss and jitter: in YAML, graphs and tables."""

import networkx as nx
import pytest
import yaml

from hopcast.base.errors import HopcastError
from hopcast.formats.readers import read_cases
from hopcast.network.link import Queue
from hopcast.network.network_tables import read_networks, write_networks
from hopcast.network.traffic import Bursts, Cbr, Poisson, Tcp
from hopcast.tables.statistics import slo_name

FILE = """
name: net
links:
  - {nodes: [a, b], rate: 10 Gbit/s, buffer: 20 ms, loss: 0.01%, framing: ip}
  - {nodes: [b, c], rate: 1 Gbit/s, framing: ethernet, scheduler: sp,
     idle_slopes: {1: 250 Mbit/s, 2: 1 Mbit/s}}
  - {nodes: [c, d], rate: 20 Mbit/s, scheduler: fq-codel}
flows:
  - {name: control, path: [b, c], period: 1 ms, offset: 0 s, clock: '007', packet_size: 128 B,
     slo: {max: 200 us, jitter: 20 us}}
  - {name: camera, path: [b, c], class: 1, traffic: {model: trace, file: 007 camera.csv}}
  - {name: backup, path: [a, b], rate: 2 Gbit/s, packet_size: 1500 B,
     traffic: {model: bursts, on: 200 ms, off: 300 ms}}
  - {name: upload, path: [c, d], packet_size: 1448 B, traffic: {model: tcp, congestion_control: Reno},
     slo: {goodput: 8 Mbit/s}}
"""
FLOWS = """name;path;class;rate;period (ms);offset;packet size (B);traffic;file;on;off;\
congestion control;slo max;slo jitter (us);slo goodput (Mbit/s);clock
control;b > c;;;1;0 s;128;;;;;;200 us;20;;007
camera;b > c;1;;;;;trace;007 camera.csv;;;;;;;
backup;a > b;;2 Gbit/s;;;1500;bursts;;200 ms;300 ms;;;;;
upload;c > d;;;;;1448;TCP;;;;reno;;;8;
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "007 camera.csv").write_text("time_ms,size_B\n0,1000\n1,500\n")

    def call(text=FILE, **options):
        (tmp_path / "net.yaml").write_text(text)
        return next(read_cases(tmp_path / "net.yaml", **options)).network

    return call


def one_flow(flow, defaults="", link=""):
    cable = f"links: [{{nodes: [a, b], rate: 1 Gbit/s, {link}}}]"
    return f"defaults: {{flow: {{{defaults}}}}}\n{cable}\nflows: [{{name: f, from: a, to: b, {flow}}}]"


def test_each_key_is_read(read):
    network = read()
    control, camera, backup, upload = network.flows
    assert (control.traffic, control.rate_bps) == (Cbr(is_periodic=True, offset_s=0), 1_024_000)
    assert dict(control.slo) == {"max_s": 2e-4, "variance_s2": pytest.approx(4e-10)}
    assert (camera.rate_bps, camera.packet_size_bits) == pytest.approx((6e6, 6000))
    assert (backup.traffic, upload.traffic) == (Bursts(0.2, 0.3), Tcp("reno"))
    assert upload.slo == (("goodput_bps", 8e6),) and slo_name("goodput_bps") == "goodput"
    assert [flow.clock for flow in network.flows] == ["007", None, None, None]
    fast, shaped, fair = network.links[::2]
    assert (fast.queues, fast.loss) == ((Queue(1, None, 2e8),), 1e-4)
    assert shaped.idle_slopes_bps == (0, 2.5e8, 1e6) and fair.queues == (Queue(1, 10_240),)


def test_a_buffer_in_time_follows_the_rate_that_replaces_its_links(read):
    assert read(link_rate_bps=1e9).links[0].queues[0].buffer_bits == 2e7


def test_the_tables_keep_it_all(read, tmp_path):
    write_networks([read()], {}, tmp_path, "test")
    assert read_networks(tmp_path) == [read()]


@pytest.mark.parametrize("slopes", ["1: 250 Mbit/s; 2: 1 Mbit/s", "{1: '250 Mbit/s', 2: '1 Mbit/s'}"])
def test_a_graph_with_a_flows_file_says_the_same(read, tmp_path, slopes):
    graph = nx.Graph()
    for link in yaml.safe_load(FILE)["links"]:
        graph.add_edge(*link.pop("nodes"), **link)
    graph.edges["b", "c"]["idle_slopes"] = slopes
    (tmp_path / "elsewhere").mkdir()
    nx.write_graphml(graph, tmp_path / "elsewhere" / "net.graphml")
    (tmp_path / "flows.csv").write_text(FLOWS)
    (case,) = read_cases(tmp_path / "elsewhere" / "net.graphml", flows=tmp_path / "flows.csv")
    assert case.network == read() and not case.unmodelled


@pytest.mark.parametrize(
    ("flow", "defaults", "traffic", "rate_bps"),
    [
        ("period: 1 ms", "rate: 5 Mbit/s, traffic: poisson", Cbr(is_periodic=True), 8e5),
        ("rate: 5 Mbit/s", "period: 1 ms", Poisson(), 5e6),
        ("class: 0", "period: 1 ms, offset: 1 s", Cbr(is_periodic=True, offset_s=1), 8e5),
        ("traffic: tcp", "rate: 5 Mbit/s, split: false", Tcp("cubic", 5e6), 5e6),
    ],
)
def test_a_flows_own_key_wins_over_a_default(read, flow, defaults, traffic, rate_bps):
    (found,) = read(one_flow(flow, f"packet_size: 100 B, {defaults}")).flows
    assert (found.traffic, found.rate_bps) == (traffic, pytest.approx(rate_bps))


@pytest.mark.parametrize(
    ("flow", "link", "message"),
    [
        ("period: 1 ms, rate: 1 Mbit/s", "", "either a rate or a period"),
        ("period: 1 ms, traffic: poisson", "", "has cbr traffic, and not poisson"),
        ("rate: 1 Mbit/s, offset: 0 s", "", "poisson traffic takes no offset"),
        ("rate: 1 Mbit/s, clock: query", "", "poisson traffic takes no clock"),
        ("traffic: tcp, offset: 0 s", "", "tcp traffic takes no offset"),
        ("traffic: tcp, shaper: {burst: 2 kB}", "", "no shaper"),
        ("traffic: tcp", "one_way: true", "needs a link from b to a"),
        ("traffic: {model: tcp, congestion_control: bbr}", "", "BBR is not modelled"),
        ("traffic: bursts, rate: 1 Mbit/s", "", "is written {model: bursts, on: ..., off: ...}"),
        ("traffic: {model: trace, file: 007 camera.csv}, rate: 1 Mbit/s", "", "a trace takes no rate"),
        ("traffic: {model: trace, file: none.pcap}", "", "line 3: flows.0.: there is no trace .*none.pcap"),
        ("period: 1 s", "idle_slopes: {0: 1 Mbit/s}", "scheduler fifo takes no idle_slopes"),
        ("period: 1 s", "scheduler: sp, idle_slopes: {0: 600 Mbit/s, 1: 600 Mbit/s}", "add up to more"),
        ("period: 1 s", "scheduler: sp, idle_slopes: [1 Mbit/s]", "are written like"),
        ("period: 1 s", "scheduler: sp, idle_slopes: {2: 1 Mbit/s}, buffer: [1 kB, 1 kB]", "but no buffer"),
        ("traffic: tcp, slo: {goodput: 8 ms}", "", "'8 ms' is not a rate"),
        ("period: 1 s", "loss: 1", "could be a percentage"),
        ("period: 1 s", "loss: 120%", "between 0% and 100%"),
        ("period: 1 s", "buffer: 0 ms", "20 ms or unlimited"),
    ],
)
def test_a_key_that_does_not_fit_is_refused(read, flow, link, message):
    with pytest.raises(HopcastError, match=message):
        read(one_flow(flow, "packet_size: 100 B", link))
