"""Fitting service curves to labelled networks, so that the bounds on them hold on other networks.

The curves' shape comes from a grid: all their values but the least latency. Each shape gets the lowest
such latency at which its bounds hold. The shape with the least quantile loss is kept.

Both analyses are linear in the ports' latencies, so a few runs of them serve the whole grid.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import get_args

import numpy as np
import pandas as pd

from hopcast.base.arrays import Floats
from hopcast.base.errors import HopcastError
from hopcast.base.logs import log
from hopcast.config.service_curves import Cause, FittedBounds, ServiceCurves
from hopcast.features.labels import usable_labels
from hopcast.features.shards import Shards
from hopcast.models.path.fitted_bounds import Ports, growth

SPARE_RATE_SHARES = (1.0, 0.5, 0.1)
EXPONENTS = (1.0, 2.0, 4.0)
# As multiples of the highest load of a node, or the highest rate of a link.
DOUBLINGS = np.geomspace(1 / 64, 4, 65)
# A few numbers need no more. Of a larger set, the fit takes networks at even steps.
MAX_NETWORKS = 500


@dataclass(frozen=True)
class _Sample:
    """The flows that have a label and finite bounds."""

    networks: Sequence[Ports]
    is_used: np.ndarray
    """For each flow of the networks."""
    labels_s: Floats
    weights: Floats
    """Those of one network add up to 1."""

    @classmethod
    def of(cls, training: Shards, statistic: str) -> "_Sample":
        chosen = training.select(training.networks[:: math.ceil(len(training.networks) / MAX_NETWORKS)])
        features = list(chosen.each_network())
        networks = [Ports.of(network) for network in features]
        flows = pd.concat([network.flows for network in features], ignore_index=True)
        labels_s = usable_labels(flows, [statistic])[:, 0]
        is_bounded = np.isfinite(np.vstack([ports.study_bounds_s for ports in networks])).all(axis=1)
        is_used = is_bounded & np.isfinite(labels_s)
        if not is_used.any():
            raise HopcastError(
                f"fitted_bounds: no training flow has finite bounds and a label for {statistic}. "
                "Set fitted_bounds.statistic to one that the data has."
            )
        names = flows["network"][is_used]
        return cls(networks, is_used, labels_s[is_used], 1 / names.map(names.value_counts()).to_numpy(float))

    def bounds_s(self, spare_rate_share: float, latencies_s: Sequence[Floats]) -> Floats:
        """[flows, analyses], from the latencies of each network's ports."""
        pairs = zip(self.networks, latencies_s, strict=True)
        return np.vstack([ports.bounds_s(spare_rate_share, each) for ports, each in pairs])[self.is_used]


def least_that_holds(needed: Floats, weights: Floats, share: float) -> float:
    """Return the least value that is expected to reach `needed` for this share of a new network's flows.

    The weights of a network's flows add up to 1. Errors cluster by network, so one more network is counted
    as missed whole (conformal risk control: Angelopoulos et al. 2022). With too few networks to allow for
    that, the value reaches all.
    """
    networks = round(weights.sum())
    may_miss = (1 - share) * (networks + 1) - 1
    highest_first = np.argsort(-needed)
    missed = np.searchsorted(np.cumsum(weights[highest_first]), may_miss, side="right")
    return float(needed[highest_first[missed]])


def _candidates(sample: _Sample, share: float) -> Iterator[tuple[ServiceCurves, Floats]]:
    """Yield the curves of each shape, with the lesser of the two bounds that they give each flow."""
    zeros = [np.zeros(len(ports.graph.servers)) for ports in sample.networks]
    for spare_rate_share in SPARE_RATE_SHARES:
        base_s = sample.bounds_s(spare_rate_share, zeros)
        of_constant = sample.bounds_s(spare_rate_share, [each + 1 for each in zeros]) - base_s
        for cause, exponent in product(get_args(Cause), EXPONENTS):
            causes_bps = [ports.causes_bps(cause) for ports in sample.networks]
            highest_bps = max(map(np.max, causes_bps))
            gains = [growth(cause, each / highest_bps, exponent) for each in causes_bps]
            of_gain = sample.bounds_s(spare_rate_share, gains) - base_s
            for doubling, factor in zip(DOUBLINGS, growth(cause, 1 / DOUBLINGS, exponent), strict=True):
                # What each second of the least latency adds to the bounds.
                slopes = of_constant + factor * of_gain
                needed_s = ((sample.labels_s[:, None] - base_s) / slopes).max(axis=1)
                least_s = max(least_that_holds(needed_s, sample.weights, share), 0.0)
                curves = ServiceCurves(
                    spare_rate_share=spare_rate_share,
                    least_latency_s=least_s,
                    cause=cause,
                    doubling_bps=doubling * highest_bps,
                    exponent=exponent,
                )
                yield curves, (base_s + least_s * slopes).min(axis=1)


def fit_service_curves(training: Shards, settings: FittedBounds) -> ServiceCurves:
    sample = _Sample.of(training, settings.statistic)

    def quantile_loss(candidate: tuple[ServiceCurves, Floats]) -> float:
        shortfall = np.log(sample.labels_s / candidate[1])
        costs = np.maximum(settings.share * shortfall, (settings.share - 1) * shortfall)
        return float(np.average(costs, weights=sample.weights))

    curves, _ = min(_candidates(sample, settings.share), key=quantile_loss)
    log.info("service curves, fitted on %d networks: %s", len(sample.networks), curves)
    return curves
