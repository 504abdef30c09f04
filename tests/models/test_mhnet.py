from dataclasses import replace

import numpy as np
import pytest
import torch
from support import line

from hopcast.base.errors import HopcastError
from hopcast.config.kinds.mhnet import MhNet
from hopcast.config.kinds.mhnet_plus import MhNetPlus
from hopcast.config.models import MODEL
from hopcast.config.recipe import Recipe
from hopcast.config.simulate import BuiltinSimulation
from hopcast.features.build import build
from hopcast.features.describe import describe
from hopcast.features.hops import Hops
from hopcast.features.run_error import wait_errors_s
from hopcast.models.baselines import queueing
from hopcast.models.batch import Batch
from hopcast.models.family import family_of
from hopcast.models.queue.mhnet import MhNetModel
from hopcast.models.queue.queue_graph import INPUTS, columns_of
from hopcast.models.scaling import Scaling
from hopcast.network.flow import Flow
from hopcast.network.link import Queue
from hopcast.network.traffic import OnOff, Poisson
from hopcast.report.mhnet import complexity
from hopcast.report.mhnet.complexity_tables import complexity_table
from hopcast.tables.statistics import BNNET_TARGETS, MHNET_TARGETS
from hopcast.trained import inference

PAPER = MhNet(kind="mhnet", readout="relu")
KINDS = ["mhnet", "mhnet-plus", "routenet-fermi", "rnn", "gat"]


def build_graphs(features, settings):
    family = family_of(settings)
    return inference.build_graphs(features, family, family.inputs())


def estimate(networks, simulation, **recipe):
    return build(networks, Recipe(detail="queues", simulation=simulation, **recipe))


def test_the_parameters_are_table_3():
    counts = complexity.parameters(PAPER)
    assert list(counts.values()) == [1632, 1248, 1248, 9408, 6336, 6336, 817, 817, 817]
    assert sum(counts.values()) == sum(
        p.numel() for p in MhNetModel(PAPER).build_module(INPUTS, MHNET_TARGETS).parameters()
    )


@pytest.mark.parametrize(
    ("topology", "flops", "activations"),
    [("nsfnet", 786_688, 2.05e4), ("geant2", 2_126_336, 5.49e4), ("gbn", 1_123_328, 2.92e4)],
)
def test_the_encoders_cost_what_tables_2_and_4_say(topology, flops, activations):
    size = complexity.Size.of(complexity.as_batch(complexity.example(topology), PAPER))
    assert complexity.flops(PAPER, size)["encoders"] == flops
    assert complexity.activations(PAPER, size)["encoders"] == pytest.approx(activations, abs=50)


@pytest.mark.parametrize("quantity", ["flops", "activations"])
def test_so_does_every_stage_to_the_papers_three_digits(quantity):
    table = complexity_table(quantity, PAPER).dropna()
    assert len(table) == 12 and table[quantity].tolist() == pytest.approx(table["paper"].tolist(), rel=0.005)


def test_the_other_stages_of_one_flow_over_two_links():
    flops = complexity.flops(PAPER, complexity.Size(flows=1, links=2, queues=2, hops=2))
    readout = 16 * 65 + 16 * 33 + 33
    assert flops["readouts"] == readout - 2 + (6 + 2 * readout) * 2
    assert flops["message passing"] == 8 * (2 * 18_752 + 4 * 12_608)


def test_the_packed_backbone_is_equations_5_to_7_written_out():
    flows = [
        Flow(path, tuple(path), 900, 1000, traffic_class=i % 2)
        for i, path in enumerate(["bc", "abcd", "ab", "bcd"])
    ]
    network = line(flows, [1e4, 2e4, 4e4], scheduler="sp", queues=(Queue(1, 32), Queue(1, 8)))
    batch, hops = complexity.as_batch(network, PAPER), Hops.of(describe([network]))
    torch.manual_seed(0)
    module = MhNetModel(PAPER).build_module(INPUTS, MHNET_TARGETS)
    backbone, heads = module.backbone, module.readouts.heads
    flow_state, queue_state, link_state = (
        list(backbone.encoders.get_submodule(kind)(rows[:, columns_of(INPUTS, kind)]))
        for kind, rows in zip(("flow", "queue", "link"), batch.x.split([4, len(hops.queues), 3]), strict=True)
    )
    for _ in range(8):
        y = []
        for flow, queue in zip(hops.flow, hops.queue, strict=True):
            port = torch.cat([queue_state[queue], link_state[hops.link[queue]]])
            flow_state[flow] = backbone.flow_update(port, flow_state[flow])
            y.append(flow_state[flow])
        for queue, link in enumerate(hops.link):
            queue_state[queue] = backbone.queue_update(
                torch.stack(y)[hops.queue == queue].sum(0), queue_state[queue]
            )
            link_state[link] = backbone.link_update(queue_state[queue], link_state[link])
    y, rate_bps = torch.stack(y), torch.tensor(hops.of_queues("rate_bps")[hops.queue, None]).float()
    delay, jitter = (1000 + heads["mean_s"](y).relu()) / rate_bps, heads["variance_s2"](y).relu() / rate_bps
    expected = [
        torch.cat(
            [delay[hops.flow == f].sum(0), jitter[hops.flow == f].sum(0), heads["loss"](state).sigmoid()]
        )
        for f, state in enumerate(flow_state)
    ]
    torch.testing.assert_close(batch.through(module), torch.stack(expected), rtol=1e-5, atol=0)


def renumbered(network):
    """Other names for the nodes, and every table's rows in another order."""
    rng = np.random.default_rng(0)
    names = dict(zip(network.nodes["node"], rng.permutation(network.nodes["node"]), strict=True))
    flows = network.flows.assign(
        path=[np.array([names[node] for node in path]) for path in network.flows["path"]]
    )
    queues = network.queues.assign(**{end: network.queues[end].map(names) for end in ("source", "target")})
    return replace(network, flows=flows[::-1], queues=queues.sample(frac=1, random_state=0))


@pytest.mark.parametrize("kind", KINDS)
def test_neither_numbering_nor_batching_changes_a_prediction(queue_features, kind):
    settings, features = MODEL.validate_python({"kind": kind}), queue_features.select(["q/0", "q/1", "q/2"])
    model, graphs = family_of(settings), build_graphs(features, settings)
    units = [each.unit for each in model.inputs()]
    scaling = Scaling.fit(np.vstack([graph.x for graph in graphs]), units, "z-score")
    torch.manual_seed(0)
    module = model.build_module(model.inputs(), settings.predicts).requires_grad_(False)
    for parameter in module.parameters():
        parameter += 0.05 * torch.randn_like(parameter)
    together = Batch.join([Batch.of(graph, scaling) for graph in graphs]).through(module)
    (alone,) = build_graphs(renumbered(features.select(["q/2"])), settings)
    output = Batch.of(alone, scaling).through(module).flip(0)
    torch.testing.assert_close(output, together[-len(output) :], rtol=2e-3, atol=0)
    assert output.std(0).min() > 0


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ({}, "unlimited buffer"),
        ({"scheduler": "wfq", "queues": (Queue(1, 9),)}, "cannot represent link a->b"),
    ],
)
def test_what_the_inputs_cannot_express_is_refused(link, message):
    with pytest.raises(HopcastError, match=message):
        build_graphs(describe([line(["abc"], **link)]), PAPER)


def test_a_traffic_model_without_an_input_is_refused():
    features = describe([line(["abc"], queues=(Queue(1, 9),))])
    with pytest.raises(HopcastError, match="cannot represent the trace traffic"):
        build_graphs(replace(features, flows=features.flows.assign(traffic="trace")), PAPER)


def by_queueing(flows, framing="none", **link):
    network = line(flows, [1e4], framing=framing, **link)
    return family_of(MODEL.validate_python("queueing")).predict({}, describe([network]), BNNET_TARGETS)


@pytest.mark.parametrize("load", [0.1, 0.9, 1.0, 3.0])
def test_queueing_on_one_link_is_m_m_1_k(load):
    found = load ** np.arange(6) / np.sum(load ** np.arange(6))
    admitted, phases = found[:5] / found[:5].sum(), np.arange(1, 6)
    mean = admitted @ phases
    expected = [0.1 * mean, 0.01 * (mean + admitted @ phases**2 - mean**2), found[5]]
    (row,) = by_queueing([Flow("f", ("a", "b"), load * 1e4, 1000)], queues=(Queue(1, 5),))
    assert row[:3] == pytest.approx(expected, rel=1e-3) and row[3] < row[0] < row[4]


def test_queueing_counts_the_framing_as_load():
    """A payload of 1,000 bits takes 1,528 on the wire, so this link is exactly full."""
    flow = Flow("f", ("a", "b"), 1e4 * 1000 / 1528, 1000)
    (row,) = by_queueing([flow], "udp-ethernet", queues=(Queue(1, 5),))
    assert row[2] == pytest.approx(1 / 6, rel=1e-3)


@pytest.mark.parametrize(("scheduler", "losses"), [("sp", [0, 0.75]), ("drr", [0.6875, 0.0625])])
def test_queueing_divides_an_overloaded_link_as_its_scheduler_does(scheduler, losses):
    flows = [Flow(str(i), ("a", "b"), 8000, 1000, traffic_class=i) for i in range(2)]
    rows = by_queueing(flows, scheduler=scheduler, queues=(Queue(1, 500), Queue(3, 500)))
    assert rows[:, 2] == pytest.approx(losses, abs=1e-4)


def test_a_simulation_gives_each_queue_its_wait():
    """M/D/1 at a load of 0.5 waits for half a service. Its departures never queue on an equal link."""
    network = line([Flow("f", tuple("abc"), 5000, 1000)], [1e4, 1e4], framing="none")
    queues = estimate([network], BuiltinSimulation(duration_s=40_000)).queues
    assert queues["sim_wait_s"].tolist() == pytest.approx([0.05, 0], rel=0.03)
    assert queues["sim_wait_variance_s2"][0] == pytest.approx(0.05**2 + 0.01 / 3, rel=0.05)
    assert queues["sim_load_ratio"].tolist() == pytest.approx([1, 1], rel=0.01)


def poisson_flows(*paths, **flow):
    return [Flow(str(i), tuple(path), 3000, 1000, **flow) for i, path in enumerate(paths)]


@pytest.mark.parametrize(
    ("flows", "link", "ceilings_s"),
    [
        (poisson_flows("ab", "abc"), {}, [0.075, np.inf]),
        (poisson_flows("ab", "ab", size_mix=((500, 0.5), (1500, 0.5))), {}, [1.25 * 0.075]),
        (poisson_flows(*["ab"] * 4), {}, [np.inf]),
        (poisson_flows("ab", "ab", traffic=OnOff(5, 5)), {}, [np.inf]),
        (poisson_flows("ab", "ab"), {"scheduler": "sp"}, [np.inf]),
    ],
)
def test_a_ceiling_holds_only_where_pollaczek_khinchine_does(flows, link, ceilings_s):
    hops = Hops.of(describe([line(flows, [1e4, 1e4], framing="none", **link)]))
    assert queueing.wait_ceilings_s(hops) == pytest.approx(ceilings_s)


@pytest.mark.parametrize(("count", "traffic"), [(1, Poisson()), (3, Poisson()), (2, OnOff(5, 10))])
def test_one_run_tells_about_how_far_runs_differ(count, traffic):
    flows = poisson_flows(*["ab"] * count, traffic=traffic)
    networks = [line(flows, [1e4], f"run {i}", framing="none", queues=(Queue(1, 64),)) for i in range(30)]
    features = estimate(networks, BuiltinSimulation(duration_s=4000))
    errors_s = [wait_errors_s(Hops.of(network)) for network in features.each_network()]
    assert 0.6 < np.mean(errors_s) / features.queues["sim_wait_s"].std() < 2.5


def test_no_weights_take_a_bounded_model_far_from_a_long_run():
    network = line(poisson_flows("abc", "bc"), [1e4, 1e4], framing="none", queues=(Queue(1, 32),))
    features = estimate([network], BuiltinSimulation(duration_s=800), lengthens_short_runs=True)

    def farthest(bounded):
        settings = MhNetPlus(kind="mhnet-plus", bounded=bounded)
        (graph,) = build_graphs(features, settings)
        torch.manual_seed(0)
        family = family_of(settings)
        module = family.build_module(family.inputs(), ["mean_s", "p90_s"]).requires_grad_(False)
        for parameter in module.parameters():
            parameter += torch.randn_like(parameter)
        output = Batch.of(graph, Scaling.fit(graph.x, [None] * graph.x.shape[1], "z-score")).through(module)
        return np.abs(output.numpy() / features.flows[["sim_mean_s", "sim_p90_s"]].to_numpy() - 1).max()

    assert farthest(bounded=True) < 0.05 < 0.3 < farthest(bounded=False)


def test_framing_and_stated_delays_reach_the_theory_and_its_ceiling():
    """M/D/1 on Ethernet, where 1,000 bits take 1,528 on the wire."""
    network = line(poisson_flows("ab"), [1e4], delay_s=0.5, queues=(Queue(1, 64),))
    features = estimate([network], BuiltinSimulation(duration_s=50_000))
    hops, load = Hops.of(features), 3 * 0.1528
    assert hops.idle_s() == pytest.approx([0.5 + 0.1432])
    assert queueing.wait_ceilings_s(hops) == pytest.approx([0.1528 * load / (2 * (1 - load))])
    assert hops.idle_s() + queueing.wait_ceilings_s(hops) == pytest.approx(
        features.flows["sim_mean_s"], rel=0.005
    )
