"""From the errors on measurements that a fit did not see to the 90% intervals of its predictions."""

import numpy as np
from scipy import stats

from hopcast.base.arrays import Floats, Ints
from hopcast.calibrate.measured_networks import LOSS, MEAN, TIMES, VARIANCE, WORST_ERROR, errors
from hopcast.network.evidence import LEAST_HELD_OUT, OWN_SHARE_OF_STATED, Errors
from hopcast.tables.statistics import TARGETS

MISS_SHARE = 0.05
# With fewer errors, their quantiles say too little, and Student's distribution stands in.
ENOUGH_ERRORS = 40
# Errors cluster by network, so those of fewer networks than this get a higher quantile.
ENOUGH_NETWORKS = 10
FEW_NETWORKS_MISS_SHARE = 0.025


def _distances(predicted: Floats, measured: Floats, stated_s: Floats) -> Floats:
    """In the terms of `Errors.lower` and `upper`, with logarithms for the factors."""
    distances = errors(predicted, measured)
    own_s = [
        np.maximum(values[:, TIMES] - stated_s[:, None], 0) + OWN_SHARE_OF_STATED * stated_s[:, None] + 1e-12
        for values in (measured, predicted)
    ]
    distances[:, TIMES] = np.nan_to_num(np.log(own_s[0] / own_s[1]), nan=WORST_ERROR).clip(
        -WORST_ERROR, WORST_ERROR
    )
    distances[:, LOSS] /= 2
    return distances


def _upper_end(distances: Floats, networks: Ints) -> float:
    count = len(distances)
    if count >= ENOUGH_ERRORS:
        share = MISS_SHARE if len(np.unique(networks)) >= ENOUGH_NETWORKS else FEW_NETWORKS_MISS_SHARE
        return max(float(np.quantile(distances, min((1 - share) * (1 + 1 / count), 1))), 0)
    end = max(float(distances.max()), 0)
    if count >= LEAST_HELD_OUT:
        reach = stats.t.ppf(1 - MISS_SHARE, count - 1) * distances.std(ddof=1) * np.sqrt(1 + 1 / count)
        end = max(end, float(distances.mean() + reach))
    return end


def usual_errors(predicted: Floats, measured: Floats) -> Floats:
    """[flows, targets]: relative errors, of the jitter for the variance, and differences for the loss."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = predicted / measured
    ratios[:, VARIANCE] = np.sqrt(ratios[:, VARIANCE])
    usual = np.abs(ratios - 1)
    usual[:, LOSS] = np.abs(predicted[:, LOSS] - measured[:, LOSS])
    return np.where(np.isnan(predicted[:, [MEAN]]) & np.isnan(usual), np.inf, usual)


def errors_by_statistic(
    predicted: tuple[Floats, Floats], measured: Floats, stated_s: Floats, networks: Ints, is_held_out: bool
) -> dict[str, Errors]:
    """`predicted` is without the equipment and with it. All arrays have the same rows."""
    before, after = (usual_errors(each, measured) for each in predicted)
    distances = _distances(predicted[1], measured, stated_s)
    found: dict[str, Errors] = {}
    for column, name in enumerate(TARGETS):
        rows = ~np.isnan(measured[:, column])
        if not rows.any():
            continue
        ends = [sign * _upper_end(sign * distances[rows, column], networks[rows]) for sign in (-1, 1)]
        lower, upper = ends if name == "loss" else np.exp(ends).tolist()
        usual = np.mean if name == "loss" else np.median
        count = int(rows.sum()) if is_held_out else 0
        found[name] = Errors(
            count, float(usual(before[rows, column])), float(usual(after[rows, column])), lower, upper
        )
    return found
