"""90% intervals, by split conformal prediction on the log errors of networks that a model did not see.

Each side misses 5% of those flows. An adaptive interval first learns, by quantile regression, how its two
sides depend on a few risks, such as the load of the busiest node on the path.
"""

import numpy as np

from hopcast.features.tables import Features
from hopcast.features.visits import Visits
from hopcast.learning.calibration import Intervals
from hopcast.models.interface import Floats

MISS_SHARE = 0.05
MAX_DEVIATIONS = 3.0
# In flows' worth of evidence against a risk's weight, so that a few networks give plain intervals.
RIDGE_FLOWS = 100.0
LEAST_REACH = 1e-3


def risks(features: Features, predicted: Floats) -> Floats:
    """[flows, risks]"""
    loads = []
    for network in features.each_network():
        visits = Visits.of(network)
        node_bps, busiest_bps = (
            visits.per_node(network.flows["rate_bps"].to_numpy()),
            np.zeros(len(network.flows)),
        )
        np.maximum.at(busiest_bps, visits.flow, node_bps[visits.node])
        loads.append(np.column_stack([busiest_bps, np.full(len(busiest_bps), node_bps.sum())]))
    hops, rate_bps, utilisation = (
        features.flows[["hops", "rate_bps", "max_link_utilisation"]].to_numpy(np.float64).T
    )
    per_visit = np.log(predicted).mean(axis=1) - np.log(hops + 1)
    return np.column_stack([np.log(hops), per_visit, np.log(rate_bps), utilisation, np.vstack(loads)])


def conformal_factor(scores: Floats) -> float:
    """What all but 5% of new scores stay under. Fewer than 19 give only their largest."""
    known = np.sort(scores[~np.isnan(scores)])
    rank = int(np.ceil((len(known) + 1) * (1 - MISS_SHARE)))
    return max(float(known[min(rank, len(known)) - 1]), LEAST_REACH)


def _design(intervals: Intervals, values: Floats) -> Floats:
    scaled = (values - np.array(intervals.risk_means)) / np.array(intervals.risk_deviations)
    return np.column_stack([np.clip(scaled, -MAX_DEVIATIONS, MAX_DEVIATIONS), np.ones(len(values))])


def _side(design: Floats, errors: Floats) -> list[float]:
    design, errors = design[~np.isnan(errors)], errors[~np.isnan(errors)]
    weights = np.zeros(design.shape[1])
    if len(weights) > 1:
        from scipy.optimize import minimize  # slow to load, and only training needs it

        weights[-1] = np.log(conformal_factor(errors))
        ridge = RIDGE_FLOWS * np.exp(weights[-1]) * (np.arange(len(weights)) < len(weights) - 1)

        def cost(w: Floats) -> tuple[float, Floats]:
            reach = np.exp(design @ w)
            value = (reach + np.maximum(errors - reach, 0) / MISS_SHARE).sum() + ridge @ w**2
            return value, design.T @ (reach * (1 - (errors > reach) / MISS_SHARE)) + 2 * ridge * w

        weights = minimize(cost, weights, jac=True, method="L-BFGS-B", bounds=[(-8, 3)] * len(weights)).x
    weights[-1] += np.log(conformal_factor(errors / np.exp(design @ weights)))
    return weights.tolist()


def calibrate(errors: Floats, values: Floats | None = None) -> Intervals:
    """`errors` [flows, targets] are log(actual / predicted), or NaN. `values` are the flows' risks."""
    values = np.empty((len(errors), 0)) if values is None else values
    spread = np.where(values.std(axis=0) > 1e-9 * np.abs(values.mean(axis=0)), values.std(axis=0), 1)
    intervals = Intervals(
        risk_means=values.mean(axis=0).tolist(), risk_deviations=spread.tolist(), down=[], up=[]
    )
    design = _design(intervals, values)
    intervals.down, intervals.up = ([_side(design, sign * column) for column in errors.T] for sign in (-1, 1))
    return intervals


def reaches(intervals: Intervals, features: Features, predicted: Floats) -> tuple[Floats, Floats]:
    """`down` and `up`, each [flows, targets]."""
    values = risks(features, predicted) if intervals.risk_means else np.empty((len(predicted), 0))
    design = _design(intervals, values)
    return np.exp(design @ np.transpose(intervals.down)), np.exp(design @ np.transpose(intervals.up))
