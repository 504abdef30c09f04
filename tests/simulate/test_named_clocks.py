"""Flows that name one clock, and run free together."""

from dataclasses import replace

import numpy as np
import pytest
from support import line

from hopcast.base.errors import HopcastError
from hopcast.config.simulate import BuiltinSimulation
from hopcast.features.beyond_features import beyond_features
from hopcast.measure.plan import plan
from hopcast.network.flow import Flow
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Bursts, Cbr, Poisson, Recording, Trace
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.engine.layout import Layout
from hopcast.simulate.timescales import Timescales
from hopcast.simulate.traffic.clocks import Clocks
from hopcast.simulate.traffic.sources import Sources


def simulated(network, duration_s, seed=0):
    return simulate_network(network, BuiltinSimulation(duration_s=duration_s, seed=seed)).statistics


def each_millisecond(name, size_bytes, clock, offset_s=None):
    return Flow(name, ("a", "b"), size_bytes * 8000, size_bytes * 8, Cbr(offset_s=offset_s), clock=clock)


def sent_ps(network, duration_s, seed=0):
    """By flow, taken in several windows."""
    hops = Layout.of(network).first_hops
    sources = Sources(network, hops, seed, Clocks.of(network).lags(duration_s))
    ends_ps = np.linspace(0, duration_s * 1e12, 8)[1:].astype(int)
    packets = np.concatenate([sources.until(end_ps, 10**7).copy() for end_ps in ends_ps])
    return [packets["sent_ps"][packets["hop"] == hop] for hop in hops]


@pytest.mark.parametrize(("clock", "loss"), [("query", 0.69), (None, 0.0)])
def test_sixteen_servers_that_answer_one_request_overflow_the_clients_port(clock, loss):
    servers = [f"s{number}" for number in range(16)]
    links = [Link(server, "tor", 1e10) for server in servers]
    links.append(Link("tor", "client", 1e10, queues=(Queue(buffer_packets=256),)))
    flows = [
        Flow(server, (server, "tor", "client"), 7.53664e6, 11_776, Bursts(80e-6, 0.09992), clock=clock)
        for server in servers
    ]
    nodes = tuple(map(Node, [*servers, "tor", "client"]))
    table = simulated(Network("incast", nodes, tuple(links), tuple(flows)), 10)
    assert table["packets_dropped"].sum() / table["packets_sent"].sum() == pytest.approx(loss, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("clock", "offset_s"), [("other", None), (None, 0.0), (None, None)])
def test_a_named_clock_meets_any_other_at_every_phase(clock, offset_s, seed):
    """12% of the small packets find a large one being sent, and wait for 0 to 120 µs."""
    flows = [each_millisecond("control", 100, "own"), each_millisecond("camera", 1500, clock, offset_s)]
    control = simulated(line(flows, [1e8], framing="none"), 60, seed).iloc[0]
    assert control[["mean_s", "p99_s", "max_s"]].tolist() == pytest.approx(
        [15.2e-6, 118e-6, 128e-6], rel=0.03
    )
    assert control["packets"] == pytest.approx(60_000, rel=0.002)


def test_offsets_count_on_the_clock_whose_phase_is_random():
    network = line([each_millisecond("x", 100, "own"), each_millisecond("y", 100, "own", 3e-4)])
    phases = set()
    for seed in range(5):
        first, second = sent_ps(network, 1, seed)
        assert (second - first[0]) % 10**9 == pytest.approx(3e8, abs=50)
        phases.add(first[0] // 10**6)
    assert len(phases) == 5


def test_all_kinds_of_traffic_pause_together_and_never_run_fast():
    recording = Recording(np.array([1e-3, 9e-3]), np.array([800, 800]))
    flows = [
        Flow("periodic", ("a", "b"), 8e5, 800, Cbr(), clock="own"),
        Flow("bursts", ("a", "b"), 1.6e5, 800, Bursts(2e-3, 8e-3), clock="own"),
        Flow("trace", ("a", "b"), 1.6e5, 800, Trace(recording), clock="own"),
        each_millisecond("shared", 100, None, 0.0),
    ]
    periodic, bursts, trace, shared = sent_ps(line(flows), 20)
    assert np.array_equal(shared, np.arange(20_000) * 10**9)
    assert bursts == pytest.approx(trace, abs=100, rel=0)
    assert np.abs(periodic[np.searchsorted(periodic, bursts - 100)] - bursts).max() < 100
    gaps_ps = np.diff(periodic)
    assert gaps_ps.min() > 10**9 - 16 and np.mean(gaps_ps > 10**9 + 16) == pytest.approx(1 / 80, rel=0.1)


def test_ties_fall_in_either_order():
    table = simulated(line([each_millisecond(name, 1250, "own") for name in "xy"], [1e8], framing="none"), 10)
    assert table["min_s"].tolist() == pytest.approx([1e-4] * 2)
    assert table["max_s"].tolist() == pytest.approx([2e-4] * 2)


@pytest.mark.parametrize("traffic", [Cbr(), Bursts(1e-3, 9e-3)])
def test_collisions_are_episodes_only_between_clocks(traffic):
    def times(*clocks):
        flows = [Flow(f"f{k}", ("a", "b"), 8e7, 8000, traffic, clock=clock) for k, clock in enumerate(clocks)]
        return Timescales.of(line(flows)).queues[0, 0]

    assert times("one", "one").spell_s < 2e-5  # one packet of the other
    assert times("one", "two").spell_s > 8 * 1e-4


def test_what_cannot_keep_a_clock_names_it():
    flow = each_millisecond("f", 100, "own")
    assert list(beyond_features(line([flow]))) == ["the clock of flow f"]
    with pytest.raises(HopcastError, match="the clock of flow f"):
        plan(line([flow]))
    with pytest.raises(HopcastError, match="poisson traffic of flow f takes no clock"):
        line([replace(flow, traffic=Poisson())])


def test_the_first_of_many_senders_can_be_the_last_in_the_queue():
    """Of 50 packets that take 10 µs each, any is the last in 2% of the cycles."""
    flows = [each_millisecond(f"f{number}", 125, "query") for number in range(50)]
    table = simulated(line(flows, [1e8], framing="none"), 5)
    assert table["p99_s"].tolist() == pytest.approx([500e-6] * 50, rel=0.005)
    assert table["mean_s"].tolist() == pytest.approx([255e-6] * 50, rel=0.04)
