"""Split flows, hashed flows and parallel links, through the commands."""

import math

import networkx as nx
import pytest
import yaml
from support import ROOT

from hopcast import api
from hopcast.base.errors import HopcastError
from hopcast.formats.readers import read_cases
from hopcast.predict.paths.collisions import Collisions
from hopcast.predict.paths.crowding import Crowder

CASES = ROOT / "tests/fixtures/verdicts"
SPINES = [{"nodes": [leaf, f"spine{n}"]} for leaf in ("leaf1", "leaf2") for n in range(1, 5)]


def write(folder, links, flows, link=(), **flow):
    defaults = {"link": {"rate": "1 Gbit/s"} | dict(link), "flow": {"packet_size": "1000 B"} | flow}
    path = folder / "n.yaml"
    path.write_text(yaml.safe_dump({"defaults": defaults, "links": links, "flows": flows}))
    return path


def leaf_spine(folder, count=4, rate="3 Gbit/s", **flow):
    flows = [{"name": f"f{n}", "from": "leaf1", "to": "leaf2"} for n in range(count)]
    link = {"rate": "10 Gbit/s", "buffer": "1 MB"}
    return write(folder, SPINES, flows, link, rate=rate, packet_size="9000 B", slo={"p99": "200 us"}, **flow)


def two_ways(folder, **flow):
    """From a to z in 1 ms or in 9 ms."""
    delays = {"ab": 1, "bz": 0, "ac": 9, "cz": 0}
    links = [{"nodes": list(ends), "delay": f"{ms} ms"} for ends, ms in delays.items()]
    return write(folder, links, [{"name": "f", "from": "a", "to": "z"}], **({"rate": "10 Mbit/s"} | flow))


def test_flows_that_may_all_collide_cannot_be_told(tmp_path):
    table = api.predict(leaf_spine(tmp_path), duration_s=4)
    assert set(table["verdict"]) == {"cannot tell"} and table["reason"].str.contains("hashes").all()
    assert (table["loss"] == 0).all() and (table["upper_loss"] > 0.15).all()
    assert table["slowest_hop"].nunique() == 4


def test_the_same_flows_meet_if_they_are_split(tmp_path):
    table = api.predict(leaf_spine(tmp_path, split=True), duration_s=4)
    assert set(table["verdict"]) == {"meets in simulation"}


def test_many_small_flows_do_not_all_collide(tmp_path):
    table = api.predict(leaf_spine(tmp_path, count=200, rate="60 Mbit/s"), duration_s=4)
    assert set(table["verdict"]) == {"meets in simulation"}


def test_a_flow_on_a_stated_path_suffers_from_the_hashes_of_others(tmp_path):
    flows = [{"name": f"f{n}", "from": "leaf1", "to": "leaf2", "rate": "600 Mbit/s"} for n in range(2)]
    flows.append({"name": "call", "path": ["leaf1", "spine4"], "rate": "10 Mbit/s", "slo": {"p99": "1 ms"}})
    call = api.predict(write(tmp_path, SPINES, flows), duration_s=2).iloc[-1]
    assert (
        call["verdict"] == "cannot tell"
        and "overloaded" in call["reason"]
        and call["upper_p99_s"] == math.inf
    )


@pytest.mark.parametrize(
    ("split", "slo", "verdict"),
    [
        (False, {"p99": "5 ms"}, "cannot tell"),
        (False, {"p99": "10 ms"}, "meets in simulation"),
        (False, {"p99": "0.5 ms"}, "misses"),
        (True, {"p99": "5 ms"}, "misses"),
        (True, {"p25": "5 ms"}, "meets in simulation"),
        (True, {"mean": "6 ms"}, "meets in simulation"),
        (True, {"jitter": "1 ms"}, "misses"),
    ],
)
def test_equal_metrics_with_unequal_delays(split, slo, verdict, tmp_path):
    assert api.predict(two_ways(tmp_path, split=split, slo=slo), duration_s=20)["verdict"].item() == verdict


@pytest.mark.parametrize("command", [api.simulate, api.predict])
def test_the_statistics_of_a_split_flow_are_over_all_its_packets(command, tmp_path):
    row = command(two_ways(tmp_path, split=True), duration_s=20).iloc[0]
    expected_s = {"p25_s": 1.017e-3, "p75_s": 9.017e-3, "mean_s": 5.017e-3, "variance_s2": 16e-6}
    assert row[list(expected_s)].to_dict() == pytest.approx(expected_s, rel=0.02)
    assert row["packets"] == pytest.approx(25_000, rel=0.03)


def test_the_parts_of_a_split_flow_share_its_bursts(tmp_path):
    """All of it crosses the first link, which its bursts overload."""
    links = [
        {"nodes": ["s", "a"], "rate": "100 Mbit/s"},
        *({"nodes": list(ends)} for ends in ("ab", "ac", "bz", "cz")),
    ]
    traffic = {"model": "on-off", "on": "2 ms", "off": "6 ms"}
    flows = [{"name": "f", "from": "s", "to": "z", "rate": "40 Mbit/s", "traffic": traffic}]
    whole, split = (
        api.simulate(write(tmp_path, links, flows, split=each), duration_s=20)["p99_s"].item()
        for each in (False, True)
    )
    assert split == pytest.approx(whole, rel=0.01)


def test_a_bound_holds_on_each_equal_path(tmp_path):
    path = two_ways(tmp_path, shaper={"burst": "1000 B"}, slo={"max": "5 ms"})
    (row,) = api.bound(path).itertuples()
    assert row.flow == "f" and row.bound_s > 9e-3 and row.verdict == "not proved"


def test_a_maximum_is_not_confirmed_for_one_hash_alone(tmp_path):
    flows = [{"name": f"f{n}", "from": "leaf1", "to": "leaf2"} for n in range(4)]
    path = write(tmp_path, SPINES, flows, period="1 ms", slo={"max": "30 us"})
    table = api.predict(path, duration_s=2)
    assert not table["verdict"].str.startswith("meets").any() and (table["bound_s"] > 30e-6).all()


def parallel(folder, split):
    graph = nx.MultiGraph([("a", "b"), ("a", "b")])
    nx.write_graphml(graph, folder / "n.graphml")
    rows = "".join(f"f{n},a,b,600 Mbit/s,1000 B,{split}\n" for n in range(2))
    (folder / "f.csv").write_text(f"name,from,to,rate,packet size,split\n{rows}")
    return {"network": folder / "n.graphml", "flows": folder / "f.csv", "link_rate_bps": 1e9}


@pytest.mark.parametrize("split", ["yes", "no"])
def test_parallel_links_carry_traffic_and_fail_one_by_one(split, tmp_path):
    files = parallel(tmp_path, split)
    assert (api.simulate(**files, duration_s=0.1)["loss"] == 0).all()
    table = api.plan(**files).query("source == 'a'")
    assert table["load"].tolist() == pytest.approx([0.6396] * 2)
    assert table["worst_load"].tolist() == pytest.approx([1.2792] * 2)
    assert table["worst_failure"].tolist() == ["a-b#2", "a-b"]
    after = api.predict(**files, fail="a-b", scale=0.5, duration_s=0.1).iloc[-1]
    assert after["slowest_hop"] == "a->b#2"


def test_what_cannot_take_several_paths_says_so(tmp_path):
    with pytest.raises(HopcastError, match="flow f, which is split"):
        api.predict(two_ways(tmp_path, split=True), model="hvnet")
    with pytest.raises(HopcastError, match="the parallel links from a to b"):
        api.measure(**parallel(tmp_path, "no"))
    (tmp_path / "p.csv").write_text("flow,mean (ms)\nf,10\n")
    with pytest.raises(HopcastError, match="a probe takes one"):
        api.calibrate(two_ways(tmp_path, split=True), probes=tmp_path / "p.csv")


def test_a_light_but_bursty_flow_may_take_the_same_path():
    table = api.predict(ROOT / "tests/fixtures/verdicts/hash-bursty.yaml", effort=0.02).set_index("flow")
    assert table.loc["voice", "verdict"] == "cannot tell" and table.loc["voice", "upper_p99_9_s"] > 5e-3


def test_a_mean_is_not_confirmed_for_flows_that_lose_packets_when_they_collide():
    table = api.predict(ROOT / "tests/fixtures/verdicts/hash-mean.yaml", effort=0.02)
    assert set(table["verdict"]) == {"cannot tell"} and table["reason"].str.contains("may lose").all()


def test_hashed_flows_may_meet_a_flow_at_the_slower_of_two_links():
    """If all four take c->d, its p99 is 1.3 ms."""
    assert api.predict(CASES / "hash-either.yaml", effort=0.02)["verdict"][0] == "cannot tell"


def test_a_hashed_flow_may_share_only_a_node():
    """If it does, the p99 is 79 ms."""
    rows = api.predict(CASES / "hash-node.yaml", equipment=CASES / "slow-and-fast.yaml", effort=0.01)
    assert rows["verdict"][0] == "cannot tell" and "hashes" in rows["reason"][0]


def test_acknowledgements_tell_two_equal_paths_apart():
    collisions = Collisions(
        next(read_cases(CASES / "hash-acknowledgements.yaml")).network, shares_nodes=False
    )
    placements = Crowder(collisions).worst_for([0])
    assert placements.covered == {0}
    assert {network.flows[0].path[1] for network in placements.networks} == {"s1", "s2"}


@pytest.mark.parametrize(("limit", "is_confirmed"), [("40 us", True), ("6.5 us", False)])
def test_one_stacked_placement_serves_a_whole_fabric(tmp_path, limit, is_confirmed):
    """Spread evenly, each p99 is under 6 µs. With collisions it is up to 9 µs."""
    leaves = range(6)
    network = {
        "defaults": {
            "link": {"rate": "10 Gbit/s", "delay": "1 us"},
            "flow": {"rate": "500 Mbit/s", "packet_size": "1400 B", "slo": {"p99": limit}},
        },
        "links": [{"nodes": [f"l{leaf}", f"s{spine}"]} for leaf in leaves for spine in range(4)],
        "flows": [
            {"name": f"f{a}{b}", "from": f"l{a}", "to": f"l{b}"} for a in leaves for b in leaves if a != b
        ],
    }
    (tmp_path / "n.yaml").write_text(yaml.safe_dump(network))
    verdicts = api.predict(tmp_path / "n.yaml", effort=0.002)["verdict"]
    assert set(verdicts.str.startswith("meets")) == {is_confirmed}


def test_a_hash_may_move_a_scheduled_flow_into_another_slot():
    rows = api.predict(CASES / "hash-timed.yaml", effort=0.01).set_index("flow")
    assert rows["verdict"]["plc"] == "cannot tell"
