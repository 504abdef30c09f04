"""Properties of the engine on random networks."""

from dataclasses import replace
from itertools import permutations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import replayed

from hopcast.network.flow import Flow, Shaper
from hopcast.network.framing import FRAMES
from hopcast.network.link import Link, Marking, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Autocorrelated, Bursts, Cbr, Gamma, Modulated, OnOff, Poisson, Tcp
from hopcast.simulate.engine import run as runner
from hopcast.simulate.engine.feed_forward import port_order
from hopcast.simulate.engine.layout import Layout
from hopcast.simulate.engine.prepared import Prepared
from hopcast.simulate.engine.sorting import SortSpace, sort_by_time
from hopcast.simulate.traffic.clocks import Clocks
from hopcast.simulate.traffic.sources import Sources

TRAFFIC = [Poisson(), Cbr(), Gamma(0.7), OnOff(1e-3, 2e-3), Autocorrelated(0.8), Modulated(0.5, 1)]
TRAFFIC += [Cbr(offset_s=1e-4), Bursts(1e-3, 2e-3), Bursts(2e-3, 1e-3, 0.0)]
SEEDS = st.integers(0, 2**32 - 1)


def random_network(seed, general):
    """A general one has cycles, schedulers, loss and TCP; the others are FIFO and feed-forward."""
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    links = []
    for ends in permutations("abcde", 2):
        scheduler = pick(["fifo", "sp", "wfq", "virtual-clock", "drr", "fq-codel"]) if general else "fifo"
        buffer = pick([Queue(), Queue(1, 1), Queue(1, 7), *[Queue(1, None, 9000)] * general])
        queues = (buffer,) if scheduler in ("fifo", "fq-codel") else (buffer, replace(buffer, weight=3))
        framing = pick(list(FRAMES))
        links.append(
            Link(*ends, rng.uniform(2e7, 2e8), pick([0, 1e-6, 0.004]), framing, None, scheduler, queues)
        )
        if general:
            slopes_bps = pick([(), (1e7, 0), (5e6, 1e7)]) if scheduler == "sp" else ()
            links[-1] = replace(links[-1], loss=pick([0, 0, 0.01]), idle_slopes_bps=slopes_bps)
    flows = []
    for number in range(rng.integers(1, 12)):
        path = rng.choice(list("abcde"), rng.integers(2, 6), replace=False).tolist()
        mix, shaper = pick([(), ((40, 0.5), (3960, 0.5))]), pick([None, None, Shaper(3e7, 8000)])
        shape = (rng.uniform(1e6, 4e7), 2000, pick(TRAFFIC), mix, number % 2, shaper)
        flows.append(Flow(f"f{number}", tuple(path if general else sorted(path)), *shape))
    if general and seed % 2:  # transfers, which need buffers
        links = [
            replace(
                link, queues=tuple(replace(q, buffer_packets=q.buffer_packets or 30) for q in link.queues)
            )
            for link in links
        ]
        flows += [Flow(control, flows[0].path, 0, 8000, Tcp(control)) for control in ("reno", "cubic")]
    nodes = tuple(Node(name, pick([0, 2e-6, 0.003])) for name in "abcde")
    return Network("random", nodes, tuple(links), tuple(flows))


def outcome(network, duration_s=0.05, **options):
    result = runner.run(network, duration_s, 0, **options)
    return result.histograms.statistics().assign(
        sent=result.sent, dropped=result.dropped, in_flight=result.in_flight
    )


@given(SEEDS, st.booleans())
def test_every_packet_is_accounted_for_and_none_is_faster_than_an_empty_path(seed, general):
    network = random_network(seed, general)
    table = outcome(network)
    assert (table["sent"] == table["packets"] + table["dropped"] + table["in_flight"]).all()
    node_delay_s = {node.name: node.delay_s for node in network.nodes}
    for flow, route, least_s in zip(network.flows, network.routes, table["min_s"], strict=True):
        links = [network.links[link] for link in route]
        wire_s = sum(link.frame_bits(min(flow.sizes)[0]) / link.rate_bps + link.delay_s for link in links)
        assert not least_s < wire_s + sum(node_delay_s[node] for node in flow.path) - 1e-11


@given(SEEDS)
def test_the_fast_way_and_the_event_loop_agree(seed):
    network = random_network(seed, general=False)
    assert port_order(Layout.of(network)) is not None
    np.testing.assert_allclose(outcome(network), outcome(network, event_loop=True), rtol=1e-9)
    fast, events = (
        runner.run(network, 0.05, 0, event_loop=way, times_hops=True).hop_waits for way in (False, True)
    )
    np.testing.assert_allclose(fast.tolist(), events.tolist(), rtol=1e-9)


@given(SEEDS)
def test_replaying_the_packets_of_a_run_as_traces_gives_its_delays(seed):
    network = random_network(2 * (seed // 2), general=True)
    layout = Layout.of(network)
    sent = Sources(network, layout.first_hops, 0, Clocks.of(network).lags(0.05)).until(5 * 10**10, 10**6)
    own = [sent[sent["hop"] == hop] for hop in layout.first_hops]
    flows = [
        replayed(flow, packets["sent_ps"] / 1e12, packets["bits"]) if len(packets) else flow
        for flow, packets in zip(network.flows, own, strict=True)
    ]
    np.testing.assert_allclose(outcome(replace(network, flows=tuple(flows))), outcome(network), rtol=1e-9)


@given(SEEDS, st.booleans())
def test_the_size_of_the_window_changes_nothing(seed, general):
    network, usual = random_network(seed, general), runner.WINDOW_PACKETS
    before = outcome(network)
    runner.WINDOW_PACKETS = 5
    try:
        np.testing.assert_allclose(outcome(network), before, rtol=1e-9)
    finally:
        runner.WINDOW_PACKETS = usual


def with_few_flows(seed):
    """TCP beside few others, so that many ports have one input. Some of them mark packets."""
    network = random_network(2 * (seed // 2) + 1, general=True)
    *others, reno, cubic = network.flows
    cubic = replace(cubic, path=others[-1].path)
    links = (
        replace(link, ecn=Marking(3, 3, counts_packets=True))
        if link.scheduler == "fifo" and seed % 2
        else link
        for link in network.links
    )
    return replace(network, links=tuple(links), flows=(*others[: seed % 3], reno, cubic))


@given(SEEDS)
def test_running_ahead_of_the_clock_changes_nothing(seed):
    network = with_few_flows(seed)
    by_the_clock = Prepared.of(network)
    assert by_the_clock.layout.hops["is_direct"].any()
    by_the_clock.layout.hops["is_direct"] = False
    np.testing.assert_allclose(outcome(network, 0.5), outcome(network, 0.5, prepared=by_the_clock), rtol=1e-9)


@given(SEEDS)
def test_booking_a_fifo_ports_packets_changes_nothing(seed):
    """A link would lose a booked packet a little earlier, so these lose none."""
    network = with_few_flows(seed)
    network = replace(network, links=tuple(replace(link, loss=0) for link in network.links))
    queueing = Prepared.of(network)
    queueing.layout.ports["books"] = False
    np.testing.assert_allclose(outcome(network, 0.5), outcome(network, 0.5, prepared=queueing), rtol=1e-9)


@given(
    st.lists(st.integers(0, 10**18) | st.integers(0, 9), min_size=1, max_size=50), st.sampled_from([1, 100])
)
def test_sorting_is_stable(times, copies):
    space = SortSpace.of(len(times) * copies)
    space.times_ps[:] = times * copies
    sort_by_time(space, len(space.times_ps), min(times), max(times))
    assert np.array_equal(space.order, np.argsort(space.times_ps, kind="stable"))
