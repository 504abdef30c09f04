"""Baseline `scaled-simulation`: each simulated statistic times one factor.

The factor is the training median of label over simulation, which minimises the absolute log error.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hopcast.errors import HopcastError
from hopcast.features.tables import simulated
from hopcast.models.interface import Floats, Weights


def inputs(targets: Sequence[str]) -> list[str]:
    return [simulated(target) for target in targets]


def fit(flows: pd.DataFrame, targets: Sequence[str]) -> Weights:
    ratios = flows[list(targets)].to_numpy(np.float64) / flows[inputs(targets)].to_numpy(np.float64)
    if np.isnan(ratios).all(axis=0).any():
        raise HopcastError(
            "scaled-simulation needs every target in the simulation too, and this one lacks some"
        )
    return {"factors": np.nanmedian(ratios, axis=0)}


def predict(weights: Weights, flows: pd.DataFrame, targets: Sequence[str]) -> Floats:
    return flows[inputs(targets)].to_numpy(np.float64) * weights["factors"].astype(np.float64)
