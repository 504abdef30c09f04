"""What the start of bulk TCP leaves in short runs lies within the intervals."""

import numpy as np
import pytest
from tcp_cycles import bottleneck, cycle_s

from hopcast.network.traffic import Tcp
from hopcast.predict.simulation.runs import Runs
from hopcast.predict.simulation.sample_answer import sample_answer
from hopcast.simulate.engine.run import WarmUp, run
from hopcast.simulate.engine.work import packet_hops


def first_round(network, seed, name):
    runs = Runs(network, np.ones(len(network.flows), bool), seed, first_work=1)
    return sample_answer(runs, next(runs.rounds()), [name]).estimate(name)


@pytest.fixture
def costly(monkeypatch):
    """A slow link then gets the short runs of a fast one."""
    monkeypatch.setattr("hopcast.simulate.cycles.COSTLY_WORK", 0)


def test_flows_with_different_round_trips_reach_their_shares_late(costly):
    network = bottleneck(20e6, 0.08, 0.016, [(delay_s, Tcp("cubic")) for delay_s in (0.04, 0.16, 0)])
    one_s = cycle_s(network)
    truths_bps = run(network, 500 * one_s, 0, warm_up=WarmUp(30 * one_s)).goodput_bits[1:] / (500 * one_s)
    for seed in range(3):
        likely = first_round(network, seed, "goodput_bps").likely
        assert (likely.low[1:] < truths_bps).all() and (truths_bps < likely.high[1:]).all()


def test_a_lone_flow_climbs_from_an_early_loss_at_a_shallow_buffer(costly):
    network = bottleneck(20e6, 0.08, 0.016, [(0.16, Tcp("cubic"))])
    one_s = cycle_s(network)
    truth_s = run(network, 200 * one_s, 0, warm_up=WarmUp(30 * one_s)).histograms.statistics()["mean_s"][0]
    for seed in range(3):
        likely = first_round(network, seed, "mean_s").likely
        assert likely.low[0] < truth_s < likely.high[0]


def test_a_flow_that_its_application_holds_back_has_no_sawtooth():
    network = bottleneck(
        20e6, 0.01, 0.02, [(0, Tcp("cubic", limit_bps=2e6)), (0, Tcp("reno", limit_bps=3e6))]
    )
    assert first_round(network, 0, "goodput_bps").sure.low[1:] == pytest.approx([2e6, 3e6], rel=0.01)


def test_runs_that_end_within_the_first_cycle_show_no_miss():
    """These count only the upper part of the sawtooth, and so see a fuller buffer than the long run has."""
    network = bottleneck(100e6, 0.02, 0.04, [(0, Tcp("reno"))])
    one_s = cycle_s(network)
    truth_s = run(network, 50 * one_s, 0, warm_up=WarmUp(5 * one_s)).histograms.statistics()["mean_s"][0]
    runs = Runs(network, np.ones(2, bool), seed=0, most_work=packet_hops(network, 20 * one_s))
    mean = sample_answer(runs, next(runs.rounds()), ["mean_s"]).estimate("mean_s")
    assert not runs.plan.settled[0]
    assert mean.sure.low[0] < truth_s < mean.value[0]
