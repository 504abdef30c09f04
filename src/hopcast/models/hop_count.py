"""Baseline `hop-count`: the training median of the flows with the same number of hops.

A hop count that training did not see is interpolated between its neighbours, and beyond them takes
the nearest one's value.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hopcast.models.interface import Floats, Weights


def inputs(targets: Sequence[str]) -> list[str]:
    return ["hops"]


def fit(flows: pd.DataFrame, targets: Sequence[str]) -> Weights:
    medians = flows.groupby("hops")[list(targets)].median()
    return {"hops": medians.index.to_numpy(np.float64), "medians": medians.to_numpy(np.float64)}


def predict(weights: Weights, flows: pd.DataFrame, targets: Sequence[str]) -> Floats:
    columns = []
    for medians in weights["medians"].T:
        seen = ~np.isnan(medians)
        columns.append(np.interp(flows["hops"], weights["hops"][seen], medians[seen]))
    return np.column_stack(columns)
