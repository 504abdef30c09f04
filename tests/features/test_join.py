import pytest
from support import joined, line, statistics

from hopcast.base.errors import HopcastError
from hopcast.features.feature_tables import Features

NETWORK = line(["abc", "bc"], [1e8, 4e7])


def table(*flows, mean_s=1e-6):
    return statistics([{"network": "line", "flow": flow, "mean_s": mean_s * len(flow)} for flow in flows])


def test_rows_are_matched_by_key_not_by_order(tmp_path):
    whole = joined([NETWORK], table("bc", "abc"), table("abc", "bc", mean_s=1.0), 1e9)
    whole.write(tmp_path)
    features = Features.read(tmp_path)
    assert features.recipe == whole.recipe
    columns = ["flow", "hops", "max_link_utilisation", "sim_mean_s", "mean_s", "gamma_shape"]
    assert features.flows[columns].to_numpy().tolist() == [
        ["abc", 2, 0.5, 3e-6, 3, 1],
        ["bc", 1, 0.5, 2e-6, 2, 1],
    ]
    assert features.links[["utilisation", "sim_rate_bps"]].to_numpy().tolist() == [[0.1, 1e9], [0.5, 1e9]]
    assert features.sources == {"labels": "test", "simulation": "test"}


@pytest.mark.parametrize(
    ("flows", "message"),
    [
        (["abc"], "lack flow line/bc"),
        (["abc", "bc", "bc"], "have flow line/bc twice"),
        (["abc", "bc", "x"], "have flow line/x, which no network has"),
    ],
)
def test_a_lost_doubled_or_stray_flow_is_an_error(flows, message):
    with pytest.raises(HopcastError, match=f"the labels {message}"):
        joined([NETWORK], table("abc", "bc"), table(*flows), None)
    with pytest.raises(HopcastError, match=f"the simulated statistics {message}"):
        joined([NETWORK], table(*flows), table("abc", "bc"), None)


def test_a_flow_without_simulated_packets_is_an_error():
    with pytest.raises(HopcastError, match="no latency for flow line/abc"):
        joined([NETWORK], table("abc", "bc", mean_s=float("nan")), table("abc", "bc"), None)
