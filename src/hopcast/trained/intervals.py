"""90% intervals, by split conformal prediction on the log errors of networks that a model did not see.

Errors cluster by network, so the network is the unit and each has the same weight. A random flow of a new
network then passes each end at most 5% of the time, if 38 or more networks set the ends. An adaptive interval
first learns, by quantile regression, how its two sides depend on a few risks, such as the load of the busiest
node on the path. The networks that it learns this from take no part in setting the ends.
"""

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Floats
from hopcast.base.seeds import stream
from hopcast.features.feature_tables import Features
from hopcast.features.visits import Visits
from hopcast.trained.calibration import Intervals

Names = NDArray[np.str_]

MISS_SHARE = 0.05
# Under 38 networks the guarantee asks for a higher quantile, and at last for the one worst flow or more.
HIGHEST_LEVEL = 0.975
LEAST_FITTING_NETWORKS = 10
MAX_DEVIATIONS = 3.0
# In flows' worth of evidence against a risk's weight, so that a few flows give nearly plain intervals.
RIDGE_FLOWS = 100.0
LEAST_REACH = 1e-3


def risks(features: Features, predicted: Floats) -> Floats:
    """What may widen an interval, as [flows, risks]: a flow's length, latency and rate, and its loads."""
    loads = []
    for network in features.each_network():
        visits = Visits.of(network)
        node_bps = visits.per_node(network.flows["rate_bps"].to_numpy())
        busiest_bps = np.zeros(len(network.flows))
        np.maximum.at(busiest_bps, visits.flow, node_bps[visits.node])
        loads.append(np.column_stack([busiest_bps, np.full(len(busiest_bps), node_bps.sum())]))
    hops, rate_bps, utilisation = (
        features.flows[["hops", "rate_bps", "max_link_utilisation"]].to_numpy(np.float64).T
    )
    per_visit = np.log(predicted).mean(axis=1) - np.log(hops + 1)
    return np.column_stack([np.log(hops), per_visit, np.log(rate_bps), utilisation, np.vstack(loads)])


def is_for_fitting(networks: Names) -> NDArray[np.bool_]:
    """Marks the entries of a random third of the networks, or none if those are too few to learn from."""
    names = np.unique(networks)
    count = len(names) // 3
    if count < LEAST_FITTING_NETWORKS:
        count = 0
    return np.isin(networks, stream(0, "interval widths").permutation(names)[:count])


def _shares(networks: Names) -> Floats:
    """Each entry's share of its network."""
    _, numbers, counts = np.unique(networks, return_inverse=True, return_counts=True)
    return 1 / counts[numbers]


def conformal_factor(scores: Floats, networks: Names) -> float:
    """What all but 5% of a new network's scores stay under. `networks` names that of each score.

    The new network counts as one more, with scores above all the others'.
    """
    known = ~np.isnan(scores)
    scores = scores[known]
    networks = networks[known]
    level = (1 - MISS_SHARE) * (1 + 1 / len(np.unique(networks)))
    factor = np.quantile(scores, min(level, HIGHEST_LEVEL), weights=_shares(networks), method="inverted_cdf")
    return max(float(factor), LEAST_REACH)


def _design(intervals: Intervals, values: Floats) -> Floats:
    scaled = (values - np.array(intervals.risk_means)) / np.array(intervals.risk_deviations)
    return np.column_stack([np.clip(scaled, -MAX_DEVIATIONS, MAX_DEVIATIONS), np.ones(len(values))])


def _fit_widths(design: Floats, errors: Floats, networks: Names) -> Floats:
    """The weights under which exp(design @ weights) is nearest to the errors' 95% quantile."""
    from scipy.optimize import minimize  # slow to load, and only training needs it

    shares = _shares(networks) / _shares(networks).mean()
    start = np.zeros(design.shape[1])
    start[-1] = np.log(max(np.quantile(errors, 1 - MISS_SHARE), LEAST_REACH))
    ridge = np.full(len(start), RIDGE_FLOWS * np.exp(start[-1]))
    ridge[-1] = 0

    def cost(weights: Floats) -> tuple[float, Floats]:
        reach = np.exp(design @ weights)
        value = shares @ (reach + np.maximum(errors - reach, 0) / MISS_SHARE) + ridge @ weights**2
        slopes = shares * reach * (1 - (errors > reach) / MISS_SHARE)
        return value, design.T @ slopes + 2 * ridge * weights

    return minimize(cost, start, jac=True, method="L-BFGS-B", bounds=[(-8, 3)] * len(start)).x


def _side(design: Floats, errors: Floats, networks: Names) -> list[float]:
    """The weights of one side of the intervals."""
    rows = np.flatnonzero(~np.isnan(errors))
    weights = np.zeros(design.shape[1])
    is_fitting = is_for_fitting(networks[rows])
    if len(weights) > 1 and is_fitting.any():
        fitting = rows[is_fitting]
        weights = _fit_widths(design[fitting], errors[fitting], networks[fitting])
        rows = rows[~is_fitting]
    weights[-1] += np.log(conformal_factor(errors[rows] / np.exp(design[rows] @ weights), networks[rows]))
    return weights.tolist()


def calibrate(errors: Floats, networks: Names, values: Floats | None = None) -> Intervals:
    """Intervals from `errors` [flows, targets], which are log(actual / predicted) or NaN.

    `networks` names each flow's network, and `values` are the flows' risks.
    """
    values = np.empty((len(errors), 0)) if values is None else values
    spread = np.where(values.std(axis=0) > 1e-9 * np.abs(values.mean(axis=0)), values.std(axis=0), 1)
    intervals = Intervals(
        risk_means=values.mean(axis=0).tolist(), risk_deviations=spread.tolist(), down=[], up=[]
    )
    design = _design(intervals, values)
    intervals.down = [_side(design, -column, networks) for column in errors.T]
    intervals.up = [_side(design, column, networks) for column in errors.T]
    return intervals


def interval_reaches(intervals: Intervals, features: Features, predicted: Floats) -> tuple[Floats, Floats]:
    """How far the logarithm's interval reaches down and up, each as [flows, targets]."""
    values = risks(features, predicted) if intervals.risk_means else np.empty((len(predicted), 0))
    design = _design(intervals, values)
    return np.exp(design @ np.transpose(intervals.down)), np.exp(design @ np.transpose(intervals.up))
