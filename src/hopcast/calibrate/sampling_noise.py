"""How far a prediction may lie from a measurement by chance, given the size of its sample."""

from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Flags, Floats
from hopcast.calibrate.measured_networks import LOSS, MEAN, MINIMUM, TIMES, VARIANCE, Measurements
from hopcast.tables.statistics import QUANTILES, TARGETS

MAXIMUM = TARGETS.index("max_s")
# The columns of the minimum and the quantiles, and -log(1 - level) of each. An exponential tail is a straight
# line over those depths.
RANKED = np.array([MINIMUM, *map(TARGETS.index, QUANTILES)])
DEPTHS = -np.log1p(-np.array([0, *QUANTILES.values()]))
# What a measurement counts as that does not give its packets.
USUAL_PACKETS = 10_000
# No sample is matched more closely than these shares: of a latency, since tools and histograms round it, and
# of what varies in it, since the simulation has its own noise and no model has the exact shape.
ROUNDING_SHARE = 0.002
SHAPE_SHARE = 0.05
# Likewise for twice the square root of a loss.
LEAST_LOSS_NOISE = 0.01
# That of the exponential distribution.
LEAST_KURTOSIS = 9
# A statistic does not fit if it is off by this many standard errors, and by this share of the latency.
CLEAR_SCORE = 3.0
CLEAR_SHARE = 0.02
# Beyond about this score a statistic counts ever less, so that no outlier decides a fit.
USUAL_SCORE = 3.0
WORST_SCORE = 1000.0
# A flow's statistics are worth at most this many independent values.
VALUES_PER_FLOW = 4
# A parameter must lower the cost, which is about a chi-square, by this much.
PARAMETER_COST = 4.0
# An effect that grows with the load must bring the cost down to this share of that without it.
CLEAR_GAIN = 0.6


def _standard_errors_s(values: Floats, packets: float, stated_s: float) -> Floats:
    """Return those of one flow's latencies. A quantile's comes from the slope towards its neighbours."""
    times_s = values[:MAXIMUM]
    deviation_s = np.sqrt(values[VARIANCE])
    if np.isnan(deviation_s):
        deviation_s = (np.nanmax(times_s) - np.nanmin(times_s)) / 3 or abs(np.nanmax(times_s) - stated_s) / 2
    slopes_s = np.full(len(RANKED), deviation_s)
    is_known = ~np.isnan(values[RANKED])
    if is_known.sum() > 1:
        between_s = np.abs(np.diff(values[RANKED][is_known]) / np.diff(DEPTHS[is_known]))
        slopes_s[is_known] = np.maximum(np.append(between_s, 0), np.append(0, between_s))
    errors_s = np.full(MAXIMUM + 1, deviation_s / np.sqrt(packets))
    errors_s[RANKED] = slopes_s * np.sqrt(np.expm1(DEPTHS) / packets)
    errors_s[MINIMUM] = slopes_s[0] * max(packets**-0.5, SHAPE_SHARE)
    return errors_s


@dataclass(frozen=True)
class SamplingNoise:
    """The arrays are [flows, TARGETS]."""

    measured: Floats
    errors: Floats
    """Standard errors: of the latencies, of the jitter's logarithm, and of twice the loss's square root."""
    weights: Floats
    packets: Floats
    """By flow."""

    @classmethod
    def of(cls, measurements: Measurements, simulated: Floats) -> "SamplingNoise":
        """`simulated` shows how much of each latency is queueing, which a simulation gives only roughly."""
        measured = measurements.values
        is_fitted = measurements.weights > 0
        packets = measurements.packets
        packets = np.nan_to_num(packets, nan=USUAL_PACKETS).clip(min=1)
        errors = np.ones(measured.shape)
        for row in np.flatnonzero(is_fitted[:, TIMES].any(axis=1)):
            times_s = measured[row, TIMES]
            stated_s = measurements.stated_s[row]
            queueing_s = np.fmin(simulated[row, TIMES] - simulated[row, MINIMUM], np.abs(times_s - stated_s))
            varying_s = np.maximum(times_s - np.nanmin(times_s), queueing_s)
            least_s = ROUNDING_SHARE * times_s + SHAPE_SHARE * varying_s
            errors[row, TIMES] = np.hypot(_standard_errors_s(measured[row], packets[row], stated_s), least_s)
        # That is about the kurtosis, where a few packets near the maximum make the variance.
        peaks = (measured[:, MAXIMUM] - measured[:, MEAN]) ** 2 / measured[:, VARIANCE]
        kurtosis = np.fmax(np.minimum(peaks, packets), LEAST_KURTOSIS)
        errors[:, VARIANCE] = np.hypot(np.sqrt((kurtosis - 1) / (4 * packets)), 1.5 * SHAPE_SHARE)
        errors[:, LOSS] = np.sqrt(1 / packets + LEAST_LOSS_NOISE**2 + 16 * SHAPE_SHARE**2 * measured[:, LOSS])
        counts = is_fitted.sum(axis=1, keepdims=True)
        weights = is_fitted * VALUES_PER_FLOW / np.maximum(counts, VALUES_PER_FLOW)
        return cls(measured, np.where(is_fitted, errors, 1), weights, packets)

    def of_rows(self, rows: Flags) -> "SamplingNoise":
        return SamplingNoise(self.measured[rows], self.errors[rows], self.weights[rows], self.packets[rows])

    def scores(self, predicted: Floats) -> Floats:
        """Return by how many standard errors each measured statistic lies above its prediction."""
        gaps = self.measured - predicted
        floor_s2 = (ROUNDING_SHARE * np.nan_to_num(self.measured[:, MEAN])) ** 2 + 1e-30
        ratios = (self.measured[:, VARIANCE] + floor_s2) / (predicted[:, VARIANCE] + floor_s2)
        gaps[:, VARIANCE] = np.log(ratios) / 2
        gaps[:, LOSS] = 2 * (np.sqrt(self.measured[:, LOSS]) - np.sqrt(predicted[:, LOSS]))
        scores = np.where(np.isnan(gaps), -WORST_SCORE, gaps / self.errors)
        return np.where(self.weights > 0, scores, 0)

    def residuals(self, predicted: Floats) -> Floats:
        """Return the scores, softened and weighted so that their squares add up to the cost."""
        scores = self.scores(predicted)
        return np.sign(scores) * USUAL_SCORE * np.sqrt(self.weights * np.log1p((scores / USUAL_SCORE) ** 2))

    def cost(self, predicted: Floats) -> float:
        return float((self.residuals(predicted) ** 2).sum())

    def clear_scores(self, predicted: Floats) -> Floats:
        """Return the scores of the statistics that do not fit, and 0 for all others."""
        scores = self.scores(predicted)
        is_small = np.zeros(scores.shape, bool)
        measured_s = self.measured[:, TIMES]
        is_small[:, TIMES] = np.abs(measured_s - predicted[:, TIMES]) < CLEAR_SHARE * measured_s
        jitter_gap_s = np.abs(np.sqrt(self.measured[:, VARIANCE]) - np.sqrt(predicted[:, VARIANCE]))
        is_small[:, VARIANCE] = jitter_gap_s < CLEAR_SHARE * self.measured[:, MEAN]
        return np.where((np.abs(scores) > CLEAR_SCORE) & ~is_small, scores, 0)

    def offsets_s(self, predicted: Floats) -> Floats:
        """Return for each flow the fixed delay that brings its prediction nearest to the measurement."""
        gaps_s = (self.measured - predicted)[:, TIMES]
        pulls = np.where(np.isnan(gaps_s), 0, self.weights[:, TIMES] / self.errors[:, TIMES] ** 2)
        offsets_s: Floats = (pulls * np.nan_to_num(gaps_s)).sum(axis=1) / (pulls.sum(axis=1) + 1e-300)
        return offsets_s
