"""How a model's validation scores moved while it was trained. Its file keeps them."""

from collections.abc import Sequence

import pandas as pd
from pydantic import BaseModel


class CurvePoint(BaseModel):
    """One target's scores on the validation networks after an epoch. A score that is no number is None."""

    epoch: int
    """0 is the model that a fine-tuning starts from."""
    networks_shown: int
    """Since the start of the training, with repeats."""
    target: str
    r2: float | None = None
    mape_percent: float | None = None
    """For all targets but the loss."""
    mae_points: float | None = None
    """For the loss."""


def curve_table(curve: Sequence[CurvePoint]) -> pd.DataFrame:
    """Return a row for each point, with NaN for a score that it lacks."""
    table = pd.DataFrame([point.model_dump() for point in curve], columns=list(CurvePoint.model_fields))
    return table.astype(dict.fromkeys(["r2", "mape_percent", "mae_points"], float))
