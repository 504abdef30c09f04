"""Baseline `queueing`: each queue as an M/M/1/K queue, independent of the others.

A queue is served at the rate that its scheduler would give it if it never ran empty. A flow reaches a queue
thinned by its losses so far, so loads and losses are worked out in turn until they settle. A flow's p50 and
p90 are those of the gamma distribution with its mean and variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from hopcast.base.arrays import Floats
from hopcast.features.feature_tables import Features
from hopcast.features.hops import Hops
from hopcast.models.family import Formula, Weights

ROUNDS = 12
# A starved queue is taken to get this share of its link, which keeps its wait finite.
LEAST_SERVICE_SHARE = 0.002


@dataclass(frozen=True)
class QueueEstimates:
    """What M/M/1/K queues would do, with an entry for each queue."""

    load: Floats
    """What reaches it, over the rate at which it is served."""
    wait_s: Floats
    wait_variance_s2: Floats
    loss: Floats


def _service_share(hops: Hops, offered: Floats) -> Floats:
    """The share of its link that each queue would get. `offered` is its demand, as such a share."""
    number = hops.queues["queue"].to_numpy()
    demand, weight = np.zeros((2, hops.link[-1] + 1, number.max() + 1))
    demand[hops.link, number] = offered
    weight[hops.link, number] = hops.of_queues("share")
    own = weight[hops.link, number]
    demand = demand[hops.link]
    weight = weight[hops.link]
    by_priority = 1 - np.where(np.arange(demand.shape[1]) < number[:, None], demand, 0).sum(1)
    # Water-filling: the queues that ask for less than their share get it, and the others divide the rest.
    others = np.arange(demand.shape[1]) != number[:, None]
    level = np.zeros(len(number))
    for _ in range(demand.shape[1]):
        content = others & (demand <= weight * level[:, None])
        level = (1 - (demand * content).sum(1)) / np.maximum((weight * ~content).sum(1), 1e-12)
    return np.maximum(np.where(own > 0, own * level, by_priority), LEAST_SERVICE_SHARE)


def estimate_queues(hops: Hops) -> QueueEstimates:
    rate_bps = hops.payload_rate_bps()
    size_bits = hops.packet_size_bits()
    places = np.maximum(hops.buffer_bits() / size_bits, 1)
    sent = (hops.of_flows("packets_per_s") * hops.of_flows("packet_size_bits"))[hops.flow] / rate_bps[
        hops.queue
    ]
    first_hops = np.searchsorted(hops.flow, hops.flow)
    loss = np.zeros(len(rate_bps))
    for attempt in range(ROUNDS):
        log_passed = np.log1p(-loss)[hops.queue]
        before = np.cumsum(log_passed) - log_passed
        offered = np.bincount(hops.queue, sent * np.exp(before - before[first_hops])).astype(np.float64)
        share = _service_share(hops, offered)
        log_load = np.log(np.maximum(offered / share, 1e-9))
        log_load[np.abs(log_load) < 1e-4] = 1e-4  # the formulas are 0 / 0 at a load of exactly 1
        blocked = np.expm1(-log_load) / np.expm1(np.minimum(-(places + 1) * log_load, 300))
        loss += (blocked - loss) * (0.7 if attempt else 1)
    # An admitted packet finds n others with a probability that is proportional to load^n, for n < K.
    whole = np.clip(places * log_load, -300, 300)
    ahead = np.maximum(1 / np.expm1(-log_load) - places / np.expm1(-whole), 1e-12)
    spread = np.maximum((0.5 / np.sinh(log_load / 2)) ** 2 - (0.5 * places / np.sinh(whole / 2)) ** 2, 0)
    service_s = size_bits / (share * rate_bps)
    return QueueEstimates(np.exp(log_load), ahead * service_s, (ahead + spread) * service_s**2, loss)


def wait_ceilings_s(hops: Hops) -> Floats:
    """The Pollaczek-Khinchine wait of each queue, which a finite buffer can only shorten.

    It holds at a FIFO port that is not overloaded, and whose flows are all Poisson and all start there.
    Any other queue has an infinite ceiling.
    """
    rate_bps = hops.payload_rate_bps()
    packets_per_s, size_bits, size_sd_bits = map(
        hops.of_flows, ("packets_per_s", "packet_size_bits", "packet_size_sd_bits")
    )
    load = hops.per_queue(packets_per_s * size_bits) / rate_bps
    residual_s = hops.per_queue(packets_per_s * (size_bits**2 + size_sd_bits**2)) / (2 * rate_bps**2)
    is_first_hop = np.diff(hops.flow, prepend=-1) > 0
    is_poisson = is_first_hop & (hops.of_flows("gamma_shape") == 1)[hops.flow]
    only_poisson = np.bincount(hops.queue, ~is_poisson) == 0
    holds = only_poisson & (hops.queues["scheduler"] == "fifo").to_numpy() & (load < 1)
    return np.divide(residual_s, 1 - load, out=np.full(len(load), np.inf), where=holds)


def _flows(hops: Hops) -> dict[str, Floats]:
    queues = estimate_queues(hops)
    per_bit_s = 1 / hops.of_queues("rate_bps")
    size_bits = hops.of_flows("packet_size_bits")
    mean_s = hops.per_flow(queues.wait_s) + hops.idle_s()
    variance_s2 = hops.per_flow(queues.wait_variance_s2) + size_bits**2 * hops.per_flow(per_bit_s**2)
    shape = mean_s**2 / variance_s2
    scale_s = variance_s2 / mean_s
    return {
        "mean_s": mean_s,
        "variance_s2": variance_s2,
        "loss": -np.expm1(hops.per_flow(np.log1p(-queues.loss))),
        "p50_s": gammaincinv(shape, 0.5) * scale_s,
        "p90_s": gammaincinv(shape, 0.9) * scale_s,
    }


class QueueingModel(Formula):
    def columns(self, targets: Sequence[str]) -> list[str]:
        return ["packets_per_s", "packet_size_bits", "rate_bps", "share", "buffer_bits", "buffer_packets"]

    def predict(self, weights: Weights, features: Features, targets: Sequence[str]) -> Floats:
        networks = (_flows(Hops.of(network)) for network in features.each_network())
        return np.vstack([np.column_stack([flows[target] for target in targets]) for flows in networks])
