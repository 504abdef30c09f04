"""The errors of the featured model and the others of its experiment, as the figures need them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hopcast.base.arrays import Floats
from hopcast.base.error_measures import relative_error
from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath
from hopcast.evaluation.predictions import PREDICTIONS

RESAMPLES = 200


def interval(rows: pd.DataFrame, statistic: Callable[[Floats], Floats | np.floating]) -> Floats:
    """The two ends of the 95% interval of a statistic of the errors, over resampled networks."""
    networks = [own.to_numpy() for _, own in rows.groupby("network")["error_percent"]]
    picks = np.random.default_rng(0).integers(len(networks), size=(RESAMPLES, len(networks)))
    values = [statistic(np.concatenate([networks[each] for each in own])) for own in picks]
    ends: Floats = np.quantile(values, [0.025, 0.975], axis=0)
    return ends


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
        frames = [frame for frame in frames if len(frame)]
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
