"""Networks with their measurements, and how far a prediction is from those."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.network.model import Network
from hopcast.tables.statistics import LATENCIES, QUANTILES, TARGETS

# An array of statistics is [flows, TARGETS], with NaN for what is not known.
TIMES = slice(len(LATENCIES))
VARIANCE = TARGETS.index("variance_s2")
LOSS = TARGETS.index("loss")
MINIMUM = TARGETS.index("min_s")
MEAN = TARGETS.index("mean_s")
# A measured quantile counts if this many packets lie beyond it. A minimum needs the second number in all.
LEAST_PACKETS_BEYOND = 3
LEAST_PACKETS_FOR_MINIMUM = 100
LEAST_SIMULATED_FOR_MINIMUM = 1000
# A flow's latencies weigh 1 together.
JITTER_WEIGHT = 0.1
LOSS_WEIGHT = 0.3
# An error counts in proportion up to about this share, and ever less beyond: no outlier decides the fit.
USUAL_ERROR = 0.25
# What a prediction counts as where the simulation delivered nothing.
WORST_ERROR = 7.0


@dataclass(frozen=True)
class MeasuredNetwork:
    network: Network
    statistics: pd.DataFrame
    """A row for each of its flows."""
    round_trips: int = 0
    """So many of its last flows stand for round trips."""

    @property
    def traffic(self) -> Network:
        """The network without its round trips, which are too few to load anything."""
        flows = self.network.flows
        return replace(self.network, flows=flows[: len(flows) - self.round_trips])

    @property
    def packets(self) -> Floats:
        """How many were measured of each flow, or NaN."""
        return self.statistics["packets"].to_numpy(np.float64, na_value=np.nan)


def as_array(statistics: pd.DataFrame) -> Floats:
    return statistics.reindex(columns=list(TARGETS)).to_numpy(np.float64, copy=True, na_value=np.nan)


def _is_supported(packets: Floats, least_for_minimum: float) -> Flags:
    """[flows, TARGETS]. An unknown number of packets is taken to be enough."""
    is_supported = np.ones((len(packets), len(TARGETS)), bool)
    for name, level in QUANTILES.items():
        is_supported[packets * (1 - level) < LEAST_PACKETS_BEYOND, TARGETS.index(name)] = False
    is_supported[packets < least_for_minimum, MINIMUM] = False
    return is_supported


@dataclass(frozen=True)
class Measurements:
    """Of several networks. The arrays have a row for each flow of each network."""

    parts: Sequence[MeasuredNetwork]
    simulated_packets: Floats | None = None
    """If given, a statistic has no weight where runs with so few packets cannot show it."""

    @cached_property
    def networks(self) -> list[Network]:
        return [part.network for part in self.parts]

    @cached_property
    def network_of(self) -> Ints:
        return np.repeat(np.arange(len(self.parts)), [len(network.flows) for network in self.networks])

    @cached_property
    def packets(self) -> Floats:
        """How many were measured of each flow, or NaN."""
        return np.concatenate([part.packets for part in self.parts])

    @cached_property
    def values(self) -> Floats:
        """Without the statistics that have too few packets behind them."""
        values = np.vstack([as_array(part.statistics) for part in self.parts])
        values[~_is_supported(self.packets, LEAST_PACKETS_FOR_MINIMUM)] = np.nan
        values[:, :LOSS] = np.where(values[:, :LOSS] > 0, values[:, :LOSS], np.nan)
        return values

    @cached_property
    def weights(self) -> Floats:
        """A maximum has none, since it grows with the length of a run."""
        weights = np.isfinite(self.values).astype(np.float64)
        weights[:, TARGETS.index("max_s")] = 0
        if self.simulated_packets is not None:
            shown = weights * _is_supported(self.simulated_packets, LEAST_SIMULATED_FOR_MINIMUM)
            weights = np.where(shown[:, TIMES].any(axis=1, keepdims=True), shown, weights)
        weights[:, TIMES] /= np.maximum(weights[:, TIMES].sum(axis=1, keepdims=True), 1)
        weights[:, VARIANCE] *= JITTER_WEIGHT
        weights[:, LOSS] *= LOSS_WEIGHT
        return weights

    @cached_property
    def is_measured(self) -> Flags:
        return self.weights.sum(axis=1) > 0

    @cached_property
    def stated_s(self) -> Floats:
        return np.concatenate([network.stated_delays_s() for network in self.networks])

    def numbers_of(self, rows: Flags) -> list[int]:
        """The networks that have one of these rows."""
        return np.unique(self.network_of[rows]).tolist()

    def variable_s(self, rows: Flags) -> Floats:
        """For each row with a latency: how far its highest lies above its stated delays or its minimum."""
        times_s = np.where(self.weights[rows, TIMES] > 0, self.values[rows, TIMES], 0)
        least_s = np.fmax(self.stated_s[rows], self.values[rows, MINIMUM])
        highest_s = times_s.max(axis=1)
        return np.maximum(highest_s - least_s, 0.01 * highest_s)[highest_s > 0]


def errors(predicted: Floats, measured: Floats) -> Floats:
    """Logarithms of ratios, for the jitter too. A loss of 1% in place of none counts as 0.2."""
    with np.errstate(divide="ignore", invalid="ignore"):
        distances = np.log(measured / predicted)
    # A jitter far below the latency is of no account.
    floor_s2 = (0.02 * np.nan_to_num(predicted[:, MEAN])) ** 2 + 1e-30
    distances[:, VARIANCE] = (
        np.log((measured[:, VARIANCE] + floor_s2) / (predicted[:, VARIANCE] + floor_s2)) / 2
    )
    distances[:, LOSS] = 2 * (np.sqrt(measured[:, LOSS]) - np.sqrt(predicted[:, LOSS]))
    return np.nan_to_num(distances, nan=WORST_ERROR).clip(-WORST_ERROR, WORST_ERROR)


def misfit(predicted: Floats, measured: Floats, weights: Floats) -> float:
    """About the mean relative error, where that is small."""
    softened = USUAL_ERROR * np.log1p(np.abs(errors(predicted, measured)) / USUAL_ERROR)
    return float((weights * softened).sum() / weights.sum())
