import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, mirrored, mutated

from hopcast.base.errors import HopcastError
from hopcast.formats.graph_files.graph_document import read_graph
from hopcast.formats.readers import read_cases

TOPOLOGY = ROOT / "examples/backbone/topology.graphml"
HEADER = "name,from,to,rate (Mbit/s),packet size (B),slo p99.9 (ms)"
CLEAN = f"{HEADER}\nf,north,south,1.5,200,2\n"
GML = """graph [ node [ id 0 label "A" ] node [ id 1 label "B" ] node [ id 2 label "B" ]
edge [ source 0 target 1 LinkSpeedRaw 1000000.0 ] edge [ source 1 target 0 LinkSpeedRaw 5000000.0 ]
edge [ source 1 target 2 ] edge [ source 2 target 2 ] ]"""


def read(tmp_path, flows, topology=TOPOLOGY, link_rate_bps=None):
    (tmp_path / "flows.csv").write_bytes(flows if isinstance(flows, bytes) else flows.encode())
    (case,) = read_cases(topology, link_rate_bps, flows=tmp_path / "flows.csv")
    return case


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", ";").replace("1.5", "1,500"),
        CLEAN.replace(",", ";").replace("1.5", "1.500").replace(";2\n", ";2.0\n"),
        "name;from;to;rateKbps;packetSize / B;slo p99.9 msec\nf;north;south;1 500;200;2",
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Our flows,,,\n\n" + CLEAN.replace("\n", ",\n,,,\n\n"),
        'Flow,Source,Destination,Rate,Packet_Size,SLO_p99_9\nf,north,south,"1,5 Mbps",200 B,2000 µs',
        "name,path,rate_kbps,packet size [bytes],slo p99.9,comment\nf,north > west -> south,1500,200,2ms,hi",
    ],
)
def test_flows_as_people_save_them(tmp_path, text):
    network = read(tmp_path, text).network
    assert network == read(tmp_path, CLEAN).network
    assert (network.flows[0].rate_bps, network.flows[0].slo) == (1.5e6, (("p99_9_s", 0.002),))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "flows.csv is empty"),
        (HEADER, "no row below"),
        (CLEAN.replace(" (Mbit/s)", ""), "flows.csv, line 2: rate: '1.5' needs a unit"),
        (CLEAN.replace("1.5", "-1"), "line 2: rate: '-1 Mbit/s' is not between"),
        (CLEAN.replace("1.5", "NaN"), "line 2: rate: 'NaN' is not a value"),
        (CLEAN.replace("1.5", "1,5"), "line 2: a value stands outside"),
        (CLEAN.replace(",", ";").replace("1.5;200", "1,5;1.200"), "thousands or decimals"),
        (CLEAN.replace(",", ";").replace("1.5", "1.200"), "line 2: the point in '1.200' could mark"),
        (CLEAN.replace(",", "\t").replace("1.5\t200", "1,5\t1.200"), "write 1200 or 1,2000"),
        (CLEAN.replace(",", ";").replace(";200", ";1,200"), "the comma in '1,200' could mark"),
        (CLEAN.replace("f,", "é,").encode("cp1252"), "not UTF-8"),
        (CLEAN.replace("south", "sud"), "line 2: node 'sud' is on no link"),
        (CLEAN.replace("slo p", "sloo p"), "line 1: unknown column"),
        (CLEAN + "\nf,north,south,1,200,2", "line 4: there already is a flow named f"),
        (
            "name,path,rate,packet size\nf,north>south,1 Mbps,9 B",
            "line 2: there is no link from north to south",
        ),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, message):
    with pytest.raises(HopcastError, match=re.escape(message)):
        read(tmp_path, text)


@pytest.mark.parametrize(("column", "cell"), [("slo loss", "1e-6"), ("slo loss (%)", "0.0001")])
def test_a_limit_on_the_loss_is_a_share_or_a_percentage(tmp_path, column, cell):
    flows = f"name,from,to,rate,packet size,{column}\nf,north,south,1 Mbps,9 B,{cell}"
    assert read(tmp_path, flows).network.flows[0].slo == (("loss", 1e-6),)


def test_a_missing_rate_is_asked_for_and_the_others_are_kept(tmp_path):
    (path := tmp_path / "zoo.gml").write_text(GML)
    flows = "name,from,to,rate,packet size\nf,A,2,1 kbps,9 B"
    with pytest.raises(HopcastError, match=r"link B#1 to B#2: the file gives no rate.*--link-rate"):
        read(tmp_path, flows, path)
    case = read(tmp_path, flows, path, 7e6)
    assert [case.network.links[link].rate_bps for link in case.network.routes[0]] == [5e6, 7e6]
    assert "parallel" in case.notes[0] and "no delay" in case.notes[1]


def test_every_file_of_the_zoo_loads_and_both_formats_agree(tmp_path):
    files = sorted(mirrored("topology-zoo").glob("*.gml"))
    (tmp_path / "flows.csv").write_text(CLEAN)
    for path in files:
        first, second = read_graph(path, tmp_path / "flows.csv", 1e9).content["links"][0]["nodes"]
        flows = f'{HEADER}\nf,"{first}","{second}",1,200,2'
        gml, graphml = (read(tmp_path, flows, path.with_suffix(end), 1e9) for end in (".gml", ".graphml"))
        assert set(gml.network.links) == set(graphml.network.links)
        assert gml.link_assumptions == graphml.link_assumptions
        assert gml.estimated_delays | gml.unknown_delays == set(gml.network.link_index)
    assert len(files) == 10


@given(st.data(), st.sampled_from(["flows.csv", "t.graphml", "t.gml"]))
def test_any_input_gives_a_network_or_a_clear_error(tmp_path_factory, data, name):
    folder = tmp_path_factory.mktemp("graph")
    files = {
        "flows.csv": CLEAN,
        "t.graphml": TOPOLOGY.read_text(),
        "t.gml": GML.replace('"A"', '"north"').replace('"B"', '"south"', 1),
    }
    for each, text in files.items():
        (folder / each).write_bytes(data.draw(mutated(text)) if each == name else text.encode())
    try:
        (case,) = read_cases(folder / name.replace("flows.csv", "t.graphml"), 1e9, flows=folder / "flows.csv")
    except HopcastError as error:
        assert str(error).startswith(str(folder))
    else:
        assert all(flow.rate_bps > 0 for flow in case.network.flows)
