"""Baseline `spare-share`: the estimate of `features/spare_share.py`, times one factor for each statistic.

The factor is fitted as that of `scaled-simulation` is.
"""

from collections.abc import Sequence

import pandas as pd

from hopcast.base.arrays import Floats
from hopcast.features.spare_share import COLUMNS, over_spare_share
from hopcast.models.baselines.scaled_simulation import ScaledModel


class SpareShareModel(ScaledModel):
    def columns(self, targets: Sequence[str]) -> list[str]:
        return list(COLUMNS)

    def unscaled(self, flows: pd.DataFrame, targets: Sequence[str]) -> Floats:
        return over_spare_share(flows)[list(targets)].to_numpy()
