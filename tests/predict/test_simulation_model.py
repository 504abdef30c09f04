import numpy as np
import pytest
from support import line

from hopcast.errors import HopcastError
from hopcast.network.model import Flow, Link, Network, Node, Queue
from hopcast.network.traffic import Gamma, OnOff
from hopcast.predict.simulation import chosen_duration_s, simulate_repeatedly
from hopcast.predict.what_if import scaled, with_failures


def one_link(load, **flow):
    return line([Flow("f", ("a", "b"), load * 1e6, 1000, **flow)], [1e6], framing="none")


def test_the_interval_holds_the_true_mean_nine_times_in_ten():
    """M/D/1 at a load of 0.5 takes 1.5 services."""
    rows = [simulate_repeatedly(one_link(0.5), 10, seed).flows.iloc[0] for seed in range(60)]
    assert 0.8 <= np.mean([row["lower_mean_s"] <= 1.5e-3 <= row["upper_mean_s"] for row in rows]) <= 0.98


def test_the_duration_grows_with_what_has_to_be_seen():
    usual = chosen_duration_s(one_link(0.5), True)
    assert chosen_duration_s(one_link(0.5, slo=(("p99_999_s", 1),)), True) * 500 * 1e-5 >= 20
    for slow in (one_link(0.1, traffic=OnOff(30, 60)), one_link(0.995)):
        assert simulate_repeatedly(slow, usual, 0).too_short
        assert not simulate_repeatedly(slow, chosen_duration_s(slow, True), 0).too_short


def test_the_hops_add_up_to_the_mean():
    network = line(
        [Flow("f", tuple("abcd"), 4e6, 8000)], [1e8, 5e6, 1e7], delay_s=1e-4, queues=(Queue(1, 999),)
    )
    simulated = simulate_repeatedly(network, 2000, 0)
    assert simulated.hops_s[0].sum() == pytest.approx(simulated.flows["mean_s"][0], rel=0.05)
    assert simulated.hops_s[0].argmax() == 1


def test_scaling_reaches_a_fitted_packet_rate():
    (flow,) = scaled(one_link(0.1, traffic=Gamma(2, 0.01)), 1.5).flows
    assert (flow.rate_bps, flow.packets_per_s) == pytest.approx((1.5e5, 75))


def test_a_failed_link_is_found_among_names_with_dashes():
    cables = [("a", "b-c"), ("a-b", "c"), ("a", "a-b"), ("c", "b-c")]
    links = tuple(Link(*ends, 1e6) for cable in cables for ends in (cable, cable[::-1]))
    network = Network(
        "n", tuple(map(Node, ["a", "b-c", "a-b", "c"])), links, (Flow("f", ("a", "b-c"), 1, 8),)
    )
    assert with_failures(network, ["b-c-a"]).flows[0].path == ("a", "a-b", "c", "b-c")
    assert with_failures(network, ["a->b-c", "c-a-b"]).flows == ()
    with pytest.raises(HopcastError, match="several links"):
        with_failures(network, ["a-b-c"])
