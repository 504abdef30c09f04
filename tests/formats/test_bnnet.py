import networkx as nx
import pytest
from bnnet_files import MATRIX, NO_FLOW, NO_RESULT, POISSON, RESULT, cells, write_set
from support import mirrored

from hopcast.base.errors import HopcastError
from hopcast.config.simulate import BuiltinSimulation
from hopcast.datasets.bnnet_generator import generate_network
from hopcast.datasets.bnnet_parts import GeneratedPart
from hopcast.formats.bnnet.sample_traffic import parse_flow
from hopcast.formats.bnnet.samples import read_samples
from hopcast.network.link import Queue
from hopcast.network.traffic import Autocorrelated, Cbr, Modulated, OnOff, Poisson
from hopcast.simulate.builtin import simulate_network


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
        ("1,600,2,0,300,0", Cbr(fixed_phase=True), 2, 300),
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
        ({"experimentResults": "0"}, r"results_0_0.tar.gz: .* format of UPC's testbed data sets"),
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


def test_nodes_are_numbered_by_their_label_whatever_their_order(tmp_path):
    write_set(tmp_path)
    (in_order,) = read_samples(tmp_path)
    path = tmp_path / "graphs/g.txt"
    graph = nx.read_gml(path)
    reordered = nx.DiGraph()
    reordered.add_nodes_from(["2", "0", "1"])
    reordered.update(graph)
    nx.write_gml(reordered, path)
    (sample,) = read_samples(tmp_path)
    assert (set(sample.network.links), sample.network.flows) == (
        set(in_order.network.links),
        in_order.network.flows,
    )

    path.write_text("\n".join(line for line in nx.generate_gml(graph) if "label" not in line))
    assert next(read_samples(tmp_path)).network == in_order.network

    nx.write_gml(nx.relabel_nodes(graph, {"2": "oslo"}), path)
    with pytest.raises(HopcastError, match="labels of the graph's nodes are not the numbers 0 to 2"):
        list(read_samples(tmp_path))


def test_an_edited_graph_is_read_again(tmp_path):
    write_set(tmp_path)
    path = tmp_path / "graphs/g.txt"
    (before,) = read_samples(tmp_path)
    path.write_text(path.read_text().replace("10000", "90000"))
    (after,) = read_samples(tmp_path)
    assert (before.network.links[0].rate_bps, after.network.links[0].rate_bps) == (1e4, 9e4)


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
    assert (ours["variance_s2"] / theirs["variance_s2"] - 1).abs()[theirs["p90_s"] < 19.99].median() < 0.06
    assert (ours["loss"] - theirs["loss"]).abs().mean() < 0.003


def test_small_networks_have_few_flows_and_often_one_packet_size():
    part = GeneratedPart(source="generated", topologies=["small"], traffic=["all-multiplexed"], varied=True)
    network = generate_network(part, "small", 0)
    assert network == generate_network(part, "small", 0)
    graph = nx.Graph((link.source, link.target) for link in network.links)
    assert nx.number_connected_components(graph) == 12 and len(network.flows) <= 12 * 15
    assert {len(flow.sizes) for flow in network.flows} == {1, 2}
    assert 0.1 <= max(network.link_utilisations()) <= 1.3
    assert Cbr(fixed_phase=True) in {flow.traffic for flow in network.flows}
