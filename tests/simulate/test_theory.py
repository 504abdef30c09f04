"""One port against queueing theory. The link sends 1,000 bits in a microsecond."""

import numpy as np
import pytest
from scipy import stats
from support import line

from hopcast.network.flow import Flow
from hopcast.network.link import Queue
from hopcast.simulate.engine.run import run

MIX = ((300, 0.5), (1700, 0.5))
SERVICE_US, SHARES = np.array([0.3, 1.7]), np.array([0.5, 0.5])
SECOND_MOMENT, THIRD_MOMENT = SHARES @ SERVICE_US**2, SHARES @ SERVICE_US**3
both_ways = pytest.mark.parametrize("event_loop", [False, True])


def port(loads, mix=MIX, event_loop=False, **link):
    flows = [
        Flow(str(k), ("a", "b"), load * 1e9, 1000, size_mix=mix, traffic_class=k)
        for k, load in enumerate(loads)
    ]
    outcome = run(line(flows, [1e9], framing="none", **link), 4, 0, event_loop=event_loop)
    table = outcome.histograms.statistics()
    return table.assign(mean_us=table["mean_s"] * 1e6, loss=outcome.dropped / outcome.sent)


@both_ways
def test_md1(event_loop):
    row = port([0.7], (), event_loop).iloc[0]
    assert row["mean_us"] == pytest.approx(1 + 0.7 / (2 * 0.3), rel=0.01)
    # Erlang: P(wait <= t) = (1 - load) exp(load t), for t up to one service time.
    assert row["p50_s"] * 1e6 == pytest.approx(1 + np.log(0.5 / 0.3) / 0.7, rel=0.005)


@both_ways
def test_mg1_mean_and_variance(event_loop):
    row, wait = port([0.6], event_loop=event_loop).iloc[0], 0.6 * SECOND_MOMENT / (2 * 0.4)
    assert row["mean_us"] == pytest.approx(1 + wait, rel=0.01)
    variance = wait**2 + 0.6 * THIRD_MOMENT / (3 * 0.4) + SECOND_MOMENT - 1
    assert row["variance_s2"] * 1e12 == pytest.approx(variance, rel=0.03)


@both_ways
@pytest.mark.parametrize(("load", "size"), [(0.9, 1), (0.9, 4), (1.3, 32)])
def test_mg1k(load, size, event_loop):
    """From the chain of the packets that a departure leaves behind."""
    arrivals = SHARES @ stats.poisson.pmf(np.arange(size), load * SERVICE_US[:, None])
    chain = np.zeros((size, size))
    for state in range(size):
        lowest = max(state - 1, 0)
        chain[state, lowest:] = arrivals[: size - lowest]
    chain[:, -1] += 1 - chain.sum(axis=1)
    departures = np.linalg.matrix_power(chain, 100_000)[0]
    loss = 1 - 1 / (departures[0] + load)
    packets = (1 - loss) * departures @ np.arange(size) + size * loss

    row = port([load], event_loop=event_loop, queues=(Queue(buffer_packets=size),)).iloc[0]
    assert row["loss"] == pytest.approx(loss, abs=0.002)
    assert row["mean_us"] == pytest.approx(packets / (load * (1 - loss)), rel=0.005)


def test_a_buffer_in_bits_holds_the_whole_packets_that_fit():
    in_bits, in_packets = (port([0.9], (), queues=(queue,)) for queue in (Queue(1, None, 4999), Queue(1, 4)))
    assert in_bits.equals(in_packets)


def test_strict_priority_by_cobham():
    loads = np.array([0.2, 0.3, 0.25])
    through = loads.cumsum()
    waits = loads.sum() * SECOND_MOMENT / 2 / ((1 - through) * (1 - through + loads))
    assert list(port(loads, scheduler="sp", queues=(Queue(),) * 3)["mean_us"]) == pytest.approx(
        1 + waits, rel=0.015
    )


@pytest.mark.parametrize("scheduler", ["wfq", "virtual-clock", "drr"])
def test_weighted_schedulers_share_by_weight_and_waste_nothing(scheduler):
    queues = tuple(Queue(weight, 64) for weight in (60, 30, 10))
    delivered = port([0.1, 0.9, 0.9], scheduler=scheduler, queues=queues)["packets"] / 4e6
    assert list(delivered) == pytest.approx([0.1, 0.9 * 0.75, 0.9 * 0.25], rel=0.01)
    # Kleinrock's conservation law: with equal sizes, no order of service changes the overall mean.
    means = port([0.25] * 3, (), scheduler=scheduler, queues=tuple(Queue(queue.weight) for queue in queues))[
        "mean_us"
    ]
    assert means.mean() == pytest.approx(1 + 0.75 / (2 * 0.25), rel=0.01)
    assert means.is_monotonic_increasing
