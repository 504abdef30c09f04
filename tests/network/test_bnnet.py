import io
import tarfile

import networkx as nx
import pytest
from support import mirrored

from hopcast.config.simulate import BuiltinSimulation
from hopcast.errors import HopcastError
from hopcast.network.bnnet.samples import read_samples
from hopcast.network.bnnet.traffic import parse_flow
from hopcast.network.model import Queue
from hopcast.network.traffic import Autocorrelated, Cbr, Modulated, OnOff, Poisson
from hopcast.simulate.builtin import simulate_network

NO_FLOW, NO_RESULT = "-1,0,-1,0,0", "0,0,0" + ",-1" * 8
POISSON, RESULT = "0,500,0.5,10,2,1000,300,1700,1", "0.5,0.5,0.1,0.2,-2,0.1,0.1,0.15,0.3,0.4,0.01"
MATRIX = "-1,7,7,\n0,-1,1,\n3,3,-1,\n"


def cells(filled, empty):
    return "".join(filled.get(position, empty) + ";" for position in range(9))


def write_set(folder, routing=MATRIX, **members):
    """Nodes 0, 1 and 2 in a row, with a flow from 0 to 2 and a stray one on the diagonal."""
    graph = nx.DiGraph()
    graph.add_node(0, queueSize=32)
    scheduled = {
        "schedulingPolicy": "WFQ",
        "levelsQoS": "2",
        "schedulingWeights": "75,25",
        "tosToQoSqueue": "0,2;1",
    }
    graph.add_nodes_from([1, 2], bufferSizes="8000,16000", **scheduled)
    for a, b, port in ((0, 1, 7), (1, 0, 0), (1, 2, 1), (2, 1, 3)):
        graph.add_edge(a, b, port=port, bandwidth="10000")
    for name in ("graphs", "routings", "links_bw"):
        (folder / name).mkdir(parents=True)
    nx.write_gml(graph, folder / "graphs/g.txt")
    (folder / "links_bw/fast.txt").write_text("1;2;40000\n")
    if routing == "folder":
        (folder / "routings/r").mkdir()
    for name in [f"r/Routing_src_{node}.txt" for node in range(3)] if routing == "folder" else ["r"]:
        (folder / "routings" / name).write_text(MATRIX if routing == "folder" else routing)
    files = {
        "input_files": "5;g.txt;r;fast.txt",
        "stability": "1000;0.0009;OK;Mem(KB):1;Time(s):1",
        "traffic": "500|" + cells({0: POISSON, 2: POISSON}, NO_FLOW),
        "simulationResults": "1,0,1|" + cells({2: RESULT}, NO_RESULT),
    } | members
    with tarfile.open(folder / "results_0_0.tar.gz", "w:gz") as tar:
        for name, line in files.items():
            info = tarfile.TarInfo(f"results/{name}.txt")
            info.size = len(line) + 1
            tar.addfile(info, io.BytesIO(f"{line}\n".encode()))


@pytest.mark.parametrize("routing", [MATRIX, "0;1\n0;1;2\n", "folder"])
def test_a_sample_in_each_routing_layout(tmp_path, routing):
    write_set(tmp_path / "train", routing)
    (sample,) = read_samples(tmp_path)
    network, (flow,) = sample.network, sample.network.flows
    assert (network.name, flow.name, flow.path) == ("train/results_0_0/0", "0-2", ("0", "1", "2"))
    first, second = (network.links[link] for link in network.routes[0])
    assert (first.scheduler, first.queues, first.rate_bps) == ("fifo", (Queue(1, 32),), 1e4)
    assert (second.queues, second.rate_bps) == ((Queue(75, None, 8000), Queue(25, None, 16000)), 4e4)
    assert [second.queue_of(traffic_class) for traffic_class in range(3)] == [0, 1, 0]
    row = sample.statistics().iloc[0]
    assert row[["mean_s", "p50_s", "p90_s", "variance_s2", "loss", "packets"]].tolist() == [
        0.2,
        0.15,
        0.4,
        0.01,
        0.2,
        400,
    ]


def test_several_flows_on_a_pair_have_results_only_if_they_are_listed_by_flow(tmp_path):
    traffic = "1|" + cells({2: f"{POISSON}:{POISSON}"}, NO_FLOW)
    write_set(tmp_path / "a", traffic=traffic)
    write_set(
        tmp_path / "b", traffic=traffic, flowSimulationResults=cells({2: f"{RESULT}:{RESULT}"}, NO_RESULT)
    )
    pooled, apart = (sample.statistics() for sample in read_samples(tmp_path))
    assert list(apart["flow"]) == ["0-2/0", "0-2/1"]
    assert pooled["mean_s"].isna().all() and list(apart["mean_s"]) == [0.2, 0.2]


@pytest.mark.parametrize(
    ("cell", "traffic", "packets_per_s", "size_bits"),
    [
        (POISSON, Poisson(), 0.5, 1000),
        ("1,600,2,0,300,0", Cbr(), 2, 300),
        ("4,500,3,10,5,10,3,250,2,100,0.25,300,0.75,2.0", OnOff(5, 10, True), 16 / 15, 250),
        ("6,500,generate_autosimilar,0.6,9,1,250,200,300,0", Autocorrelated(0.6), 2, 250),
        ("7,500,autosimilar_k2,1.5,9,0,250,0", Modulated(0.7, 1.5), 2, 250),
    ],
)
def test_traffic_cells(cell, traffic, packets_per_s, size_bits):
    flow = parse_flow("f", ("0", "1"), cell)
    assert flow.traffic == traffic
    assert [flow.packets_per_s, flow.packet_size_bits] == pytest.approx([packets_per_s, size_bits])


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (
            {"traffic": "1|" + cells({2: "5,1,2,3,4,5,6,7,0,300,0"}, NO_FLOW)},
            "sample 0: traffic from Pareto bursts",
        ),
        ({"traffic": "1|" + NO_FLOW}, "1 cells, but the graph has 3 nodes"),
        ({"traffic": "1|" + cells({}, NO_FLOW)}, "it has no flow"),
        ({"input_files": "0;../../g.txt;r"}, "not inside graphs/"),
        ({"stability": "1;0;OK;\n1;0;OK;"}, "same number of lines"),
    ],
)
def test_faults_are_named(tmp_path, members, message):
    write_set(tmp_path, **members)
    with pytest.raises(HopcastError, match=message):
        list(read_samples(tmp_path))


def test_a_cut_archive_and_an_empty_folder(tmp_path):
    with pytest.raises(HopcastError, match="holds no BNNetSimulator data"):
        list(read_samples(tmp_path))
    write_set(tmp_path)
    archive = tmp_path / "results_0_0.tar.gz"
    archive.write_bytes(archive.read_bytes()[:150])
    with pytest.raises(HopcastError, match=r"is damaged|lacks"):
        list(read_samples(tmp_path))


def test_withheld_labels_are_null():
    sample = next(read_samples(mirrored("gnnet-2020") / "data/sample_data/test"))
    assert sample.statistics()[["mean_s", "loss", "packets"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("name", "folder", "flows"),
    [("gnnet-2020", "data/sample_data/validation", 272), ("gnnet-2021", "", 870), ("gnnet-2022", "", 2450)],
)
def test_the_builtin_engine_agrees_with_real_samples(name, folder, flows):
    sample = next(read_samples(mirrored(name) / folder))
    theirs = sample.statistics()
    ours = simulate_network(
        sample.network, BuiltinSimulation(duration_s=min(sample.duration_s, 5000))
    ).statistics
    assert len(theirs) == flows
    assert (ours["mean_s"] / theirs["mean_s"] - 1).abs()[theirs["p90_s"] < 19.99].median() < 0.02
    assert (ours["loss"] - theirs["loss"]).abs().mean() < 0.003
