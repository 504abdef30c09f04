"""One-link networks whose latency is known exactly. A mean packet takes 1 ms."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats

from hopcast.network.flow import Flow
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node

RATE_BPS = 1e6
PACKET_BITS = 1000
SERVICE_S = 1e-3
Complex = NDArray[np.complex128]


@dataclass(frozen=True)
class Truth:
    """Of one flow."""

    mean_s: float
    quantile_s: Callable[[float], float]
    """Of the delivered packets."""
    loss: float = 0.0
    variance_s2: float | None = None


def one_link(name: str, flows: list[Flow], queue: Queue | None = None) -> Network:
    """Flows of different classes get strict priorities."""
    classes = len({flow.traffic_class for flow in flows})
    scheduler = "sp" if classes > 1 else "fifo"
    queues = (queue or Queue(),) * classes
    link = Link("a", "b", RATE_BPS, framing="none", scheduler=scheduler, queues=queues)
    return Network(name, (Node("a"), Node("b")), (link,), tuple(flows))


def _quantile(beyond: Callable[[float], float], offset_s: float) -> Callable[[float], float]:
    """`beyond` gives the share of the packets that take longer than so many services."""
    return lambda level: offset_s + SERVICE_S * optimize.brentq(lambda t: beyond(t) - (1 - level), 0.01, 1e5)


def _beyond(transform: Callable[[Complex], Complex]) -> Callable[[float], float]:
    """From a wait's Laplace transform, by Abate and Whitt's Euler summation."""
    shift = 20.0
    terms = np.arange(400)
    averaged = 20

    def beyond(services: float) -> float:
        s = (shift + 2j * np.pi * terms) / (2 * services)
        series = ((1 - transform(s)) / s).real * (-1.0) ** terms
        series[0] /= 2
        weights = stats.binom.pmf(np.arange(averaged + 1), averaged, 0.5)
        return float(np.exp(shift / 2) / services * series.cumsum()[-averaged - 1 :] @ weights)

    return beyond


def _fifo_wait(load: float, s: Complex) -> Complex:
    """Pollaczek and Khinchine's transform, for equal packets."""
    return (1 - load) * s / (s - load + load * np.exp(-s))


def md1(load: float) -> tuple[Network, list[Truth]]:
    network = one_link(f"M/D/1 at {load}", [Flow("f", ("a", "b"), load * RATE_BPS, PACKET_BITS)])
    mean_s = SERVICE_S * (1 + load / (2 * (1 - load)))
    return network, [Truth(mean_s, _quantile(_beyond(lambda s: _fifo_wait(load, s)), SERVICE_S))]


def priorities(load: float) -> tuple[Network, list[Truth]]:
    """Two M/D/1 classes with half the load each. No packet is interrupted."""
    half = load / 2
    flows = [
        Flow(name, ("a", "b"), half * RATE_BPS, PACKET_BITS, traffic_class=k)
        for k, name in enumerate(("high", "low"))
    ]

    def high(s: Complex) -> Complex:
        return ((1 - load) * s + half * (1 - np.exp(-s))) / (s - half + half * np.exp(-s))

    def low(s: Complex) -> Complex:
        busy_period = np.zeros_like(s)
        for _ in range(60):
            busy_period = np.exp(-(s + half - half * busy_period))
        return _fifo_wait(load, s + half - half * busy_period)

    high_wait_s = SERVICE_S * half / (1 - half)
    return one_link(f"priorities at {load}", flows), [
        Truth(SERVICE_S + high_wait_s, _quantile(_beyond(high), SERVICE_S)),
        Truth(SERVICE_S + high_wait_s / (1 - load), _quantile(_beyond(low), SERVICE_S)),
    ]


def mm1k(load: float, places: int) -> tuple[Network, list[Truth]]:
    """The exponential sizes come in steps of 20 bits, which changes their moments by under 0.01%."""
    sizes = np.arange(10, 16 * PACKET_BITS, 20)
    shares = np.exp(-sizes / PACKET_BITS) / np.exp(-sizes / PACKET_BITS).sum()
    mix = tuple(zip(sizes.tolist(), shares.tolist(), strict=True))
    flow = Flow("f", ("a", "b"), load * RATE_BPS, float(sizes @ shares), size_mix=mix)
    found = load ** np.arange(places + 1)
    admitted = found[:-1] / found[:-1].sum()
    services = np.arange(1, places + 1)
    quantile_s = _quantile(lambda t: float(admitted @ stats.gamma.sf(t, services)), 0)
    truth = Truth(SERVICE_S * float(admitted @ services), quantile_s, found[-1] / found.sum())
    return one_link(f"M/M/1/{places} at {load}", [flow], Queue(buffer_packets=places)), [truth]
