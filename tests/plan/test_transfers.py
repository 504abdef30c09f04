"""A plan follows transfers onto all their links, and works out one of each set of symmetric failures."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from transfer_networks import between, cable, hosts, leaf_spine, listed, network_of, sizes, star, transfers

from hopcast.answers.answer import Cause
from hopcast.formats.readers import Case
from hopcast.network.flow import Flow
from hopcast.network.link import Queue
from hopcast.network.model import Node
from hopcast.network.what_if import failure_named, link_failures, node_failures
from hopcast.plan import checker, tables, wording
from hopcast.plan import plan as planning
from hopcast.plan.checker import INTACT
from hopcast.plan.options import PlanOptions
from hopcast.plan.symmetry import Symmetry
from hopcast.queueing.formulas import Formulas
from hopcast.queueing.variant import Variant

GBIT = 1e9
SIZES = sizes(14_480)


def planned(network, effort=0, **options):
    return planning.make_plan(Case(network), PlanOptions(effort=effort, **options), None, False)


def all_to_all(links, count, offered_bps, slo=()):
    everyone = hosts(*range(count))
    return between(links, "all", everyone, everyone, slo, sizes=SIZES, offered_bps=offered_bps)


def fabric(offered_bps=24 * GBIT):
    """Each host's link is at 45%, and each link to a spine at 36%, or at 71% beside a failed one."""
    links = leaf_spine(3, 2, 2)
    return network_of(links, all_to_all(links, 6, offered_bps))


def causes(plan, failure=None):
    network = plan.case.network
    breaks = plan.cases[failure_named(network, failure) if failure else INTACT]
    return {network.flows[flow].name: cause for flow, cause in zip(breaks.flows, breaks.causes, strict=True)}


@pytest.mark.parametrize("failure", ["l0-s0", "h0-l0", "s1", "l2", "h0"])
def test_the_loads_are_those_of_the_network_after_the_failure(failure):
    network = fabric()
    failed = failure_named(network, failure)
    load = Formulas(network).without(failed.links, failure if failed.kind == "node" else None)
    rates_bps = GBIT * np.arange(5.0, 5 + len(network.links))
    loads = 1.5 * load.offered.mean_bps.sum(axis=1) / rates_bps
    assert not loads[list(failed.links)].any()
    expected = load.variant(1.5, rates_bps).of(network).link_utilisations()
    assert np.delete(loads, list(failed.links)) == pytest.approx(expected)


def test_a_failed_host_takes_only_its_own_transfers_with_it():
    network = fabric()
    plan = planned(network, fails_nodes=True)
    assert causes(plan) == causes(plan, "h0") == causes(plan, "s0") == {}
    assert causes(plan, "h0-l0") == causes(plan, "l0") == {"all": Cause.CUT_OFF}
    assert "for 33.3% of its transfers" in plan.cases[failure_named(network, "h0-l0")].reasons[0]
    left = Variant(failure_named(network, "h0").links, failed_node="h0").of(network)
    assert left.flows[0].transfers.offered_bps == pytest.approx(24 * GBIT * 20 / 30)


def test_a_flow_whose_only_receiver_fails_does_not_count():
    links = star(3)
    slo = [("completion_p99_s", 1.0)]
    incast = between(links, "incast", hosts(1, 2), hosts(0), slo, sizes=SIZES, period_s=1e-3)
    plan = planned(network_of(links, incast), fails_nodes=True)
    assert causes(plan, "h0") == {}
    assert causes(plan, "h1") == {"incast": Cause.NOT_CONFIRMED}
    assert causes(plan, "s") == {"incast": Cause.CUT_OFF}


def test_the_headroom_ends_where_a_link_is_full_and_an_upgrade_takes_all_that_are_like_it():
    plan = planned(fabric(), scale=1.5, fails_nodes=True)
    assert causes(plan) == {} and causes(plan, "l2-s1") == {"all": Cause.OVERLOAD} and plan.has_overload
    assert plan.headroom.confirmed == pytest.approx(1 / plan.loads.intact.max(), rel=0.003)
    assert plan.failure_headroom.confirmed == pytest.approx(1 / plan.loads.worst.max(), rel=0.003)
    assert wording.upgrade_lines(plan) == [
        "l0-s0 and 5 like it from 10 Gbit/s to 20 Gbit/s mends 8 breaks, and leaves 0"
    ]


def test_transfers_that_a_worse_link_holds_back_do_not_surely_break_another_flow():
    links = [*cable("a", "b", GBIT), *cable("b", "c")]
    held = transfers("held", "abc", sizes=SIZES, offered_bps=6 * GBIT)
    other = transfers("other", "bc", sizes=SIZES, offered_bps=6 * GBIT)
    assert causes(planned(network_of(links, held, other))) == {
        "held": Cause.OVERLOAD,
        "other": Cause.POSSIBLE_OVERLOAD,
    }
    both = network_of(links, replace(held, path=("b", "c")), other)
    assert causes(planned(both)) == {"held": Cause.OVERLOAD, "other": Cause.OVERLOAD}


def test_transfers_and_packets_overload_a_link_together():
    def found(scheduler, transfer_class):
        links = cable("a", "b", scheduler=scheduler, queues=(Queue(),) * (1 + (scheduler == "sp")))
        flow = transfers("t", "ab", sizes=SIZES, offered_bps=6 * GBIT)
        packets = Flow("p", ("a", "b"), 6 * GBIT, 8000, traffic_class=1 - transfer_class)
        return causes(planned(network_of(links, replace(flow, traffic_class=transfer_class), packets)))

    assert found("fifo", 0) == {"t": Cause.OVERLOAD, "p": Cause.POSSIBLE_OVERLOAD}
    assert found("fq-codel", 0) == {"t": Cause.POSSIBLE_OVERLOAD, "p": Cause.POSSIBLE_OVERLOAD}
    assert found("sp", 0) == {"p": Cause.OVERLOAD}
    assert found("sp", 1) == {"t": Cause.OVERLOAD}


def test_a_list_overloads_no_link_in_the_long_run():
    burst = transfers("burst", "ab", listed=listed([0, 0], [1e9, 1e9]))
    plan = planned(network_of(cable("a", "b"), burst))
    assert causes(plan) == {} and not plan.loads.intact.any()


def odd_link(network):
    return replace(network, links=(*network.links[:-1], replace(network.links[-1], rate_bps=9 * GBIT)))


def odd_node(network):
    return replace(
        network, nodes=tuple(replace(each, delay_s=1e-6 * (each.name == "s0")) for each in network.nodes)
    )


def with_flow(path, is_routed=False):
    flow = Flow("p", path, GBIT, 8000, is_routed=is_routed, has_choice=is_routed)
    return lambda network: replace(network, flows=(*network.flows, flow))


def with_incast(network):
    incast = between(network.links, "incast", hosts(2, 3, 4, 5), hosts(0), sizes=SIZES, period_s=1e-4)
    return replace(network, flows=(*network.flows, incast))


def with_parallel_links(network):
    links = [link for leaf in ("l0", "l1", "l2") for link in cable(leaf, "s0", number=2)]
    return replace(network, links=(*network.links, *links))


@pytest.mark.parametrize(
    ("edit", "kinds"),
    [
        (lambda network: network, 2),
        (odd_link, 6),
        (odd_node, 3),
        (with_flow(("h0", "l0", "s0", "l1")), 10),
        (with_flow(("l0", "s0", "l1"), is_routed=True), 6),
        (with_incast, 5),
        (with_parallel_links, 3),
    ],
)
def test_symmetry_changes_no_load_and_no_break(monkeypatch, edit, kinds):
    network = edit(fabric(36 * GBIT))
    plan = planned(network, fails_nodes=True)
    assert sum(failure.kind == "link" for failure in plan.symmetry.copies) - 1 == kinds
    monkeypatch.setattr(Symmetry, "of", lambda network, cases, _: Symmetry.none(network, cases))
    monkeypatch.setattr(planning, "find_upgrades", lambda *_: [])
    plain = planned(network, fails_nodes=True)
    for table, ties in ((tables.link_table, "worst_failure"), (tables.break_table, "link")):
        pd.testing.assert_frame_equal(table(plan).drop(columns=ties), table(plain).drop(columns=ties))
    formulas = Formulas(network)
    for failure, (load, link) in zip(link_failures(network), plan.loads.highest[1:], strict=False):
        offered_bps = formulas.without(failure.links).offered.mean_bps[link].sum()
        assert offered_bps / network.links[link].rate_bps == pytest.approx(load)


def test_nodes_that_only_look_alike_from_nearby_are_told_apart():
    """In a ring of six and in two rings of three, each node has the same neighbourhood of degrees."""
    rings = ["abcdef", "ghi", "jkl"]
    links = [
        link for ring in rings for ends in zip(ring, ring[1:] + ring[0], strict=True) for link in cable(*ends)
    ]
    network = replace(network_of(links), nodes=tuple(map(Node, "".join(rings))))
    symmetry = Symmetry.of(network, node_failures(network), [""] * len(links))
    for copies in symmetry.copies.values():
        assert len({failure.name in rings[0] for failure in copies}) == 1


def test_a_completion_time_is_simulated_once_for_each_kind_of_failure(monkeypatch):
    """An incast of 2 x 100 kB needs 0.17 ms of its receiver's link, and twice that over the detour."""
    links = [*star(3), *cable("s", "d", 5 * GBIT), *cable("d", "h0", 5 * GBIT)]
    slo = [("completion_mean_s", 0.25e-3)]
    incast = between(links, "incast", hosts(1, 2), hosts(0), slo, sizes=sizes(100_000), period_s=2e-3)
    monkeypatch.setattr(checker, "STEP_WORK", 0)
    monkeypatch.setattr(planning, "WORK_PER_TRANSFER_CASE", 1e9)  # only the verdicts get enough
    plan = planned(network_of(links, incast), effort=0.003)
    assert causes(plan) == {} and causes(plan, "h0-s") == {"incast": Cause.QUEUEING}
    assert causes(plan, "h1-s") == causes(plan, "h2-s") == {"incast": Cause.CUT_OFF}
    assert any("the 5 failures are of 4 kinds" in remark for remark in wording.remarks(plan))
    assert plan.headroom.confirmed >= 1 and "budget" in wording.headroom_text(plan, plan.headroom)


def test_a_case_for_which_the_budget_did_not_last_is_not_called_simulated():
    links = leaf_spine(2, 2, 1)
    plan = planned(network_of(links, all_to_all(links, 2, GBIT, [("completion_mean_s", 1.0)])), effort=0.001)
    assert plan.cases[INTACT].simulated == {0}
    rows = tables.break_table(plan).query("cause == 'not confirmed'")
    assert (
        len(rows) == 4 and set(rows["method"]) == {"formula"} and rows["reason"].str.contains("budget").all()
    )
