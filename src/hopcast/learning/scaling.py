"""Scaling a model's inputs and targets. It is fitted on the networks that the model is fitted on."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from hopcast.config.models import ScalingMethod
from hopcast.models.interface import Floats


class Scaling(BaseModel):
    """Per column: (x - offset) / scale, and then log(1 + x) where `log` is set. NaN stays NaN."""

    offset: list[float]
    scale: list[float]
    log: list[bool]

    @classmethod
    def fit(cls, values: Floats, units: Sequence[float | None], method: ScalingMethod) -> Self:
        """A column without a unit is a category, and stays as it is."""
        offsets, scales = [], []
        for (_, column), unit in zip(pd.DataFrame(values).items(), units, strict=True):
            low, spread = column.min(), column.max() - column.min()
            if unit is None or method == "log":
                offset, scale = 0.0, unit or 1.0
            elif not spread > 0:
                offset, scale = np.nan_to_num(low), unit
            elif method == "min-max":
                offset, scale = low, spread
            else:
                offset, scale = column.mean(), column.std(ddof=0)
            offsets.append(float(offset))
            scales.append(float(scale))
        return cls(offset=offsets, scale=scales, log=[method == "log" and unit is not None for unit in units])

    def apply(self, values: Floats) -> Floats:
        scaled = (values - np.array(self.offset)) / np.array(self.scale)
        scaled[:, self.log] = np.log1p(scaled[:, self.log])
        return scaled

    def invert(self, scaled: Floats) -> Floats:
        values = scaled.astype(np.float64)
        values[:, self.log] = np.expm1(values[:, self.log])
        return values * np.array(self.scale) + np.array(self.offset)
