import numpy as np
import pandas as pd
import pytest
from support import joined, line, statistics

from hopcast.config.models import MODEL
from hopcast.features.feature_tables import Features
from hopcast.features.shards import Shards
from hopcast.models.family import family_of
from hopcast.models.scaling import Scaling
from hopcast.tables.statistics import LATENCIES, SIM2HW_LATENCIES

PAPER, hop_count, scaled_simulation = (
    family_of(MODEL.validate_python(kind)) for kind in ("sim2hw", "hop-count", "scaled-simulation")
)


def with_flows(flows):
    flows = flows.assign(network="n", p90_s=np.nan, clip_s=np.nan)
    return Features(flows, flows, flows, {})


def test_sim2hw_graph_of_one_flow_over_two_links():
    table = statistics(
        [
            {
                "network": "line",
                "flow": "abc",
            }
            | dict.fromkeys(LATENCIES, 7e-6)
        ]
    )
    inputs = PAPER.inputs()
    graph = PAPER.build_graph(joined([line(["abc"], [1e8, 2e8])], table, table, 1e9), inputs)
    flow, ab, bc, _, _, server_c, at_a, at_b, at_c = range(9)
    expected = {(at_a, flow), (at_a, ab), (at_b, flow), (at_b, bc), (at_c, flow), (at_c, server_c)}
    assert sorted(map(tuple, graph.edges.T)) == sorted(expected | {edge[::-1] for edge in expected})
    x = pd.DataFrame(graph.x, columns=[feature.name for feature in inputs])
    assert x.iloc[:, :4].to_numpy().argmax(axis=1).tolist() == [0, 1, 1, 2, 2, 2, 3, 3, 3]
    assert x["link.usable_rate_bps"].dropna().to_dict() == {ab: 1e8, bc: 2e8}
    assert x["flow.sim_mean_s"].dropna().to_dict() == {flow: 7e-6}
    assert graph.flow_nodes.tolist() == [flow]


def test_sim2hw_shares_one_sage_layer_between_its_unrollings():
    weights = sum(
        parameter.numel() for parameter in PAPER.build_module(PAPER.inputs(), SIM2HW_LATENCIES).parameters()
    )
    assert weights == (19 * 32 + 32) + (2 * 32 * 32 + 32) + (32 * 32 + 32) + (32 * 10 + 10)


def test_hop_count_takes_medians_and_bridges_unseen_counts():
    flows = pd.DataFrame({"hops": [1, 1, 1, 3, 5], "mean_s": [1, 2, 90, 6, np.nan]})
    weights = hop_count.fit(Shards.of(with_flows(flows)), ["mean_s"])
    predicted = hop_count.predict(weights, with_flows(pd.DataFrame({"hops": [1, 2, 3, 9]})), ["mean_s"])
    assert predicted.ravel().tolist() == [2, 4, 6, 6]


def test_scaled_simulation_fits_one_factor_per_target():
    flows = pd.DataFrame(
        {"sim_mean_s": [1, 2, 4], "mean_s": [10, 20, 400], "sim_min_s": 1, "min_s": [3, 3, None]}
    )
    weights = scaled_simulation.fit(Shards.of(with_flows(flows)), ["mean_s", "min_s"])
    assert scaled_simulation.predict(weights, with_flows(flows), ["mean_s", "min_s"])[2] == pytest.approx(
        [40, 3]
    )


def test_rounding_errors_are_not_scaled_up():
    values = np.array([[0.6, 0.6], [0.6, 0.6], [0.6 + 1e-15, 0.6 + 1e-15], [0.6 + 1e-15, 0.6], [0.2, 0.6]])
    scaled = Scaling.fit(values, [1.0, 1.0], "log-robust").apply(values)
    assert np.allclose(scaled, [[0, 0], [0, 0], [0, 0], [0, 0], [-1, 0]])
