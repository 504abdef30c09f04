"""Likely values from queueing theory, for the flows that bounds settle and that are not simulated."""

import numpy as np
import pandas as pd

from hopcast.answers.answer import Answer, Basis, Estimate, Interval
from hopcast.answers.forecast_table import ESTIMATED
from hopcast.base.arrays import Flags
from hopcast.network.model import Network
from hopcast.predict.prediction import Prediction
from hopcast.predict.slowest_hop import hop_columns
from hopcast.queueing.mg1_estimates import MG1Estimates
from hopcast.simulate.timescales import idle_hops_s


def estimated(network: Network, is_wanted: Flags) -> Prediction:
    """Its intervals say nothing. Those that are shown come from the distance and the bounds."""
    count = len(network.flows)
    estimates = MG1Estimates(network)
    idle_s = idle_hops_s(network)
    wanted = np.flatnonzero(is_wanted).tolist()
    values = pd.DataFrame([estimates.statistics(index) for index in wanted], wanted).reindex(range(count))
    hops = [hop_columns(network, index, idle_s[index] + [*estimates.waits_s(index), 0]) for index in wanted]
    unknown = Interval.unknown(count)
    statistics = {name: Estimate.of(values[name].to_numpy(), unknown, unknown) for name in values.columns}
    least_s = values["min_s"].to_numpy()
    statistics["min_s"] = Estimate.of(least_s, Interval(least_s, least_s), unknown)
    details = pd.DataFrame(hops, wanted).reindex(range(count)).assign(method=ESTIMATED)
    return Prediction.of(Answer.of(Basis.ESTIMATE, count, statistics=statistics), details)
