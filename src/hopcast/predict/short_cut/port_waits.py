"""For each queue, what its wait and its loss do not exceed if its traffic is Poisson at its peak rate.

A packet waits for more than `fixed_s` + x with a chance of at most exp(-x / `scale_s`). That is Kingman's
bound, and Bennett's inequality lets it do with the mean, the variance and the largest of the packet sizes.
"""

from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Flags, Floats
from hopcast.network.scheduling import TOLERANCE
from hopcast.predict.short_cut.network_arrays import LinkArrays
from hopcast.predict.short_cut.offered import Offered

# Traffic that has passed other ports is no longer quite Poisson. Each scale is this much larger for that.
MARGIN = 1.1
# Two bounds are compared this many scales into their tails, which is about p99.9.
_COMPARED_AT = 7
_EXPONENTS = np.geomspace(1e-9, 60, 4000)
_GROWTHS = np.where(_EXPONENTS > 1e-4, (np.expm1(_EXPONENTS) - _EXPONENTS) / _EXPONENTS, _EXPONENTS / 2)


@dataclass(frozen=True)
class PortWaits:
    """Each array is [links, queues]. A queue that the short cut cannot bound has an infinite scale."""

    fixed_s: Floats
    scale_s: Floats
    most_loss: Floats
    """With the link's random loss."""
    least_loss: Floats
    """The share of its traffic that it surely cannot send."""
    is_unlimited: Flags
    loads: Floats


@dataclass(frozen=True)
class _Work:
    """Of Poisson traffic, in seconds of the link."""

    load: Floats
    squares_s: Floats
    largest_s: Floats

    def growth(self, decay: Floats) -> Floats:
        """The logarithm of the mean of exp(decay * the work that arrives in a second), at most."""
        exponent = decay * self.largest_s
        return decay * self.load + self.squares_s / self.largest_s**2 * (np.expm1(exponent) - exponent)

    def backlog_decay(self) -> Floats:
        """The one that equals its own growth; 0 in an overload."""
        wanted = (1 - self.load) * self.largest_s / np.maximum(self.squares_s, 1e-300)
        return np.interp(wanted, _GROWTHS, _EXPONENTS, left=0) / self.largest_s


def _before(values: Floats) -> Floats:
    """For each queue, the sum over those with a higher priority."""
    return np.cumsum(values, axis=1) - values


def _passing(values: Floats, links: LinkArrays) -> Floats:
    """For each queue, the sum over those whose packets may pass its own."""
    others = values.sum(axis=1, keepdims=True) - values
    return np.where(links.is_priority[:, None], _before(values), others).clip(min=0)


def _wait_decay(own: _Work, links: LinkArrays) -> Floats:
    """A packet waits for the backlog, and for all that passes it meanwhile."""
    passing = _Work(_passing(own.load, links), _passing(own.squares_s, links), own.largest_s)
    together = _Work(own.load + passing.load, own.squares_s + passing.squares_s, own.largest_s)
    decay = together.backlog_decay()
    return np.max([share * decay - passing.growth(share * decay) for share in (1, 0.75, 0.5, 0.25)], axis=0)


def _least_loss(loads: Floats, links: LinkArrays) -> Floats:
    taken = np.where(links.is_weighted[:, None], np.minimum(loads, links.shares), loads)
    left = (1 - _passing(taken, links)).clip(min=0)
    is_overloaded = (loads > left + TOLERANCE) & links.is_covered[:, None]
    return np.where(is_overloaded, 1 - left / np.maximum(loads, 1e-300), 0)


def _most_loss(
    fixed_s: Floats, scale_s: Floats, own: _Work, packets_per_s: Floats, links: LinkArrays, rates_bps: Floats
) -> Floats:
    """With K places, the K-th packet before must still be there. A buffer in bits must hold a long wait."""
    stay = (fixed_s + own.largest_s) / scale_s
    by_packets = stay - links.buffer_packets * np.log1p(1 / (packets_per_s * scale_s))
    by_bits = stay - (links.buffer_bits / rates_bps - own.largest_s) / scale_s
    losses = np.zeros(scale_s.shape)
    for buffers, exponents in ((links.buffer_packets, by_packets), (links.buffer_bits, by_bits)):
        losses += np.where(np.isfinite(buffers), np.exp(np.nan_to_num(exponents, nan=0).clip(-600, 0)), 0)
    return losses + links.losses[:, None]


@np.errstate(divide="ignore", invalid="ignore")
def port_waits(
    offered: Offered, links: LinkArrays, rates_bps: Floats, scale: float, bunched_s: Floats | None = None
) -> PortWaits:
    """With `scale` times the traffic, on links of these rates. `bunched_s` adds to each link's scales."""
    rates_bps = rates_bps[:, None]
    packets_per_s, bits_per_s, squares = scale * offered.crowded_peaks
    largest_s = np.maximum(offered.largest_bits.max(axis=1, keepdims=True), 1) / rates_bps
    own = _Work(bits_per_s / rates_bps, squares / rates_bps**2, largest_s)
    scale_s = MARGIN / _wait_decay(own, links).clip(min=0)
    fixed_s = np.where(links.is_priority[:, None], largest_s, 0) + np.zeros(scale_s.shape)
    # What passes a packet while a lower one is being sent adds to that time.
    fixed_s = np.nan_to_num(fixed_s / (1 - _passing(own.load, links)).clip(min=0), nan=0, posinf=0)

    # A weighted queue also has a share of its own, which it gets after at most a round.
    shares = np.maximum(links.shares, 1e-12)
    alone = _Work(own.load / shares, own.squares_s / shares**2, largest_s / shares)
    alone_s = MARGIN / alone.backlog_decay()
    round_s = (links.round_bits[:, None] / rates_bps + links.queue_count * largest_s) * (1 + 1 / shares)
    is_better = links.is_weighted[:, None] & (round_s + _COMPARED_AT * alone_s < _COMPARED_AT * scale_s)
    fixed_s = np.where(is_better, round_s, fixed_s)
    scale_s = np.where(is_better, alone_s, scale_s)

    is_covered = links.is_covered & (offered.uncovered_flows.sum(axis=1) < 0.5)
    scale_s = np.where(is_covered[:, None], scale_s, np.inf)
    if bunched_s is not None:
        scale_s = scale_s + bunched_s[:, None]
    return PortWaits(
        fixed_s,
        scale_s,
        _most_loss(fixed_s, scale_s, own, packets_per_s, links, rates_bps),
        _least_loss(scale * offered.least_bps / rates_bps, links),
        np.isinf(links.buffer_packets) & np.isinf(links.buffer_bits),
        scale * offered.mean_bps / rates_bps,
    )
