"""Networks that miss their SLO in a way that a short or careless simulation does not show."""

import pytest
from support import ROOT

from hopcast import api

CASES = ROOT / "tests/fixtures/verdicts"


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    ("name", "statistic", "truth_s"),
    [
        ("md1-95", "p99_9_s", 55.2e-3),
        ("autocorr", "p99_s", 0.909),
        ("cbr2", "p99_s", 118e-6),
        ("cbr-phase", "p99_9_s", 141e-6),
        ("full-exact", "p99_s", 79.2e-3),
    ],
)
def test_the_long_run_misses(name, statistic, truth_s, seed):
    row = api.predict(CASES / f"{name}.yaml", seed=seed).iloc[0]
    assert row["verdict"] == "misses" and row[statistic] == pytest.approx(truth_s, rel=0.08)


def test_a_rare_loss_in_bursts_is_not_confirmed_by_a_run_that_missed_it():
    row = api.predict(CASES / "burstloss.yaml", seed=7, duration_s=5000).iloc[0]
    assert row["verdict"] != "meets in simulation" and row["upper_loss"] > 2.5e-5


def test_a_shaper_slower_than_its_flow_misses():
    row = api.predict(CASES / "shaper-slow.yaml").iloc[0]
    assert row["verdict"] == "misses" and "shaper is overloaded (2000.0%)" in row["reason"]


def test_a_shaper_at_its_flows_rate_spaces_the_packets_evenly():
    row = api.predict(CASES / "shaper-default.yaml").iloc[0]
    assert row["p99_s"] == pytest.approx(0.8e-3) and "wait there has no limit" in row["assumptions"]


def graph(tmp_path, third_node="Latitude 48.1 Longitude 11.6", edge=""):
    (tmp_path / "n.gml").write_text(
        'graph [ node [ id 0 label "a" Latitude 52.5 Longitude 13.4 ] '
        f'node [ id 1 label "b" Latitude 53.6 Longitude 10.0 ] node [ id 2 label "c" {third_node} ] '
        f"edge [ source 0 target 1 ] edge [ source 1 target 2 {edge} ] ]"
    )
    (tmp_path / "f.csv").write_text(
        "name,from,to,rate,packet size,slo p99\nnear,a,b,1 Mbit/s,99 B,1 ms\nfar,a,c,1 Mbit/s,99 B,1 s\n"
    )
    options = {"flows": tmp_path / "f.csv", "link_rate_bps": 1e9, "duration_s": 10}
    return api.predict(tmp_path / "n.gml", **options), api.simulate(tmp_path / "n.gml", **options)


def test_distance_counts_and_the_tables_say_that_it_is_estimated(tmp_path):
    predicted, simulated = graph(tmp_path)
    assert predicted["verdict"].tolist() == ["misses", "meets in simulation"]
    assert predicted["min_s"][0] == pytest.approx(258 * 1.5 * 5e-6, rel=0.01)
    assert all(table["assumptions"].str.contains("coordinates").all() for table in (predicted, simulated))


def test_a_graphs_packet_loss_is_simulated(tmp_path):
    predicted, simulated = graph(tmp_path, edge="packet_loss 0.05")
    assert predicted["verdict"][1] == "misses" and simulated["loss"][1] == pytest.approx(0.05, rel=0.2)


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"third_node": ""}, "without coordinates"), ({"edge": "drop_rate 0.05"}, "drop_rate")],
)
def test_a_flow_over_a_link_that_is_not_fully_known_cannot_be_told(tmp_path, options, reason):
    predicted, _ = graph(tmp_path, **options)
    assert predicted["verdict"].tolist() == ["misses", "cannot tell"] and reason in predicted["reason"][1]
