"""The errors of the featured model and the others of its experiment, as the figures need them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hopcast.base.arrays import Floats
from hopcast.base.error_measures import relative_error
from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath
from hopcast.evaluation.predictions import PREDICTIONS
from hopcast.report.model_colours import SIM2HW_PAPER
from hopcast.report.style import US_PER_S
from hopcast.tables.statistics import DURATIONS, LATENCIES, short_name

RESAMPLES = 200
# An error with the ends of its interval.
BAND = ["error_percent", "error_low_percent", "error_high_percent"]


def interval(rows: pd.DataFrame, statistic: Callable[[Floats], Floats | np.floating]) -> Floats:
    """The two ends of the 95% interval of a statistic of the errors, over resampled networks."""
    networks = [own.to_numpy() for _, own in rows.groupby("network")["error_percent"]]
    picks = np.random.default_rng(0).integers(len(networks), size=(RESAMPLES, len(networks)))
    values = [statistic(np.concatenate([networks[each] for each in own])) for own in picks]
    ends: Floats = np.quantile(values, [0.025, 0.975], axis=0)
    return ends


def _read_paper(path: StrPath) -> pd.DataFrame:
    file = pd.read_csv(Path(path))
    return pd.DataFrame(
        {
            "model": SIM2HW_PAPER,
            "network": "nw-" + file["topo_num"].astype(str),
            "flow": "f" + file["flow_num"].astype(str),
            "target": file["target"].map({short_name(name): name for name in LATENCIES}),
            "actual": file["label"] / US_PER_S,
            "predicted": file["prediction"] / US_PER_S,
        }
    )


def _flows(rows: pd.DataFrame) -> set[tuple[str, str]]:
    return set(zip(rows["network"], rows["flow"], strict=True))


@dataclass(frozen=True)
class Errors:
    by_model: dict[str, pd.DataFrame]
    """Predictions with `error_percent`. The featured model comes first, and the others have its targets."""
    labels: str

    @classmethod
    def read(cls, paths: Sequence[StrPath], paper_paths: Sequence[StrPath] = ()) -> "Errors":
        """Read each model's predictions. Those of Sim2HW's paper join them if they have the same flows."""
        frames = [PREDICTIONS.read(path).dropna(subset="actual") for path in paths]
        targets = set(frames[0]["target"].unique()).intersection(DURATIONS)
        if not targets:
            raise HopcastError(f"no time in {paths[0]} has a label, so there is no error to draw")
        frames += [rows for rows in map(_read_paper, paper_paths) if _flows(rows) == _flows(frames[0])]
        frames = [frame[frame["target"].isin(targets)].copy() for frame in frames]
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

    def targets(self, chosen: Sequence[str] | None = None) -> list[str]:
        """Return those of the chosen targets that the featured model has, or else all that it has."""
        own = list(self.featured["target"].unique())
        return [target for target in chosen or () if target in own] or own
