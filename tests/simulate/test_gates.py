"""Gates, alone and with shapers and clock errors, on cases that can be worked out by hand.

The links have 100 Mbit/s. So a frame of 1,242 B takes 100 µs with its preamble, and its gap 0.96 µs.
"""

from dataclasses import replace

import numpy as np
import pytest
from support import duplex, line, replayed

from hopcast import api
from hopcast.config.simulate import BuiltinSimulation
from hopcast.network.clock_error import drawn_lateness, with_late_clocks
from hopcast.network.flow import Flow
from hopcast.network.gate_capacity import surely_served_share
from hopcast.network.gates import GateEntry
from hopcast.network.link import Marking, Queue
from hopcast.network.traffic import Bursts, Cbr, Poisson, Recording, SizeDistribution, Tcp, Trace, Transfers
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.engine.run import WarmUp, run
from hopcast.simulate.overload import Overload
from hopcast.simulate.timescales import Timescales

US = 1e-6
FRAME_BITS = 8 * 1242


def gated(entries, slopes_mbps=(), queue=Queue()):  # noqa: B008 (frozen)
    """The keys of a link. Each entry is its length in µs, and its open queues as in "02"."""
    return {
        "framing": "ethernet",
        "scheduler": "sp",
        "queues": (queue,) * 3,
        "gates": tuple(GateEntry(us * US, tuple(map(int, queues))) for us, queues in entries),
        "idle_slopes_bps": tuple(1e6 * slope for slope in slopes_mbps),
    }


def periodic(period_us, offset_us, name="f", path="ab", bits=FRAME_BITS, **keys):
    traffic = Cbr(is_periodic=True, offset_s=None if offset_us is None else offset_us * US)
    return Flow(name, tuple(path), bits / (period_us * US), bits, traffic, **keys)


def simulated(network, duration_s=0.1, **settings):
    tables = simulate_network(network, BuiltinSimulation(duration_s=duration_s, **settings))
    return tables.statistics.set_index("flow")


def starts_us(entries, frames, slopes_mbps=()):
    """Each frame is its class, its arrival in µs, and maybe its length in µs. Returns when each starts."""
    frames = [(*frame, 100)[:3] for frame in frames]
    flows = [
        replayed(Flow(str(number), ("a", "b"), 1, 1, traffic_class=group), [at_us * US], [100 * us - 64])
        for number, (group, at_us, us) in enumerate(frames)
    ]
    outcome = run(line(flows, [1e8], **gated(entries, slopes_mbps)), 1, seed=0)
    return outcome.histograms.sums_s / US + [at_us - us for _, at_us, us in frames]


ONE_WINDOW = [(200, ""), (100, "0"), (700, "")]
BY_HAND = {
    "an exact fit": (ONE_WINDOW, [(0, 0), (0, 1200)], [200, 1200]),
    "a picosecond too late": (ONE_WINDOW, [(0, 200.000001)], [1200]),
    "a window 1 ns too short": ([(99.999, "0"), (400.001, ""), (100, "0"), (400, "")], [(0, 0)], [500]),
    "a window across the list's end": ([(40, "0"), (900, ""), (60, "0")], [(0, 0), (0, 1941)], [940, 2940]),
    "neighbouring entries": ([(10, ""), (50, "0"), (50, "01"), (890, "")], [(0, 0)], [10]),
    "the gap between two frames counts": ([(200.96, "0"), (799.04, "")], [(0, 0), (0, 1)], [0, 100.96]),
    "so 1 ns less holds one": ([(200.959, "0"), (799.041, "")], [(0, 0), (0, 1)], [0, 1000]),
    "a lower frame that started earlier": ([(200, "1"), (300, "01")], [(1, 199), (0, 0)], [199, 299.96]),
    "and that takes the window": ([(200, "1"), (150, "01")], [(1, 199), (0, 0)], [199, 550]),
    "a guard band": ([(200, "1"), (150, "0")], [(1, 101), (0, 0)], [350, 200]),
    "the gap past a closing": ([(100, "1"), (200, "0")], [(1, 0), (0, 1)], [0, 100.96]),
    "a blocked head while a lower queue sends": (
        [(150, "01"), (850, "")],
        [(0, 60), (0, 61, 10), (1, 62, 20)],
        [1000, 1100.96, 62],
    ),
    "priority at an opening": ([(50, ""), (950, "012")], [(2, 1), (1, 2), (0, 3)], [251.92, 150.96, 50]),
    "ever longer windows": (
        [(20, "0"), (80, ""), (120, "0"), (80, ""), (10, "0"), (90, ""), (50, "0"), (50, "")],
        [(0, 230), (0, 1230, 50), (0, 1460, 15)],
        [600, 1400, 1500],
    ),
}


@pytest.mark.parametrize(("entries", "frames", "expected_us"), BY_HAND.values(), ids=BY_HAND)
def test_a_frame_starts_only_if_it_ends_by_its_gates_closing(entries, frames, expected_us):
    assert starts_us(entries, frames) == pytest.approx(expected_us, abs=1e-6)


# Half open, so 12.5 Mbit/s make a slope of 25: a frame with its gap is paid for in 403.84 µs.
HALF_OPEN = [(500, "01"), (500, "")]
WITH_SHAPER = {
    "the scaled slope": ([(1000, "0"), (1000, "")], [(0, 0), (0, 1), (0, 2)], [0, 403.84, 807.68]),
    "a debt is frozen": (HALF_OPEN, [(0, 300), (0, 301)], [300, 1203.84]),
    "also in an empty queue": (HALF_OPEN, [(0, 300), (0, 1100)], [300, 1203.84]),
    "a closed gate earns nothing": (HALF_OPEN, [(0, 600), (0, 601)], [1000, 2000]),
    "credit rises in the guard band": (HALF_OPEN, [(0, 410), (0, 411)], [1000, 1313.84]),
    "the gap past a closing is charged as if open": (HALF_OPEN, [(0, 400), (0, 401)], [400, 1302.88]),
}
# Held back for 470 µs, a frame leaves a credit worth 66.16 µs. Its gap ends 0.48 µs after the closing.
HELD = [(1, 0, 470), (0, 0.96)]
LONG_HOLD = [(571.44, "01"), (571.44, "")]
WITH_SHAPER |= {
    "an empty queue loses its credit behind a closed gate": (
        LONG_HOLD,
        [*HELD, (0, 572), (0, 573, 10)],
        [0, 470.96, 1142.88, 1546.72],
    ),
    "but not if a frame comes during the gap": (
        LONG_HOLD,
        [*HELD, (0, 571.9), (0, 573, 10)],
        [0, 470.96, 1142.88, 1546.72 - (470 + 100.96 - 403.84)],
    ),
}


@pytest.mark.parametrize(("entries", "frames", "expected_us"), WITH_SHAPER.values(), ids=WITH_SHAPER)
def test_a_shapers_credit_follows_its_gate(entries, frames, expected_us):
    assert starts_us(entries, frames, [12.5, 0, 0]) == pytest.approx(expected_us, abs=1e-5)


def stepped_starts_us(entries, frames, slopes):
    """The rules of a port without gaps, followed microsecond by microsecond.

    Slopes are shares of the link. As in the engine, a frame that waits wins a tie against one that arrives.
    """
    open_at = [queues for us, queues in entries for _ in range(us)]
    waiting = [[], [], []]
    credits = [0.0] * 3
    starts = {}
    sending, free_us, now_us = None, 0, 0
    while len(starts) < len(frames):
        if now_us >= free_us and sending is not None:
            if not waiting[sending]:
                credits[sending] = min(credits[sending], 0)
            sending = None
        for arrivals in ([], [number for number, frame in enumerate(frames) if frame[1] == now_us]):
            for number in arrivals:
                waiting[frames[number][0]].append(number)
            for queue in range(3):
                if sending is None and waiting[queue] and credits[queue] >= 0:
                    during = range(now_us, now_us + frames[waiting[queue][0]][2])
                    if all(str(queue) in open_at[us % len(open_at)] for us in during):
                        starts[waiting[queue].pop(0)] = now_us
                        sending, free_us = queue, during.stop
        for queue, slope in enumerate(slopes):
            if slope and queue == sending:
                credits[queue] += slope - 1
            elif str(queue) in open_at[now_us % len(open_at)] and (waiting[queue] or credits[queue] < 0):
                credits[queue] += slope
        now_us += 1
    return [starts[number] for number in range(len(frames))]


@pytest.mark.parametrize("seed", range(12))
def test_random_lists_equal_the_rules_followed_step_by_step(seed):
    rng = np.random.default_rng(seed)
    masks = ["", "0", "1", "2", "01", "02", "12", "012"]
    entries = [(int(rng.integers(1, 10)), rng.choice(masks)) for _ in range(25)] + [(12, "012")]
    arrivals_us = np.sort(rng.choice(1200, 100, replace=False))
    frames = [(int(rng.integers(3)), int(at_us), int(rng.integers(1, 13))) for at_us in arrivals_us]
    slopes = rng.choice([0, 0.25, 0.5], 3)
    cycle_us = sum(us for us, _ in entries)
    open_shares = [sum(us for us, mask in entries if str(queue) in mask) / cycle_us for queue in range(3)]
    flows = [
        replayed(Flow(str(number), ("a", "b"), 1, 1, traffic_class=queue), [at_us * US], [100 * us])
        for number, (queue, at_us, us) in enumerate(frames)
    ]
    keys = gated(entries, 100 * slopes * open_shares) | {"framing": "none"}
    latencies_us = run(line(flows, [1e8], **keys), 1, seed=0).histograms.sums_s / US
    found = latencies_us + [at_us - us for _, at_us, us in frames]
    assert found == pytest.approx(stepped_starts_us(entries, frames, slopes), abs=1e-4)


def extremes_us(outcome):
    statistics = outcome.histograms.statistics_by_name()
    return statistics["min_s"][0] / US, statistics["max_s"][0] / US


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", ["period", "bursts", "trace"])
def test_offsets_keep_step_with_exact_windows_at_any_time_of_the_clock(seed, kind):
    entries = [(123.456789, ""), (100, "0"), (777.777777, "")]
    flow = periodic(1001.234566, 123.456789)
    if kind == "trace":
        recording = Recording(np.array([1, 2, 1]) * 1001.234566 * US, np.full(3, FRAME_BITS))
        rate_bps = recording.packets_per_s * FRAME_BITS
        flow = replace(flow, rate_bps=rate_bps, traffic=Trace(recording, 123.456789 * US))
    if kind == "bursts":
        flow = replace(flow, traffic=Bursts(1e-4, 901.234566 * US, 123.456789 * US))
    network = line([flow], [1e8], **gated(entries))
    least_us, longest_us = extremes_us(run(network, 0.5, seed, warm_up=WarmUp(0.01)))
    assert least_us == pytest.approx(100, abs=1e-7)
    assert longest_us == pytest.approx(100 + (network.tie_span_ps - 1) * 1e-6, abs=1e-7)


def test_they_do_so_for_days():
    entries = [(0.7e6 + 1e-6, ""), (100, "0"), (0.6e6, "")]
    network = line([periodic(1.3e6 + 100.000001, 0.7e6 + 1e-6)], [1e8], **gated(entries))
    assert extremes_us(run(network, 3e5, 0)) == pytest.approx((100, 100), abs=1e-7)
    late = simulated(network, 100, start_s=987_654.321).loc["f"]
    assert (late["min_s"], late["max_s"]) == pytest.approx((100 * US, 100 * US), abs=1e-13)


@pytest.mark.parametrize("clock", [None, "own"])
def test_a_free_clock_meets_the_gates_at_every_phase(clock):
    """Its window is exact, and so is that of a burst. Random traffic has the rest of the cycle."""
    burst = Flow("burst", ("a", "b"), 2000 * FRAME_BITS, FRAME_BITS, Bursts(1e-4, 9e-4, 0.0), traffic_class=2)
    others = Flow("others", ("a", "b"), 1e6, 512, traffic_class=1)
    entries = [(100, "0"), (1, ""), (200.96, "2"), (697.04, "1"), (1, "")]
    network = line([periodic(1000, None, clock=clock), others, burst], [1e8], **gated(entries))
    table = simulated(network, 20)
    assert table["note"].isna().all()
    row = table.loc["f"]
    assert row["min_s"] < 120 * US and row["max_s"] > 1080 * US
    assert row["mean_s"] == pytest.approx(600 * US, rel=0.05)


@pytest.mark.parametrize(
    ("late_us", "latency_us"),
    [({}, 200), ({"a": 1}, 200), ({"b": 0.3}, 200.3), ({"a": 1, "b": 1}, 200), ({"a": 1.001}, 1198.999)],
)
def test_a_late_clock_moves_its_nodes_gates_and_offsets(late_us, latency_us):
    """The second window has a margin of 1 µs."""
    network = line([periodic(2000, 0, path="abc")], [1e8, 1e8], **gated([(100, "0"), (900, "")]))
    second = replace(network.links[1], **gated([(100, ""), (101, "0"), (799, "")]))
    network = replace(network, links=(network.links[0], second))
    late = with_late_clocks(network, {node: us * US for node, us in late_us.items()})
    assert extremes_us(run(late, 0.01, 0)) == pytest.approx((latency_us, latency_us), abs=1e-6)


def test_the_draws_of_a_clock_error_hold_its_corners():
    network = replace(line(["abc"]), clock_error_s=US)
    draws = [list(drawn_lateness(network, 0, number).values()) for number in range(4)]
    assert sorted(draws[1:3]) == [[0, US, 0], [US, 0, US]]
    assert all(0 < late_s < US for late_s in draws[0]) and set(draws[3]) <= {0, US}


def test_simulate_draws_the_clocks_from_its_seed_and_says_so(tmp_path):
    path = tmp_path / "net.yaml"
    path.write_text(
        """
clock_error: 1 us
links:
  - {nodes: [a, b], rate: 100 Mbit/s, framing: ethernet}
  - nodes: [b, c]
    rate: 100 Mbit/s
    framing: ethernet
    scheduler: sp
    gates: [{for: 101 us, open: []}, {for: 899 us, open: [0]}]
flows:
  - {name: f, path: [a, b, c], period: 1 ms, offset: 0 us, packet_size: 1242 B}
"""
    )
    tables = [api.simulate(path, duration_s=0.01, seed=seed) for seed in range(3)]
    latencies_s = {table["max_s"][0] for table in tables}
    assert len(latencies_s) == 3 and all(200 * US <= each <= 202 * US for each in latencies_s)
    assert any("clock is late by up to 1 µs" in note for note in tables[0].attrs["notes"])


def overload_of(entries, flows, **keys):
    return " ".join(Overload.of(line(flows, [1e8], **gated(entries, **keys))).queues.values())


def test_a_window_carries_whole_frames():
    entries = [(190, "0"), (810, "")]
    assert not overload_of(entries, [periodic(1000, 0)])
    assert "111.1% of what its windows carry" in overload_of(entries, [periodic(900, 0)])
    assert "100.0% of what its windows" in overload_of(
        entries, [replace(periodic(1000, 0), traffic=Poisson())]
    )
    small = periodic(1000, 0, "small", bits=512)
    assert "111.1% of the large frames" in overload_of(entries, [periodic(900, 0), small])


@pytest.mark.parametrize("rate_bps", [3e7, 7e8, 3e9, 1.1e10])
def test_an_exact_window_is_no_overload_for_its_rounding(rate_bps):
    frame_us = round(10_000e12 / rate_bps) * 1e-6
    entries = [(frame_us, "0"), (round(2 * frame_us) - frame_us, "")]
    network = line([periodic(round(2 * frame_us), 0)], [rate_bps], **gated(entries))
    assert simulated(network).loc["f", "max_s"] == pytest.approx(frame_us * US, abs=1e-13)


def test_higher_queues_take_only_from_the_windows_that_they_share():
    low = Flow("low", ("a", "b"), 3e7, 512, traffic_class=1)
    high = Flow("high", ("a", "b"), 2e7, 512)
    assert not overload_of([(500, "0"), (500, "1")], [high, low])
    assert "queue 1" in overload_of([(500, "01"), (500, "")], [high, low])
    assert "its idle slope" in overload_of([(500, "0"), (500, "1")], [high, low], slopes_mbps=[25, 0, 0])


@pytest.mark.parametrize("queue", [Queue(), Queue(buffer_packets=10)])
@pytest.mark.parametrize(
    ("first", "words"), [("0", "1 ns more than its longest window"), ("", "never opens")]
)
def test_a_frame_that_fits_no_window_is_an_overload_and_stops_only_its_queue(queue, first, words):
    flows = [periodic(1000, 0), periodic(1000, 100, "other", traffic_class=1)]
    network = line(flows, [1e8], **gated([(99.999, first), (900.001, "1")], [10, 0, 0], queue))
    table = simulated(network, 5)
    assert words in table.loc["f", "note"] and np.isnan(table.loc["f", "mean_s"])
    assert table.loc["other", "max_s"] == pytest.approx(100 * US)
    assert np.isfinite(Timescales.of(Overload.of(network).contained(network)).late_packets).all()


def test_a_run_finds_the_overload_that_only_the_order_of_frames_causes():
    """The gap of a lower frame reaches into an exact window, which then goes unused."""
    flows = [periodic(1000, 0), Flow("others", ("a", "b"), 4e7, 512, traffic_class=1)]
    spoilt = simulated(line(flows, [1e8], **gated([(100, "0"), (900, "1")])), 1)
    assert "too few frames fit its windows" in spoilt.loc["f", "note"] and np.isnan(spoilt.loc["f", "max_s"])
    guarded = simulated(line(flows, [1e8], **gated([(100, "0"), (899.04, "1"), (0.96, "")])), 1)
    assert guarded.loc["f", "max_s"] == pytest.approx(100 * US, abs=1e-13)


@pytest.mark.parametrize("seed", range(20))
def test_a_full_queue_gets_a_share_between_the_two_limits(seed):
    rng = np.random.default_rng(seed)
    masks = ["", "0", "1", "2", "01", "02", "12", "012"]
    entries = [(round(rng.uniform(0.5, 150), 2), rng.choice(masks)) for _ in range(rng.integers(2, 9))]
    flows = []
    for queue in range(3):
        sizes = rng.choice([512, 2000, 5000, 10_000], rng.integers(1, 3), replace=False).tolist()
        mix = tuple((bits, 1 / len(sizes)) for bits in sizes)
        rate_bps = rng.choice([3e6, 2e7, 2e8])
        flows.append(
            Flow(str(queue), ("a", "b"), rate_bps, np.mean(sizes), size_mix=mix, traffic_class=queue)
        )
    network = line(flows, [1e8], **gated(entries, rng.choice([0, 0, 5, 20], 3), Queue(buffer_packets=100)))
    (link,) = network.links
    outcome = run(network, 1, seed, warm_up=WarmUp(0.1))
    offered = [link.utilisation_by(flow) for flow in flows]
    carried = outcome.histograms.counts * [(link.mean_frame_bits(flow) + 96) / 1e8 for flow in flows]
    most = link.scheduling.served_shares(link, offered)
    for queue in range(3):
        sure = min(surely_served_share(link, offered, queue), offered[queue])
        assert 0.9 * sure - 0.005 <= carried[queue] <= 1.1 * most[queue] + 0.005


def test_tcp_and_transfers_get_what_the_windows_carry():
    """Four segments fit each window, and 0.9 of a fifth."""
    keys = gated([(490, "0"), (510, "")], queue=Queue(buffer_packets=50))
    bulk = duplex([Flow("f", ("a", "b"), 1, FRAME_BITS, Tcp())], [1e8], **keys)
    assert bulk.flows[0].packets_per_s == pytest.approx(4000)
    assert simulated(bulk, 5).loc["f", "goodput_bps"] == pytest.approx(4000 * 8 * (1242 - 70), rel=0.01)
    transfers = Transfers(SizeDistribution.of_shares([(8e6, 1)]), period_s=1.0, offset_s=0.0)
    keys["queues"] = (Queue(),)
    row = simulated(duplex([Flow("f", ("a", "b"), 1, FRAME_BITS, transfers)], [1e8], **keys), 2).loc["f"]
    assert row["completion_mean_s"] == pytest.approx(1e6 / (1242 - 70) / 4000, rel=0.02)


def test_blocked_acknowledgements_are_an_overload_of_their_flow():
    network = duplex([Flow("f", ("a", "b"), 1, FRAME_BITS, Tcp())], [1e8], **gated([], queue=Queue(1, 50)))
    network = replace(
        network, links=(network.links[0], replace(network.links[1], **gated([(5, "0"), (5, "")])))
    )
    assert "port b->a is overloaded" in simulated(network, 5).loc["f", "note"]


def test_the_backlog_that_tcp_keeps_is_no_overload():
    keys = gated([(490, "0"), (510, "")]) | {"ecn": Marking(60, 60, counts_packets=True)}
    flows = [Flow("f", ("a", "b"), 1, FRAME_BITS, Tcp("dctcp")), Flow("small", ("a", "b"), 1e5, 512)]
    table = simulated(duplex(flows, [1e8], **keys), 2)
    assert table["note"].isna().all() and table.loc["f", "mean_s"] > 0.01
