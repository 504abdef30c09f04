"""Multicast in `predict` and `plan`: one copy on a shared link, and every tree that a stream may take."""

from dataclasses import replace

import numpy as np
import pytest
from judging import MEETS, case_of, judged, planned, written

from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network, Node
from hopcast.network.multicast import equal_trees, on_tree, streams_of
from hopcast.network.routing import Router
from hopcast.network.what_if import link_failures, node_failures, without_links
from hopcast.predict.simulation.cone import Cone
from hopcast.queueing.formulas import Formulas
from hopcast.queueing.mg1_estimates import MG1Estimates

STAR = {"a-s": {}, "s-b": {}, "s-c": {}, "s-d": {}}
TWO_SPINES = {"a-x": {}, "a-y": {}, "x-s": {}, "y-s": {}, "s-b": {}, "s-c": {}}
VIDEO = {"from": "a", "rate": "400 Mbit/s", "slo": {"p99": "5 ms"}}


def test_a_stream_written_as_copies_is_an_overload_and_as_a_multicast_is_not(tmp_path):
    copies = {f"v>{end}": VIDEO | {"to": end} for end in "bcd"}
    assert planned(written(tmp_path, STAR, copies), effort=0)[1]["", "v>b"] == "overload"
    table, breaks = planned(written(tmp_path, STAR, {"v": VIDEO | {"to": list("bcd")}}), effort=0)
    assert set(breaks.values()) == {"cut off"} and breaks.keys() >= {("s-c", "v>c"), ("a-s", "v>d")}
    assert ("s-c", "v>b") not in breaks and not table.attrs["has_overload"]
    assert table["load"].max() == pytest.approx(0.4) and 2 < table.attrs["headroom"] < 2.5


def test_an_overload_of_a_shared_link_breaks_every_receiver(tmp_path):
    links = STAR | {"a-s": {"rate": "300 Mbit/s"}}
    table, breaks = planned(written(tmp_path, links, {"v": VIDEO | {"to": list("bcd")}}), effort=0)
    assert [breaks["", f"v>{end}"] for end in "bcd"] == ["overload"] * 3
    assert table.attrs["upgrades"][0]["new_rate_bps"] == 600e6


def test_each_receiver_has_the_bound_and_the_estimate_of_a_single_flow(tmp_path):
    def answers(to):
        network = case_of(written(tmp_path, STAR, {"v": VIDEO | {"to": to}})).network
        formulas = Formulas(network)
        found = formulas.answers(formulas.intact, formulas.intact.variant(), finds_overloads=False)
        return found.answers[-1].longest_s[-1], MG1Estimates(network).statistics(len(to) - 1)["p99_s"]

    assert answers(list("bcd")) == pytest.approx(answers(["d"])) and answers(["d"])[0] < 1e-2


def test_a_cone_keeps_one_receiver_for_the_links_that_it_needs(tmp_path):
    flows = {"v": VIDEO | {"to": list("bcd")}, "w": VIDEO | {"to": "s"}}
    network = case_of(written(tmp_path, STAR, flows)).network
    for wanted, paths in ((2, ["asd", "as"]), (3, ["as", "as"])):
        cone = Cone.of(network, np.arange(4) == wanted).network
        assert ["".join(flow.path) for flow in cone.flows] == paths
        assert max(cone.link_utilisations()) == pytest.approx(0.8)


@pytest.mark.parametrize("spine", "xy")
def test_a_flow_that_only_another_tree_would_meet_is_not_confirmed(tmp_path, spine):
    flows = {
        "v": {"from": "a", "to": ["b", "c"], "rate": "700 Mbit/s"},
        "tight": {"path": ["a", spine], "rate": "100 Mbit/s", "slo": {"p90": "30 us"}},
        "loose": {"path": ["a", spine], "rate": "100 Mbit/s", "slo": {"p90": "400 us"}},
    }
    rows = judged(written(tmp_path, TWO_SPINES, flows))
    assert rows["verdict"]["tight"] == "cannot tell" and "equal trees" in rows["reason"]["tight"]
    assert rows["verdict"]["loose"] == MEETS


def test_many_trees_may_all_choose_alike(tmp_path):
    stream = {"from": "a", "to": ["b", "c"], "rate": "4 Mbit/s"}
    links = TWO_SPINES | {"s-b": {"rate": "10 Gbit/s"}, "s-c": {"rate": "10 Gbit/s"}}
    flows = {f"v{number}": stream for number in range(260)}
    formulas = Formulas(case_of(written(tmp_path, links, flows)).network)
    assert formulas.intact.offered.crowded_bps[0] == pytest.approx(1.04e9)
    assert formulas.intact.offered.least_bps[0] == 0


def test_too_many_trees_are_a_doubt_that_names_the_remedy(tmp_path):
    stream = {"from": "a", "to": ["b", "c"], "rate": "100 Mbit/s", "slo": {"p90": "100 us"}}
    rows = judged(written(tmp_path, TWO_SPINES, {f"v{number}": stream for number in range(4)}))
    assert (rows["verdict"] == "cannot tell").all() and rows["reason"].str.contains("its paths").all()


def random_network(rng):
    """A ring with chords, with routed streams and with streams on stated paths."""
    nodes = "abcdefg"
    cables = {tuple(sorted(pair)) for pair in zip(nodes[:6], nodes[1:6] + "a", strict=True)} | {("a", "g")}
    cables |= {tuple(sorted(rng.choice(list(nodes[:6]), 2, replace=False))) for _ in range(2)}
    links = [Link(*ends, 1e9, framing="none") for cable in sorted(cables) for ends in (cable, cable[::-1])]
    flows = []
    for stream in "uvw":
        sender, *ends = map(str, rng.choice(list(nodes), 4, replace=False))
        receivers = [Flow(f"{stream}>{end}", (sender, end), 1e8, 8000, multicast=stream) for end in ends]
        if stream == "w":
            other = Router([replace(link, metric=rng.uniform(1, 9)) for link in links])
            flows += [replace(flow, is_routed=False, has_choice=False) for flow in on_tree(other, receivers)]
        else:
            flows += on_tree(Router(links), receivers)
    return Network("n", tuple(map(Node, nodes)), tuple(links), tuple(flows))


@pytest.mark.parametrize("seed", range(8))
def test_a_plans_loads_are_the_extremes_over_the_trees_that_a_failure_leaves(seed):
    network = random_network(np.random.default_rng(seed))
    formulas = Formulas(network)
    for failure in (*link_failures(network), *node_failures(network)):
        case = without_links(network, failure.links)
        least, most = np.zeros((2, len(case.links)))
        for stream in streams_of(case.flows).values():
            trees = list(equal_trees(Router(case.links), [case.flows[index] for index in stream]))
            assert [case.routes[index] for index in stream] in trees
            taken = [np.isin(np.arange(len(case.links)), sum(tree, ())) for tree in trees]
            least += 1e8 * np.all(taken, axis=0)
            most += 1e8 * np.any(taken, axis=0)
        offered = formulas.without(failure.links).offered
        left = np.setdiff1d(np.arange(len(network.links)), list(failure.links))
        assert offered.crowded_bps[left, 0] == pytest.approx(most, abs=1)
        assert offered.least_bps[left, 0] == pytest.approx(least, abs=1)
