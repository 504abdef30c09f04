"""The errors of the featured model and its baselines, as the figures need them."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from hopcast.base.error_measures import relative_error
from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath
from hopcast.evaluation.predictions import PREDICTIONS


@dataclass(frozen=True)
class Errors:
    by_model: dict[str, pd.DataFrame]
    """Predictions with `error_percent`. The featured model comes first, and the others have its targets."""
    labels: str

    @classmethod
    def read(cls, paths: Sequence[StrPath]) -> "Errors":
        frames = [PREDICTIONS.read(path).dropna(subset="actual") for path in paths]
        if frames[0].empty:
            raise HopcastError(f"no flow in {paths[0]} has a label, so there is no error to draw")
        frames = [frame[frame["target"].isin(frames[0]["target"].unique())].copy() for frame in frames]
        for frame in frames:
            frame["error_percent"] = 100 * relative_error(frame["actual"], frame["predicted"])
        return cls({frame["model"].iloc[0]: frame for frame in frames}, frames[0].attrs["labels"])

    @property
    def model(self) -> str:
        return next(iter(self.by_model))

    @property
    def featured(self) -> pd.DataFrame:
        return self.by_model[self.model]

    @property
    def targets(self) -> list[str]:
        return list(self.featured["target"].unique())
