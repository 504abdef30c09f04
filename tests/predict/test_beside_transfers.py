"""What meets transfers, or a shared buffer, on a link that no flow's path shows."""

from dataclasses import replace

import numpy as np
import pytest
from transfer_networks import between, cable, hosts, leaf_spine, network_of, sizes, star

from hopcast.base.errors import HopcastError
from hopcast.bounds.guarantees import guarantees
from hopcast.calibrate.limits import check_can_be_calibrated
from hopcast.formats.readers import Case
from hopcast.network.flow import Flow
from hopcast.network.model import Node
from hopcast.network.routing import Router
from hopcast.network.traffic import Cbr, Tcp
from hopcast.predict.assessment import assess
from hopcast.predict.assumptions import UNKNOWN_DELAY, assumptions_of
from hopcast.predict.free_clocks import miss_if_firing_together
from hopcast.predict.models import equipped_model, plain_model
from hopcast.predict.paths.collisions import Collisions
from hopcast.predict.paths.crowding import Crowder
from hopcast.predict.simulation.simulator import Simulator
from hopcast.queueing.formulas import Formulas
from hopcast.queueing.variant import Variant

GBIT = 1e9
LINKS = leaf_spine(4, 2, 1)


def spread(slo=()):
    """The path that stands for it leads from h0 to h1."""
    return between(LINKS, "t", hosts(0, 2), hosts(1, 3), slo, sizes=sizes(14_480), offered_bps=GBIT)


def hashed(name, path):
    return Flow(name, path, 3 * GBIT, 8000, is_routed=True, has_choice=True)


@pytest.mark.parametrize("count", [1, 5])
def test_transfers_are_simulated_with_hashed_flows_crowded_on_any_of_their_links(count):
    flows = [hashed(f"p{number}", ("l2", f"s{number % 2}", "l3")) for number in range(count)]
    collisions = Collisions(network_of(LINKS, spread(), *flows), shares_nodes=False)
    assert collisions.is_affected[0]
    placements = Crowder(collisions).worst_for([0])
    assert placements.covered == {0}
    assert any(len({flow.path for flow in each.flows[1:]}) == 1 for each in placements.networks)


def test_a_hash_reaches_a_flow_through_transfers_and_through_a_shared_buffer():
    def is_affected(path, *others, nodes=()):
        flows = Flow("own", path, GBIT, 8000), hashed("p", ("l2", "s0", "l3")), *others
        return Collisions(network_of(LINKS, *flows, nodes=nodes), shares_nodes=False).is_affected[0]

    assert not is_affected(("h0", "l0")) and is_affected(("h0", "l0"), spread())
    assert not is_affected(("s1", "l0")) and is_affected(
        ("s1", "l0"), nodes=[Node("s1", shared_buffer_bits=1e6)]
    )


def test_two_spines_are_not_alike_if_their_shared_buffers_differ():
    def kinds(*nodes):
        collisions = Collisions(network_of(LINKS, hashed("p", ("l2", "s0", "l3")), nodes=nodes), False)
        return len(set(map(collisions.signature, collisions.routes_of(0))))

    first, second = (Node(name, shared_buffer_bits=1e6) for name in ("s0", "s1"))
    assert kinds(first, second) == 1
    assert kinds(first, replace(second, shared_buffer_bits=2e6, buffer_alpha=1 / 3)) == 2


def test_the_formulas_give_transfers_no_floor_from_the_path_that_stands_for_them():
    links = [*star(2), *cable("far", "s", delay_s=1e-3, loss=0.1)]
    flow = between(links, "t", hosts(0), ("far", "h1"), sizes=sizes(14_480), offered_bps=GBIT)
    formulas = Formulas(network_of(links, flow))
    for answer in formulas.answers(formulas.intact, Variant(), finds_overloads=False).answers:
        assert all(estimate.sure == (0, np.inf) for estimate in answer.statistics.values())


def test_what_the_input_leaves_open_counts_on_all_links_of_transfers():
    network = network_of(LINKS, spread([("completion_mean_s", 1.0)]))
    hop = "l3", "h3"
    case = Case(network, link_assumptions={hop: ("a guess",)}, unknown_delays=frozenset([hop]))
    assert assumptions_of(network.flows[0], case, Router(LINKS)) == ["a guess"]
    verdicts = assess(plain_model(case, Simulator(0, 0.01)), network).verdicts
    assert verdicts.reasons.tolist() == [UNKNOWN_DELAY]


def test_periodic_transfers_that_meet_only_by_their_free_clocks_are_named():
    links = star(5)
    slo = [("completion_p50_s", 50e-6)]
    flows = [
        between(links, f"t{host}", hosts(host), hosts(0), slo, sizes=sizes(28_960), period_s=1e-3)
        for host in range(1, 5)
    ]
    network = network_of(links, *flows)
    model = plain_model(Case(network), Simulator(0, most_work=1e6, only_judges=True))
    verdicts = assess(model, network).verdicts
    assert verdicts.meets.all() and miss_if_firing_together(model, network, verdicts).all()


def test_no_queue_of_a_shared_buffer_is_said_to_be_safe_from_overflow():
    flow = Flow("p", ("h0", "s", "h1"), 1e6, 8000, Cbr(is_periodic=True))
    queues = guarantees([network_of(star(2), flow, nodes=[Node("s", shared_buffer_bits=1e6)])]).queues
    assert dict(zip(queues["source"], queues["may_overflow"], strict=True)) == {"h0": False, "s": True}


PACKETS = Flow("p", ("h0", "s"), 1e6, 8000)


@pytest.mark.parametrize(
    ("network", "name"),
    [
        (network_of(LINKS, spread()), "the transfers of network net"),
        (network_of(star(1, ecn_packets=5), PACKETS), "the ecn of link h0->s"),
        (network_of(star(1), PACKETS, nodes=[Node("s", shared_buffer_bits=1e6)]), "shared_buffer of node s"),
        (network_of(star(1), replace(PACKETS, traffic=Tcp(congestion_control="dctcp"))), "dctcp of flow p"),
    ],
)
def test_measurements_are_refused_by_name_before_they_are_read(network, name):
    with pytest.raises(HopcastError, match=name):
        check_can_be_calibrated(network)
    with pytest.raises(HopcastError, match=name):
        equipped_model(Case(network), Simulator(0), None, ["no such file.csv"])
