"""Scaling a model's inputs and targets. It is fitted on the networks that the model is fitted on."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from hopcast.base.arrays import Floats
from hopcast.config.kinds.shared import ScalingMethod

# Values that differ by less than this share of the largest are the same, but for their rounding.
_ROUNDING = 1e-9


class Scaling(BaseModel):
    """Per column: x / unit; then log(1 + x) where `log` is set; then (x - offset) / scale. NaN stays NaN."""

    unit: list[float]
    log: list[bool]
    offset: list[float]
    scale: list[float]

    @classmethod
    def fit(cls, values: Floats, units: Sequence[float | None], method: ScalingMethod) -> Self:
        """A column without a unit is a category, and stays as it is."""
        scaling = cls(
            unit=[unit or 1.0 for unit in units],
            log=[method.startswith("log") and unit is not None for unit in units],
            offset=[0.0] * len(units),
            scale=[1.0] * len(units),
        )
        for index, (_, column) in enumerate(pd.DataFrame(scaling.apply(values)).items()):
            if units[index] is None or method == "log":
                continue
            low = column.min()
            spread = column.max() - column.min()
            rounding = _ROUNDING * column.abs().max()
            if not spread > rounding:
                scaling.offset[index] = float(np.nan_to_num(low))
            elif method == "min-max":
                scaling.offset[index] = float(low)
                scaling.scale[index] = float(spread)
            elif method == "log-robust":
                first, median, third = column.quantile([0.25, 0.5, 0.75])
                scaling.offset[index] = median
                scaling.scale[index] = third - first if third - first > rounding else float(spread)
            else:
                scaling.offset[index] = float(column.mean())
                scaling.scale[index] = float(column.std(ddof=0))
        return scaling

    def apply(self, values: Floats) -> Floats:
        scaled = values / np.array(self.unit)
        scaled[:, self.log] = np.log1p(scaled[:, self.log])
        return (scaled - np.array(self.offset)) / np.array(self.scale)

    def invert(self, scaled: Floats) -> Floats:
        values = scaled.astype(np.float64) * np.array(self.scale) + np.array(self.offset)
        values[:, self.log] = np.expm1(values[:, self.log])
        return values * np.array(self.unit)
