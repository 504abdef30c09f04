"""What GraphML and GML files say, as editors and libraries write them."""

import math
import re

import networkx as nx
import pytest

from hopcast.base.errors import HopcastError
from hopcast.formats.readers import read_cases

KEYS = """<key id="r" for="edge" attr.name="rate"><default>1 Gbit/s</default></key>
<key id="d" for="edge" attr.name="delay"><default>1 ms</default></key>
<key id="g" for="edge" yfiles.type="edgegraphics"/><key id="n" for="node" yfiles.type="nodegraphics"/>"""
A_AND_B = 'node [ id 0 label "a" ] node [ id 1 label "b" ]'
COORDINATES = "link delays are estimated from the nodes' coordinates"


def graphml(body, edges="undirected", keys=KEYS):
    return (
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml">'
        f'{keys}<graph edgedefault="{edges}">{body}</graph></graphml>'
    )


def one_edge(attributes, nodes=A_AND_B):
    return f"graph [ {nodes} edge [ source 0 target 1 {attributes} ] ]"


@pytest.fixture
def read(tmp_path):
    def case(text, ends="a,b", encoding="utf-8"):
        path = tmp_path / ("net.graphml" if text.startswith("<") else "net.gml")
        path.write_text(text, encoding=encoding)
        flows = tmp_path / "flows.csv"
        flows.write_text(f"name,from,to,rate,packet size,class\nf,{ends},1 Mbps,1000 B,1", encoding="utf-8")
        (only,) = read_cases(path, 7e6, flows=flows)
        return only

    return case


def first_link(case):
    return case.network.links[case.network.routes[0][0]]


@pytest.mark.parametrize(
    ("at_source", "at_target", "directions"),
    [
        ("none", "none", {"ab", "ba"}),
        ("standard", "standard", {"ab", "ba"}),
        ("none", "standard", {"ab"}),
        ("standard", "none", {"ba"}),
    ],
)
def test_a_drawn_line_runs_the_way_of_its_arrowheads(read, at_source, at_target, directions):
    line = f'<y:PolyLineEdge><y:Arrows source="{at_source}" target="{at_target}"/></y:PolyLineEdge>'
    heads = {"sourceArrow": at_source, "targetArrow": at_target}
    graphics = " ".join(f'{end} "{head}"' for end, head in heads.items() if head != "none")
    for text in (
        graphml(f'<edge source="a" target="b"><data key="g">{line}</data></edge>', "directed"),
        'Creator "yFiles" ' + one_edge(f'graphics [ fill "#000000" {graphics} ]', f"directed 1 {A_AND_B}"),
    ):
        case = read(text, ",".join(min(directions)))
        assert {"".join(ends) for ends in case.network.link_index} == directions
        assert any("directed" in note for note in case.notes) == (len(directions) == 1)


@pytest.mark.parametrize(
    ("text", "links"),
    [
        (graphml('<edge source="a" target="b"/>', "directed"), 1),
        (graphml('<edge directed="false" source="a" target="b"/>', "directed"), 2),
        (graphml('<edge directed="true" source="a" target="b"/>'), 1),
        (one_edge("graphics [ width 2 ]", f"directed 1 {A_AND_B}"), 1),
        (one_edge("oneWay 1"), 1),
        (one_edge('one_way "false"', f"directed 1 {A_AND_B}"), 2),
    ],
)
def test_an_edge_may_state_its_own_direction(read, text, links):
    assert len(read(text).network.links) == links


@pytest.mark.parametrize("kind", ['yfiles.foldertype="folder"', 'yfiles.foldertype="group"', ""])
def test_the_links_inside_a_group_count(read, kind):
    label = '<data key="n"><y:ShapeNode><y:NodeLabel>core\nrouter</y:NodeLabel></y:ShapeNode></data>'
    inside = f'<graph><node id="a">{label}</node><node id="b"/><edge source="a" target="b"/></graph>'
    around = '<node id="c"/><edge source="a" target="c"/><edge source="c" target="b"/>'
    case = read(graphml(f'<node id="site" {kind}>{inside}</node>{around}'))
    assert case.network.flows[0].path == ("core router", "b")


def test_parallel_links_may_share_an_id_and_differ_in_direction(read):
    case = read(
        graphml(
            '<edge id="0" source="a" target="b"><data key="r">10 Mbit/s</data></edge>'
            '<edge id="0" source="a" target="b" directed="true"/>'
            '<edge id="0" source="a" target="b" directed="true"><data key="d">9 ms</data></edge>'
        )
    )
    assert {link.name: (link.rate_bps, link.delay_s) for link in case.network.links} == {
        "a->b": (1e7, 0.001),
        "b->a": (1e7, 0.001),
        "a->b#2": (1e9, 0.001),
        "a->b#3": (1e9, 0.009),
    }
    assert "parallel links" in case.notes[0]


def test_a_flow_gives_a_node_by_its_label_name_or_id(read):
    text = one_edge("", 'node [ id 0 name "Z&#252;rich" ] node [ id 1 label "Bern" name "be-1" ]')
    for ends in ("Zürich,Bern", "0,be-1", "Zürich,1"):
        assert read(text, ends).network.flows[0].path == ("Zürich", "Bern")


def test_a_shared_label_is_not_taken_for_another_nodes_id(read):
    text = one_edge("", 'node [ id 0 label "7" ] node [ id 1 label "7" ] node [ id 7 label "x" ]')
    with pytest.raises(HopcastError, match="line 2: '7' could be any of the nodes 7#0, 7#1, x"):
        read(text, "7,1")


@pytest.mark.parametrize(
    "attributes",
    [
        'LinkSpeedRaw 1e+09 delay "30 ms"',
        'Bandwidth "1 Gbps" Latency "30ms"',
        "rate_mbps 1000 delay_ms 30 weight NaN",
        "capacityGbps 1 latencyms 3E1",
        'LinkSpeed "1" LinkSpeedUnits "G" propagation_delay_s 0.03',
        'rate "1 Gbit/s" bandwidth "1000 Mbit/s" latency_us 30000 delay "0,03 s" length_km 5',
    ],
)
def test_a_links_rate_and_delay_in_any_spelling(read, attributes):
    case = read(one_edge(attributes))
    assert (first_link(case).rate_bps, first_link(case).delay_s) == (1e9, 0.03)
    assert not case.notes and not case.link_assumptions


def test_a_graph_takes_the_keys_of_the_network_file(read, tmp_path):
    (tmp_path / "net.yaml").write_text(
        """
        nodes: [{name: a, delay: 5 ms}]
        links:
          - {nodes: [a, b], rate: 1 Gbit/s, delay: 1 ms, scheduler: drr, weights: [3, 1], quantum: 9 kB,
             buffer: [64 packets, 1.5 kB], framing: none}
        flows: [{name: f, from: a, to: b, rate: 1 Mbps, packet_size: 1000 B, class: 1}]
        """
    )
    (expected,) = read_cases(tmp_path / "net.yaml")
    graph = nx.Graph()
    graph.add_node("a", Delay="5 ms")
    graph.add_edge(
        "a", "b", rate="1 Gbit/s", delay="1 ms", scheduler="DRR", quantum_bytes=9000, framing="none"
    )
    graph.edges["a", "b"].update(weights=[3, 1], buffer=["64 packets", "1.5 kB"])
    assert read("\n".join(nx.generate_gml(graph))).network == expected.network
    for weights in ("3,1", "[3, 1]", "3 1", "3,0; 1,0"):
        graph.edges["a", "b"].update(weights=weights, buffer="64 packets, 1,5 kB")
        assert read("\n".join(nx.generate_graphml(graph))).network == expected.network


def test_defaults_reach_nodes_and_edges_and_yield_to_their_own_values(read):
    keys = KEYS + (
        '<key id="w" for="edge" attr.name="weights"><default>3, 1</default></key>'
        '<key id="s" for="edge" attr.name="scheduler"/><key id="l" for="edge" attr.name="Latency (ms)"/>'
        '<key id="p" for="node" attr.name="delay_us"><default>20</default></key>'
    )
    body = (
        '<node id="a"><data key="p">50</data></node><edge source="a" target="b"><data key="d"/></edge>'
        '<edge source="b" target="c"><data key="s">wfq</data><data key="l">7</data></edge>'
    )
    network = read(graphml(body, keys=keys), "a,c").network
    assert [node.delay_s for node in network.nodes] == [50e-6, 20e-6, 20e-6]
    links = [network.links[index] for index in network.routes[0]]
    assert [(link.delay_s, [queue.weight for queue in link.queues]) for link in links] == [
        (0.001, [1]),
        (0.007, [3, 1]),
    ]


def test_an_attribute_that_is_not_used_is_named(read):
    nodes = 'jitter "1 ms" node [ id 0 label "a" cpu 4 Country "CH" x 3 ] node [ id 1 label "b" ]'
    case = read(
        one_edge('delay "1 ms" latency "20 ms" drop_rate 0.02 label "10G" color "red" length 3', nodes)
    )
    unused = {"latency", "drop_rate", "label", "length", "cpu", "jitter"}
    assert set(case.link_assumptions["b", "a"]) == {f"the attribute {name} is not used" for name in unused}
    assert all(name in " ".join(case.notes) for name in unused)
    assert first_link(case).delay_s == 0.001


@pytest.mark.parametrize(
    ("west", "east"),
    [
        ("Latitude 0 Longitude -45.0", "Latitude 0 Longitude 45"),
        ("lat 60 lng 10", "LAT 30 lon -170"),
        ('latitude "45,0 S" long "3° W"', 'latitude_deg "45 N" long -3'),
    ],
)
def test_a_quarter_of_the_way_round_the_earth(read, west, east):
    case = read(one_edge("", f'node [ id 0 label "a" {west} ] node [ id 1 label "b" {east} ]'))
    assert first_link(case).delay_s == pytest.approx(5e-6 * 1.5 * 6371 * math.pi / 2)
    assert case.link_assumptions == {("a", "b"): (COORDINATES,), ("b", "a"): (COORDINATES,)}
    assert not case.unknown_delays and case.stated_network.links[0].delay_s == 0


def test_only_a_link_without_any_hint_of_its_delay_is_unknown(read):
    case = read(
        """graph [ node [ id 0 label "a" lat 1 lon 1 ] node [ id 1 label "b" lat 2 lon 2 ]
        node [ id 2 label "c" lat NaN lon NaN ] node [ id 3 label "d" lat 0 lon 0 ]
        edge [ source 0 target 1 delay "0 s" ] edge [ source 1 target 2 ] edge [ source 0 target 3 ]
        edge [ source 2 target 3 length_km 200 ] ]"""
    )
    assert {"".join(ends) for ends in case.unknown_delays} == {"bc", "cb", "ad", "da"}
    assert {link.name: link.delay_s for link in case.network.links if link.delay_s} == {
        "c->d": pytest.approx(0.001),
        "d->c": pytest.approx(0.001),
    }


def test_the_places_in_a_drawing_are_no_geography(read):
    case = read(one_edge("", 'node [ id 0 label "a" x 1 y 2 ] node [ id 1 label "b" graphics [ x 9 y 9 ] ]'))
    assert first_link(case).delay_s == 0 and not case.unknown_delays
    assert case.link_assumptions["a", "b"] == ("a link states no delay, so none is counted",)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_graphml_is_read_in_the_encoding_that_it_declares(read, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + graphml('<edge source="é" target="b"/>')
    assert read(text, "é,b", encoding).network.flows[0].path == ("é", "b")


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        (one_edge("latency 30"), "utf-8", "link a to b: delay: '30' needs a unit"),
        (one_edge("delay 30 ms"), "utf-8", "line 1 has ']' where a value for ms is needed"),
        (one_edge('scheduler "best"'), "utf-8", "link a to b: scheduler: "),
        (one_edge('scheduler "wfq" weights "1,5 2,5"'), "utf-8", "put ; between the values"),
        (one_edge("", A_AND_B.replace('"a"', '"a" delay 5')), "utf-8", "node a: delay: '5' needs a unit"),
        (one_edge("", A_AND_B.replace('"a"', '"a" lat 120 lon 4')), "utf-8", "'120' is not a latitude"),
        (one_edge("")[:-1], "utf-8", "ends too early"),
        (one_edge('comment "é"'), "cp1252", "not UTF-8"),
        (one_edge(""), "utf-16", "not UTF-8"),
        (graphml('<edge source="é" target="b"/>'), "cp1252", "not in the encoding that it declares"),
        (graphml("<hyperedge/>"), "utf-8", "a hyperedge is no link"),
        (graphml("</graph><graph>"), "utf-8", "the file has 2"),
    ],
)
def test_a_fault_in_a_graph_is_named(read, text, encoding, message):
    with pytest.raises(HopcastError, match=re.escape(message)):
        read(text, encoding=encoding)
