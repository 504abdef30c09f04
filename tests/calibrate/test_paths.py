"""Fits to generated round trips: each must find the simplest equipment that gives them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import duplex

from hopcast.calibrate import trial_runs
from hopcast.calibrate.far_tail import with_measured_tail
from hopcast.calibrate.held_latencies import with_holdings
from hopcast.calibrate.measured_networks import MeasuredNetwork, Measurements
from hopcast.calibrate.round_trips import with_round_trips
from hopcast.calibrate.trial_runs import RunLength, TrialRuns, simulated
from hopcast.calibrate.whole_fit import Options, calibrate
from hopcast.network.equipment import Device, Equipment, OwnLink
from hopcast.network.flow import Flow
from hopcast.network.link import Link, Queue
from hopcast.network.mechanics import NO_HOLDING, Holding
from hopcast.network.model import Network, Node
from hopcast.network.round_trip import RoundTrip
from hopcast.network.traffic import Cbr, Tcp
from hopcast.tables.statistics import QUANTILES, STATISTICS, TARGETS

MS = 1e-3
PLAIN = Equipment({"default": Device()})


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(trial_runs, "TRIAL_WORK", 1e5)
    monkeypatch.setattr(trial_runs, "FULL_WORK", 4e5)


def star(sites, rate_bps=1e8, flows=None, **link):
    """Each site is 5 ms from hq, and gets a call."""
    names = [f"site{number}" for number in range(sites)]
    pairs = [pair for name in names for pair in (("hq", name), (name, "hq"))]
    links = tuple(Link(*pair, rate_bps, 5 * MS, **link) for pair in pairs)
    calls = [Flow(f"call-{name}", ("hq", name), 68_800, 1376, Cbr()) for name in names]
    return Network("star", tuple(map(Node, ["hq", *names])), links, tuple(flows or calls))


def fitted(network, samples_ms, size_bytes=56):
    """Fit the round trips from hq to each site in turn."""
    trips = []
    for number, times_ms in enumerate(samples_ms):
        times_s = MS * np.asarray(times_ms)
        statistics = {name: np.quantile(times_s, level) for name, level in QUANTILES.items()}
        statistics |= {"mean_s": times_s.mean(), "min_s": times_s.min(), "max_s": times_s.max()}
        statistics |= {"variance_s2": times_s.var(), "loss": 0, "packets": len(times_s)}
        way = ("hq", f"site{number}")
        trips.append(RoundTrip(way[1], way, way[::-1], 8 * size_bytes, 0, statistics))
    unmeasured = pd.DataFrame(np.nan, range(len(network.flows)), list(STATISTICS))
    return calibrate([with_round_trips(network, unmeasured, trips)], Options("pings"))


def jittery(seed, count=300):
    return 10.2 + np.random.default_rng(seed).exponential(0.2, count)


@pytest.mark.parametrize("holding", [Holding(MS, 0.7), Holding(0.2 * MS, 1.0, 50 * MS, 0.04)])
def test_the_formulas_for_links_that_hold_packets_agree_with_the_engine(holding):
    network = duplex([Flow("f", ("a", "b", "c"), 2e5, 1000)], [1e8, 1e8])
    plain, real = (
        simulated(network, Equipment({"default": Device(holding=each)}), RunLength(600, 0), 0)[0]
        for each in (NO_HOLDING, holding)
    )
    columns = [TARGETS.index(name) for name in ("mean_s", "p25_s", "p50_s", "p75_s", "p99_s", "variance_s2")]
    assert with_holdings(plain, [holding] * 2, 1, 1e5)[columns] == pytest.approx(real[columns], rel=0.1)


def test_jitter_becomes_nothing_that_grows_with_the_load():
    equipment = fitted(star(6), [10 + 40 * np.random.default_rng(i).random(300) for i in range(6)])
    device = equipment.calibration.equipment.devices["default"]
    assert replace(device, holding=NO_HOLDING, delay_s=0.0) == Device()
    assert 2 * device.holding.mean_s + 4 * device.delay_s == pytest.approx(20 * MS, rel=0.1)


def test_one_size_of_ping_gives_a_fixed_delay():
    """A frame of 1,454 B takes 5.816 ms each way."""
    equipment = fitted(star(1, 2e6), [[21.8, 21.8, 21.8, 21.9] * 15], 1400).calibration.equipment
    device = equipment.devices["default"]
    assert replace(device, delay_s=0.0) == Device() and device.delay_s == pytest.approx(45e-6, rel=0.3)


def test_rare_spikes_become_pauses_beside_the_usual_jitter():
    times_ms = jittery(0, 1000)
    times_ms[:30] += np.linspace(5, 200, 30)
    holding = fitted(star(1), [times_ms]).calibration.equipment.devices["default"].holding
    assert [holding.pause_s, holding.pause_share] == pytest.approx([200 * MS, 0.015], rel=0.3)
    assert holding.wait_s == pytest.approx(0.1 * MS, rel=0.5)


@pytest.mark.parametrize(("good", "bad"), [(7, 1), (1, 1), (3, 5)])
def test_bad_sites_get_their_own_values_and_leave_the_others_tight(good, bad):
    slow = [30 + 60 * np.random.default_rng(seed).random(300) for seed in range(bad)]
    calibrated = fitted(star(good + bad), [*slow, *map(jittery, range(good))])
    equipment = calibrated.calibration.equipment
    assert set(equipment.own_links) == {("hq", f"site{number}") for number in range(bad)}
    assert equipment.devices["default"].holding.mean_s == pytest.approx(0.1 * MS, rel=0.3)
    assert calibrated.calibration.evidence.errors["p99_s"].upper < 1.5
    assert "from hq to site0" in " ".join(calibrated.notes)


def test_a_measured_buffer_under_tcp_outranks_the_stated_one():
    upload = Flow("upload", ("hq", "site0"), 1e6, 11_584, Tcp())
    network = star(1, 2e6, [upload], queues=(Queue(buffer_bits=1e5),))
    calibrated = fitted(network, [np.linspace(250, 330, 300)])
    equipment = calibrated.calibration.equipment
    assert equipment.own_links["hq", "site0"].buffer_s == pytest.approx(0.32, rel=0.1)
    assert equipment.devices["default"].delay_s < 5 * MS
    assert "buffer of link hq-site0" in calibrated.notes[0]


def test_simulated_round_trips_do_not_move_the_queue_of_tcp_to_an_equally_fast_link():
    links = tuple(
        Link(*ends, 2e6, 5 * MS, queues=(Queue(buffer_packets=50),)) for ends in ("ab", "ba", "bc", "cb")
    )
    upload = Flow("upload", ("a", "b", "c"), 2e6, 11_584, Tcp())
    network = Network("chain", tuple(map(Node, "abc")), links, (upload,))
    trip = RoundTrip("b-c", ("b", "c"), ("c", "b"), 8 * 56, 0, {"mean_s": 15 * MS})
    pinged = with_round_trips(network, pd.DataFrame(np.nan, [0], list(STATISTICS)), [trip]).network
    mean_s = simulated(pinged, PLAIN, RunLength(100, 20), 0)[1, TARGETS.index("mean_s")]
    assert mean_s < 25 * MS  # 10 ms of distance, and a frame or two of 6 ms


@pytest.mark.parametrize("rate_bps", [4e6, 5.3e6])
def test_a_link_that_overflows_or_queues_in_one_direction_is_slower_than_stated(rate_bps):
    flows = [Flow(f"to-{site}", ("hq", site), 4e6, 8000) for site in ("site0", "site1")]
    flows.append(Flow("back", ("site0", "hq"), 1e5, 8000))
    network = star(2, 1e7, flows, queues=(Queue(buffer_packets=50),))
    truth = replace(PLAIN, own_links={("hq", "site0"): OwnLink(rate_bps=rate_bps)})
    probes = pd.DataFrame(simulated(network, truth, RunLength(100, 10), 9), columns=TARGETS)
    calibrated = calibrate(
        [MeasuredNetwork(network, probes.assign(packets=[5e4, 5e4, 1200]))], Options("probes")
    )
    (own,) = calibrated.calibration.equipment.own_links.values()
    assert own.rate_bps == pytest.approx(rate_bps, rel=0.05)


@pytest.mark.parametrize("start", [0.25, 1.0])
def test_full_runs_find_the_spread_whose_tail_the_trials_cut_off(start, monkeypatch):
    monkeypatch.setattr(trial_runs, "TRIAL_WORK", 2e3)
    monkeypatch.setattr(trial_runs, "FULL_WORK", 1e5)
    network = star(2)

    def with_spread(spread):
        return Equipment({"default": Device(random_delay_s=MS, random_spread=spread)})

    measured = pd.DataFrame(simulated(network, with_spread(0.625), RunLength(400, 0), 9), columns=TARGETS)
    measurements = Measurements([MeasuredNetwork(network, measured.assign(packets=20_000))])
    runs = TrialRuns(measurements, [0], None, 0, None)
    found = with_measured_tail(with_spread(start), measurements, measurements.is_measured, runs)
    assert found.devices["default"].random_spread == 0.625
