"""Completion times and slowdowns through the judge."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from transfer_networks import between, cable, hosts, leaf_spine, listed, network_of, sizes, star, transfers

from hopcast.answers.answer import Cause
from hopcast.answers.judge import Verdict, judge
from hopcast.answers.slos import Slos
from hopcast.network.flow import Flow
from hopcast.network.link import Queue
from hopcast.network.what_if import with_failures
from hopcast.predict.simulation import transfer_sample
from hopcast.predict.simulation.cone import Cone
from hopcast.predict.simulation.runs import Runs
from hopcast.predict.simulation.sample_answer import LIST_TOO_LONG
from hopcast.predict.simulation.simulator import Simulator
from hopcast.simulate.timescales import Timescales
from hopcast.tables.transfer_statistics import SizeRange, TransferStatistic

P99 = "completion_p99_s"
MEAN = "completion_mean_s"
SEGMENT_S = (1448 + 90) * 8 / 1e10
ROUND_TRIP_S = 2e-6 + (1448 + 78 + 78) * 8 / 1e10


def judged(network, most_work=2e7, only_judges=True):
    prediction = Simulator(0, most_work=most_work, only_judges=only_judges)(
        network, np.ones(len(network.flows), bool)
    )
    return judge(Slos.of(network.flows), [prediction.answer]), prediction


def verdict_for(links, flow, name, limit, *others):
    return Verdict(judged(network_of(links, replace(flow, slo=((name, limit),)), *others))[0].verdicts[0])


def test_transfers_of_one_segment_wait_as_in_an_m_d_1_queue():
    flow = transfers("t", "ab", sizes=sizes(1448), offered_bps=0.5 * 8 * 1448 / SEGMENT_S)
    true_s = ROUND_TRIP_S + SEGMENT_S / 2
    verdicts, prediction = judged(network_of(cable("a", "b"), replace(flow, slo=((MEAN, 1.02 * true_s),))))
    mean = prediction.answer.statistics[MEAN]
    assert mean.likely.low[0] < true_s < mean.likely.high[0] < 1.01 * true_s
    assert verdicts.meets[0]
    assert verdict_for(cable("a", "b"), flow, MEAN, 0.98 * true_s) == Verdict.MISSES
    assert verdict_for(cable("a", "b"), flow, "slowdown_mean", 0.98 * true_s / ROUND_TRIP_S) == Verdict.MISSES


def test_a_limit_by_size_counts_only_those_transfers():
    links = cable("a", "b", packets=200, ecn_packets=20)
    flow = transfers(
        "t", "ab", sizes=sizes((2000, 9), (100_000, 1)), offered_bps=2e9, congestion_control="dctcp"
    )
    small, large = (
        TransferStatistic("completion", "p90", each).name for each in (SizeRange(0, 5e4), SizeRange(5e4))
    )
    assert verdict_for(links, flow, small, 80e-6) == Verdict.MEETS_IN_SIMULATION
    assert verdict_for(links, flow, large, 80e-6) == Verdict.MISSES


def test_rare_large_transfers_make_the_warm_up_and_the_episodes_long():
    """Both have the same mean size and load. In the second, half of the bytes are in transfers of 100 MB."""

    def with_sizes(mix):
        flow = transfers("t", "ab", [("slowdown_p99", 100)], sizes=mix, offered_bps=3e9)
        return network_of(cable("a", "b", packets=200, ecn_packets=20), flow)

    even, heavy = with_sizes(sizes(2000)), with_sizes(sizes((1000, 1e5), (1e8, 1)))
    assert Timescales.of(even).transfers.spells_s.max() < 1e-5
    assert Timescales.of(heavy).transfers.spells_s.max() > 0.08
    assert judged(even, 2e6)[0].meets[0]
    verdicts, _ = judged(heavy, 2e6, only_judges=False)
    assert verdicts.verdicts[0] == Verdict.CANNOT_TELL
    assert "raise --effort at least" in verdicts.reasons[0]


def incast(**settings):
    links = star(17, packets=30)
    return links, between(
        links, "t", hosts(*range(1, 17)), hosts(0), sizes=sizes(6000), period_s=0.02, **settings
    )


def test_time_outs_lengthen_the_warm_up():
    links, flow = incast(min_rto_s=1.0)
    runs = Runs(network_of(links, flow), np.ones(1, bool), 0, first_work=2e5)
    assert runs.plan.warm_up_s < 0.5
    next(runs.rounds())
    assert runs.plan.warm_up_s > 1
    assert runs.plan.settled.all()


def test_an_incast_that_times_out_misses():
    assert verdict_for(*incast(), P99, 0.1) == Verdict.MISSES
    assert verdict_for(*incast(min_rto_s=1e-3), P99, 0.1) == Verdict.MEETS_IN_SIMULATION


def test_transfers_that_never_finish_are_late():
    there, back = cable("a", "b")
    links = [there, replace(back, loss=1.0)]
    flow = transfers("t", "ab", listed=listed([0, 0.1], [1000, 1000]))
    assert verdict_for(links, flow, "completion_p50_s", 10) == Verdict.MISSES
    verdicts, _ = judged(network_of(links, replace(flow, slo=(("completion_p50_s", 1e5),))), 2e6)
    assert (verdicts.verdicts[0], verdicts.reasons[0]) == (Verdict.CANNOT_TELL, transfer_sample.UNFINISHED)


def test_a_list_that_leaves_nothing_to_chance_takes_one_run():
    flow = transfers("t", "ab", [(P99, 1.01 * ROUND_TRIP_S)], listed=listed([0, 1], [1448, 1448]))
    verdicts, prediction = judged(network_of(cable("a", "b"), flow))
    assert (verdicts.meets[0], prediction.runs) == (True, 1)


def test_a_list_is_played_over_all_of_its_hashes():
    """Two large transfers at once share a spine in half of the runs, and then take twice as long."""
    links = leaf_spine(2, 2, 2)
    one = listed([0], [300_000])
    flows = [
        replace(transfers(a, (a, "l0", "s0", "l1", b), listed=one), is_routed=True)
        for a, b in (("h0", "h2"), ("h1", "h3"))
    ]
    assert verdict_for(links, flows[0], "slowdown_p90", 1.5, flows[1]) == Verdict.MISSES
    assert verdict_for(links, flows[0], "slowdown_p90", 2.1, flows[1]) == Verdict.MEETS_IN_SIMULATION


def test_an_overload_and_a_cut_are_faults():
    links = star(3, packets=100)
    flow = between(links, "t", hosts(0, 1), hosts(2), [(P99, 1)], sizes=sizes(20_000), offered_bps=9.9e9)
    network = network_of(links, flow)
    assert judged(network)[0].causes[0] == Cause.OVERLOAD
    verdicts, _ = judged(with_failures(network, ["h0-s"]), 2e6)
    assert (verdicts.causes[0], verdicts.reasons[0]) == (
        Cause.CUT_OFF,
        "no path is left for 50% of its transfers",
    )


@pytest.mark.parametrize(("path", "meets_transfers"), [(("h1", "s", "h3"), True), (("h3", "s", "h4"), False)])
def test_a_cone_holds_the_transfers_on_any_of_their_paths(path, meets_transfers):
    links = star(5)
    background = between(links, "t", hosts(0, 1), hosts(2), sizes=sizes(20_000), offered_bps=4e9)
    network = network_of(links, Flow("probe", path, 1e6, 800), background)
    assert background.path == ("h0", "s", "h2")
    cone = Cone.of(network, np.array([True, False])).network
    assert len(cone.flows) == 1 + meets_transfers
    assert not meets_transfers or cone.transfer_routes.spreads[1].cut_share == 0


@pytest.mark.parametrize("is_own_flow", [True, False])
def test_an_elephant_that_no_run_has_met_keeps_tight_limits_open(is_own_flow):
    """It fills the link for 0.2% of the time, with waits of up to 18 ms. Without it, all limits hold."""
    links = cable("a", "s", 4e10) + cable("s", "b")
    mice = transfers("mice", "asb", [(MEAN, 20e-6)], sizes=sizes(2000), offered_bps=3e9)
    tail = replace(mice, name="tail", slo=(("completion_p99_9_s", 100e-6),)).scaled(0.3)
    probe = Flow("probe", tuple("asb"), 1e8, 800, slo=(("mean_s", 10e-6),))
    assert judged(network_of(links, mice, tail, probe), 3e6)[0].meets.all()
    if is_own_flow:
        flows = [mice, transfers("backup", "asb", sizes=sizes(3e7), offered_bps=2e7)]
    else:
        flows = [replace(mice, traffic=replace(mice.traffic, sizes=sizes((2000, 1e6), (3e7, 0.45))))]
    verdicts, prediction = judged(network_of(links, tail, probe, *flows), 3e6)
    assert not prediction.answer.statistics["max_s"].value[1] > 1e-3
    assert (verdicts.verdicts[:3] == Verdict.CANNOT_TELL).all()


def test_periodic_transfers_take_a_clock_that_pauses():
    flows = [
        replace(transfers(clock, "ab", [(P99, 1e-4)], sizes=sizes(3000), period_s=1e-3), clock=clock)
        for clock in ("first", "second")
    ]
    assert judged(network_of(cable("a", "b"), *flows))[0].meets.all()


def test_an_unmet_elephant_of_a_higher_class_can_hold_a_mean_up():
    """Marks keep its own queue short, but the lower class waits for all of it, and times out."""
    queues = (Queue(buffer_packets=100),) * 2
    links = cable("a", "b", scheduler="sp", queues=queues, ecn_packets=20)
    mice = transfers("mice", "ab", [(MEAN, 12e-6)], sizes=sizes(2000), offered_bps=3e9, min_rto_s=1e-3)
    mice = replace(mice, traffic_class=1)
    backup = transfers("backup", "ab", sizes=sizes(3e7), offered_bps=1e7, congestion_control="dctcp")
    assert judged(network_of(links, mice), 3e6)[0].meets[0]
    verdicts, prediction = judged(network_of(links, mice, backup), 3e6)
    assert prediction.answer.statistics[MEAN].value[0] < 10e-6
    assert verdicts.verdicts[0] == Verdict.CANNOT_TELL


def test_a_large_overload_of_small_transfers_is_a_miss_within_the_engines_limits(monkeypatch):
    monkeypatch.setattr("hopcast.simulate.transfer_times.MOST_PILING_TRANSFERS", 200)
    monkeypatch.setattr("hopcast.simulate.engine.transfer_events.MAX_CONNECTIONS", 1000)
    flow = transfers("t", "ab", [(P99, 1)], sizes=sizes(100), offered_bps=1e11)
    verdicts, _ = judged(network_of(cable("a", "b", packets=100), flow), only_judges=False)
    assert (verdicts.verdicts[0], verdicts.causes[0]) == (Verdict.MISSES, Cause.OVERLOAD)


def test_of_two_lists_that_start_together_either_may_be_first():
    """The second waits for one segment, which is a slowdown of 1.19."""
    flows = [transfers(host, (host, "s", "h2"), listed=listed([0], [1448])) for host in hosts(0, 1)]
    assert verdict_for(star(3), flows[0], "slowdown_p90", 1.1, flows[1]) == Verdict.MISSES
    assert verdict_for(star(3), flows[0], "slowdown_p90", 1.2, flows[1]) == Verdict.MEETS_IN_SIMULATION


def test_the_start_of_a_list_shows_no_miss():
    """Its first 30 transfers queue behind each other, and the 300 after them are alone."""
    times_s = [0] * 30 + [100 + number / 1000 for number in range(300)]
    flow = transfers("t", "ab", [("slowdown_p50", 3)], listed=listed(times_s, [1448] * 330))
    network = network_of(cable("a", "b"), flow, Flow("other", ("a", "b"), 1e8, 8000))
    verdicts, prediction = judged(network, 1e6, only_judges=False)
    assert prediction.answer.statistics["slowdown_p50"].value[0] > 3
    assert (verdicts.verdicts[0], verdicts.reasons[0]) == (Verdict.CANNOT_TELL, LIST_TOO_LONG)


@pytest.mark.parametrize("duration_s", [None, 60])
def test_a_list_far_shorter_than_its_round_trip_keeps_to_the_budget(duration_s):
    flow = transfers("t", "ab", [("completion_p50_s", 0.2)], listed=listed([0], [1000]))
    network = network_of(cable("a", "b", 1e11, 0.05, packets=100, loss=1e-5), flow)
    runs = Runs(network, np.ones(1, bool), 0, duration_s)
    counts = [runs.sample.runs for _ in islice(runs.rounds(), 3)]
    assert counts == ([20] if duration_s else [20, 40, 80])
    assert runs.plan.settled.all()
