"""Periodic flows, bursts and traces: when they send, on the shared clock and running free."""

from dataclasses import replace

import numpy as np
import pytest
from support import line

from hopcast.network.flow import Flow, Shaper
from hopcast.network.traffic import Bursts, Cbr, Recording, Trace
from hopcast.network.what_if import scaled
from hopcast.simulate.engine.layout import Layout
from hopcast.simulate.engine.run import run
from hopcast.simulate.traffic.clocks import Clocks
from hopcast.simulate.traffic.sources import Sources

RECORDING = Recording(np.array([1e-6, 0, 9e-6, 90e-6]), np.array([800, 1600, 2400, 3200]))


def traced(name="f", offset_s=None):
    return Flow(name, ("a", "b"), 8e7, 2000, Trace(RECORDING, offset_s), RECORDING.size_mix)


def sent(network, duration_s, seed=0, is_long_run=False):
    """The packets of each flow."""
    hops = Layout.of(network).first_hops
    sources = Sources(network, hops, seed, Clocks.of(network).lags(duration_s), is_long_run)
    packets = sources.until(round(duration_s * 1e12), 10**7)
    return [packets[packets["hop"] == hop] for hop in hops]


def test_a_periodic_flow_starts_at_its_offset_and_keeps_exact_time_beside_a_free_clock():
    flows = [
        Flow("f", ("a", "b"), 1e6, 1000, Cbr(offset_s=0.0025)),
        Flow("free", ("a", "b"), 1e6, 1000, Cbr()),
    ]
    timed, free = sent(line(flows), 20)
    assert np.array_equal(timed["sent_ps"], np.arange(25 * 10**8, 20 * 10**12, 10**9))
    assert np.histogram(free["sent_ps"] % 10**9, 10)[0] == pytest.approx(len(free) / 10, rel=0.1)


@pytest.mark.parametrize("packets_a_burst", [0.4, 1, 7, 7.3, 30_000])
def test_bursts_keep_their_rate_and_their_place_in_the_cycle(packets_a_burst):
    flow = Flow("f", ("a", "b"), packets_a_burst * 2000, 1000, Bursts(0.2, 0.3, 0.05))
    (packets,) = sent(line([flow]), 50)
    assert len(packets) == pytest.approx(100 * packets_a_burst, abs=1)
    assert (
        packets["sent_ps"][0] == 5 * 10**10
        and ((packets["sent_ps"] - 5 * 10**10) % (5 * 10**11)).max() < 2 * 10**11
    )
    if packets_a_burst % 1 == 0:
        assert np.array_equal(packets["sent_ps"][::packets_a_burst], 5 * 10**10 + 5 * 10**11 * np.arange(100))


def test_a_trace_repeats_from_its_offset_and_scales_by_playing_faster():
    network = line([traced(offset_s=5e-6)])
    (packets,) = sent(network, 2e-4)
    assert (packets["sent_ps"] / 1e6).tolist() == [5, 6, 6, 15, 105, 106, 106, 115]
    assert packets["bits"].tolist() == 2 * RECORDING.bits.tolist()
    assert (sent(scaled(network, 2), 1e-4)[0]["sent_ps"] / 1e6).tolist() == [
        5,
        5.5,
        5.5,
        10,
        55,
        55.5,
        55.5,
        60,
    ]


def test_the_lag_of_a_free_trace_leaves_its_bursts_as_they_are():
    for packets in sent(line([traced("x"), traced("y")]), 1):
        gaps_ps = np.diff(packets["sent_ps"])
        assert set(gaps_ps[gaps_ps < 10**7]) == {0, 10**6, 9 * 10**6} and 9e7 < gaps_ps.max() < 9.03e7


@pytest.mark.parametrize("seed", range(8))
def test_a_long_run_starts_anywhere_on_the_shared_clock_but_keeps_the_schedule(seed):
    flows = [Flow("tick", ("a", "b"), 1e7, 1000, Cbr(offset_s=7.00002)), traced("trace", 3e-5)]
    flows.append(Flow("bursts", ("a", "b"), 4e7, 1000, Bursts(2e-5, 8e-5, 0.0)))
    tick, trace, bursts = (each["sent_ps"] for each in sent(line(flows), 0.01, seed, is_long_run=True))
    assert (len(tick), len(trace), len(bursts)) == (100, 400, 400) and min(trace[0], bursts[0]) >= 0
    for times_ps, phases_us in ((trace, {10, 11, 20}), (bursts, {80, 85, 90, 95})):
        assert set(np.round((times_ps - tick[0]) % 10**8 / 1e6, 3)) == phases_us


def test_free_bursts_have_the_statistics_of_all_phases():
    def network(offsets_s):
        flows = [
            Flow(str(k), ("a", "b"), 2e7, 10_000, Bursts(0.02, 0.06, at)) for k, at in enumerate(offsets_s)
        ]
        return line(flows, [1e8], framing="none")

    pooled, *others = (
        run(network([0.0, at]), 0.8, 0).histograms for at in (np.arange(200) + 0.37) * 0.08 / 200
    )
    for other in others:
        pooled.add(other)
    free = run(network([None, None]), 2000, 0)
    columns = ["mean_s", "p90_s", "p99_s"]
    np.testing.assert_allclose(
        free.histograms.statistics()[columns].iloc[1], pooled.statistics()[columns].iloc[1], rtol=0.05
    )
    assert free.sent / 2000 == pytest.approx(2000, rel=0.005)


def test_a_shaper_at_the_flows_own_rate_keeps_its_offset_and_lets_its_bursts_through():
    tick = Flow("tick", ("a", "b"), 1e6, 1000, Cbr(offset_s=3e-4), shaper=Shaper(1e6, 1000))
    bursts = Flow("bursts", ("a", "b"), 1e6, 1000, Bursts(0.01, 0.09, 0.0), shaper=Shaper(1e6, 1e5))
    shaped = sent(line([tick, bursts]), 1)
    plain = sent(line([replace(flow, shaper=None) for flow in (tick, bursts)]), 1)
    assert all(np.array_equal(*pair) for pair in zip(shaped, plain, strict=True))
