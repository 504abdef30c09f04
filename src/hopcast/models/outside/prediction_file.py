"""Model `predictions`: it looks each flow up in a table that outside code made."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hopcast.base.arrays import Floats
from hopcast.features.feature_tables import Features
from hopcast.models.family import Formula, Weights
from hopcast.tables.latency_tables import FLOW_KEY


def as_weights(rows: pd.DataFrame, targets: Sequence[str]) -> Weights:
    """One seed's rows of such a table, in the form that the model reads."""
    table = rows.pivot(index=list(FLOW_KEY), columns="target", values="predicted").reindex(
        columns=list(targets)
    )
    return {"flows": table.index.to_frame().to_numpy(), "predicted": table.to_numpy(np.float64)}


class PredictionFileModel(Formula):
    def columns(self, targets: Sequence[str]) -> list[str]:
        return list(FLOW_KEY)

    def predict(self, weights: Weights, features: Features, targets: Sequence[str]) -> Floats:
        """NaN where the table has no row."""
        table = pd.DataFrame(weights["predicted"], pd.MultiIndex.from_arrays(list(weights["flows"].T)))
        wanted = pd.MultiIndex.from_frame(features.flows[list(FLOW_KEY)])
        return table.reindex(wanted).to_numpy(np.float64, copy=True)
