"""tsnkit's pairs of CSV files, and WOPANet XML."""

import pytest
import yaml

from hopcast.base.errors import HopcastError
from hopcast.formats.network_file.stated import stated_in
from hopcast.formats.readers import read_cases

TOPOLOGY = """link,q_num,rate,t_proc,t_prop
"(0, 1)",4,1,1500,10
"(1, 0)",4,1,1500,10
"(0, 2)",4,0.1,1500,10
"(2, 0)",4,0.1,1500,10
"(0, 3)",4,1,1500,10
"(3, 0)",4,1,1750,10
"""
STREAMS = """stream,src,dst,size,period,deadline,jitter
0,1,[2],125,250000,90000,0
1,3,"[1, 2]",400,1000000,800000,12500
"""
AFDX = """<?xml version="1.0" encoding="UTF-8"?>
<elements>
  <network name="cabin" overhead="67" technology="AFDX" transmission-capacity="100Mbps" x-type="FULL"/>
  <station name="smoke" service-policy="FIRST_IN_FIRST_OUT" x="10" y="20"/>
  <station name="panel"/>
  <station name="logger"/>
  <switch name="sw" service-policy="STATIC_PRIORITY" tech-latency="16"
          switching-technique="STORE_AND_FORWARD"/>
  <link name="l1" from="smoke" fromPort="0" to="sw" toPort="0"/>
  <link name="l2" from="panel" fromPort="0" to="sw" toPort="1"/>
  <link name="l3" from="sw" fromPort="2" to="logger" toPort="0" transmission-capacity="10000000"/>
  <flow name="alarm" source="smoke" period="2" deadline="0.5" jitter="0" max-payload="58" priority="High">
    <target name="panel"><path node="sw"/><path node="panel"/></target>
    <target name="logger"><path node="sw"/><path node="logger"/></target>
  </flow>
  <flow name="status" source="panel" period="8ms" max-payload="433B" priority="Low">
    <target name="logger"><path node="sw"/><path node="logger"/></target>
  </flow>
</elements>
"""


def tsnkit(folder, topology=TOPOLOGY, streams=STREAMS, network="7_topo.csv", flows=None):
    (folder / "7_topo.csv").write_text(topology)
    (folder / "7_task.csv").write_text(streams)
    return next(read_cases(folder / network, flows=flows and folder / flows))


def wopanet(folder, old="", new="", **options):
    assert old in AFDX
    (folder / "net.xml").write_text(AFDX.replace(old, new, 1))
    return next(read_cases(folder / "net.xml", **options))


@pytest.mark.parametrize(
    ("network", "flows"),
    [("7_topo.csv", None), ("7_task.csv", None), ("7_topo.csv", "7_task.csv"), ("7_task.csv", "7_topo.csv")],
)
def test_tsnkit_s_pair_is_read_from_either_file(tmp_path, network, flows):
    case = tsnkit(tmp_path, network=network, flows=flows)
    assert [file.name for file in case.files] == ["7_topo.csv", "7_task.csv"]
    assert [(flow.name, flow.path, flow.rate_bps, flow.slo) for flow in case.network.flows] == [
        ("0", ("1", "0", "2"), 4e6, (("max_s", 90e-6), ("variation_s", 0))),
        ("1>1", ("3", "0", "1"), 3.2e6, (("max_s", 800e-6), ("variation_s", 12.5e-6))),
        ("1>2", ("3", "0", "2"), 3.2e6, (("max_s", 800e-6), ("variation_s", 12.5e-6))),
    ]


def test_t_proc_counts_once_at_each_switch(tmp_path):
    network = tsnkit(tmp_path).network
    assert network.node_delays_s == {"0": 1.5e-6, "1": 0, "2": 0, "3": 0}
    assert network.stated_delays_s() == pytest.approx([1520e-9, 1770e-9, 1770e-9])
    assert [link.rate_bps for link in network.links] == [1e9, 1e9, 1e8, 1e8, 1e9, 1e9]
    assert {(link.framing, link.max_queues) for link in network.links} == {("none", 4)}


def test_tsnkit_states_no_class_scheduler_path_or_offset(tmp_path):
    case = tsnkit(tmp_path)
    assert stated_in(case.document, case.network) == (set(), set(), set())
    assert all(flow.is_routed and flow.is_periodic and flow.offset_s is None for flow in case.network.flows)


def test_a_spreadsheet_may_have_saved_tsnkit_s_streams(tmp_path):
    saved = "Stream;Src;Dst;Size;Period (us);Deadline (us);Jitter (us)\n"
    saved += "0;1.0;2;125;250;90;0\n\n1;3;[1, 2];400;1000;800;12,5\n"
    assert tsnkit(tmp_path, streams=saved).network == tsnkit(tmp_path).network


def test_tsnkit_s_topology_takes_other_flows(tmp_path):
    (tmp_path / "own.csv").write_text("name,from,to,rate,packet size\nbulk,1,3,5 Mbit/s,1500 B\n")
    assert [flow.path for flow in tsnkit(tmp_path, flows="own.csv").network.flows] == [("1", "0", "3")]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"(0, 2)",4,0.1', '"(0, 1)",4,0.1', r"7_topo.csv, line 4: the link \(0, 1\) is in line 2 already"),
        ('"(0, 2)"', "(0, 2)", "7_topo.csv, line 4: a value stands outside the header's columns"),
        ('"(0, 2)"', "2", "7_topo.csv, line 4: a link is written like"),
        ("4,0.1,", "4,0,", "7_topo.csv, line 4: rate"),
        (",4,", ",0,", "7_topo.csv, line 2: queues: '0' is not a whole number"),
        ("1750", "-1", "7_topo.csv, line 7: t_proc is negative"),
        ("1750", "", "7_topo.csv, line 7: t_proc is missing"),
        ("[2]", "[9]", "7_task.csv, line 2: node '9' is on no link"),
        ("[2]", "[]", "7_task.csv, line 2: a stream has one node in src"),
        ("250000", "0", "7_task.csv, line 2: period"),
        ("jitter", "offset", "7_task.csv, line 1: unknown column 'offset'"),
    ],
)
def test_a_mistake_in_tsnkit_s_files_is_refused_at_its_line(tmp_path, old, new, cause):
    with pytest.raises(HopcastError, match=cause):
        tsnkit(tmp_path, TOPOLOGY.replace(old, new), STREAMS.replace(old, new))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TOPOLOGY, "needs --flows FILE .there is no 8_task.csv beside it"),
        ("name,rate\na,1\n", "is no network"),
    ],
    ids=["topology", "flows"],
)
def test_a_csv_file_alone_is_refused_with_what_it_lacks(tmp_path, text, cause):
    (tmp_path / "8_topo.csv").write_text(text)
    with pytest.raises(HopcastError, match=cause):
        next(read_cases(tmp_path / "8_topo.csv"))


def test_wopanet_s_targets_are_a_stream_s_receivers(tmp_path):
    network = wopanet(tmp_path).network
    assert [
        (flow.name, flow.packet_size_bits, flow.rate_bps, flow.traffic_class) for flow in network.flows
    ] == [
        ("alarm>panel", 1000, 5e5, 0),
        ("alarm>logger", 1000, 5e5, 0),
        ("status", 4000, 5e5, 1),
    ]
    assert [flow.slo for flow in network.flows] == [(("max_s", 500e-6),)] * 2 + [()]
    assert network.node_delays_s["sw"] == 16e-6
    assert {
        link.name: (link.scheduler, share)
        for link, share in zip(network.links, network.link_utilisations(), strict=True)
        if share
    } == {
        "smoke->sw": ("fifo", 0.005),
        "panel->sw": ("fifo", 0.005),
        "sw->panel": ("sp", 0.005),
        "sw->logger": ("sp", 0.1),
    }


@pytest.mark.parametrize("read", [tsnkit, wopanet])
def test_the_document_is_an_ordinary_network_file(tmp_path, read):
    case = read(tmp_path)
    (tmp_path / "again.yaml").write_text(yaml.safe_dump(case.document.content))
    assert next(read_cases(tmp_path / "again.yaml")).network == case.network


@pytest.mark.parametrize(
    ("traffic", "rate_bps", "burst_bits"),
    [
        ('period="8" jitter="4"', 5e5, 6000),
        ('period="8" max-simultaneous-packets="3"', 15e5, 12000),
        ('arrival-curve="leaky-bucket" lb-rate="20kbps" lb-burst="9kb"', 2e4, 9000),
        ('arrival-curve="leaky-bucket" lb-rate="20000" lb-burst="10"', 2e4, 4000),
    ],
)
def test_traffic_that_is_not_strictly_periodic_becomes_a_token_bucket(
    tmp_path, traffic, rate_bps, burst_bits
):
    shaper = wopanet(tmp_path, 'period="8ms"', traffic).network.flows[-1].shaper
    assert (shaper.rate_bps, shaper.burst_bits, shaper.counts_wait) == (rate_bps, burst_bits, False)


def test_a_flow_has_its_smallest_and_its_largest_frame(tmp_path):
    flow = wopanet(tmp_path, 'max-payload="433B"', 'max-payload="433" min-payload="33"').network.flows[-1]
    assert (flow.size_mix, flow.packets_per_s) == (((800, 0.5), (4000, 0.5)), 125)


def test_a_service_curve_sets_the_ports_of_its_node(tmp_path):
    case = wopanet(tmp_path, 'tech-latency="16"', 'service-rate="40Mbps" service-latency="3us"')
    ports = {link.name: (link.rate_bps, link.delay_s) for link in case.network.links}
    assert (ports["smoke->sw"], ports["sw->panel"], ports["sw->logger"]) == (
        (1e8, 0),
        (4e7, 3e-6),
        (1e7, 3e-6),
    )


def test_a_target_without_a_path_is_routed(tmp_path):
    old = '<path node="sw"/><path node="logger"/></target>\n  </flow>\n</elements>'
    flow = wopanet(tmp_path, old, "</target></flow></elements>").network.flows[-1]
    assert (flow.path, flow.is_routed) == (("panel", "sw", "logger"), True)


def test_the_option_gives_a_rate_only_to_links_without_one(tmp_path):
    network = wopanet(tmp_path, 'transmission-capacity="100Mbps"', "", link_rate_bps=1e9).network
    assert [link.rate_bps for link in network.links] == [1e9] * 4 + [1e7] * 2


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("STORE_AND_FORWARD", "CUT_THROUGH", "CUT_THROUGH is not modelled, so these store and forward: sw."),
        ("STATIC_PRIORITY", "FIRST_IN_FIRST_OUT", "no port heeds the flows' priorities"),
        ('overhead="67"', "", "no overhead, so their payload is all that is sent: alarm, status."),
        ('x="10"', 'redundancy="AB"', "attributes of net.xml are not used: redundancy."),
        ('<path node="sw"/>', '<path node="sw" slot="2"/>', "are not used: slot."),
    ],
)
def test_what_is_not_taken_as_it_stands_is_named(tmp_path, old, new, note):
    assert note not in " ".join(wopanet(tmp_path).notes)
    assert note in " ".join(wopanet(tmp_path, old, new).notes)


def test_an_unused_attribute_that_bears_on_latency_is_a_doubt(tmp_path):
    assert not wopanet(tmp_path).unmodelled
    assert wopanet(tmp_path, 'x="10"', 'buffer-size="512"').unmodelled["smoke", "sw"] == "buffer-size"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"AFDX"', '"FIFO+REG"', "technology 'REG' is not modelled"),
        ('"FULL"', '"HALF"', "full duplex"),
        ("STATIC_PRIORITY", "WEIGHTED_ROUND_ROBIN", "service-policy 'WEIGHTED_ROUND_ROBIN'"),
        ('<station name="panel"/>', '<station name="panel"><gate/></station>', "<gate> inside <station>"),
        ('name="logger"/>', 'name="panel"/>', "station panel: another node has this name"),
        ('to="logger"', 'to="loger"', "link sw to loger: loger is no station or switch"),
        ('from="panel"', 'from="smoke"', "another link joins the same nodes"),
        ('fromPort="2"', 'fromPort="1"', "port 1 of sw also sends to panel"),
        ('transmission-capacity="100Mbps"', "", "link smoke to sw: .*--link-rate"),
        ('"10000000"', '"0"', "link sw to logger: transmission-capacity"),
        ('tech-latency="16"', 'service-latency="16"', "service-latency: '16' needs a unit"),
        ('tech-latency="16"', 'tech-latency="-1"', "switch sw: tech-latency: it is negative"),
        ('period="2"', "", "flow alarm: it needs a period"),
        ('period="2"', 'arrival-curve="staircase"', "'staircase' is not modelled"),
        ('max-payload="58"', "", "flow alarm: packet_size is missing"),
        ('max-payload="58"', 'max-payload="58" min-payload="59"', "min-payload is above"),
        ('"High"', '"Urgent"', "flow alarm: its priority is Low, High or a number"),
        ('<path node="panel"/>', "", "flow alarm: the path of its target panel ends at sw"),
        ('<path node="sw"/>', "", "flow alarm: there is no link from smoke to panel"),
        ("</elements>", "", "is not valid XML"),
    ],
)
def test_what_cannot_be_modelled_is_refused_by_name(tmp_path, old, new, cause):
    with pytest.raises(HopcastError, match=f"net.xml.*{cause}"):
        wopanet(tmp_path, old, new)


def test_no_outside_entity_is_loaded(tmp_path):
    (tmp_path / "more.txt").write_text('<station name="extra"/>')
    with pytest.raises(HopcastError, match="is not valid XML"):
        wopanet(
            tmp_path, "<elements>", '<!DOCTYPE elements [<!ENTITY more SYSTEM "more.txt">]><elements>&more;'
        )
