"""Which labels can be learnt from, and scored against."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hopcast.base.errors import HopcastError, some

# BNNetSimulator's percentiles come from a histogram, so a capped one may read just under the cap.
_AT_CLIP = 0.9995


def is_clipped(flows: pd.DataFrame) -> NDArray[np.bool_]:
    """Flows whose source capped the latency of at least a tenth of their packets."""
    if "clip_s" not in flows:
        return np.zeros(len(flows), np.bool_)
    return (flows["p90_s"] >= _AT_CLIP * flows["clip_s"]).to_numpy()


def usable_labels(
    flows: pd.DataFrame, targets: Sequence[str], with_clipped_means: bool = False
) -> NDArray[np.float64]:
    """[flows, targets]. NaN where a label is missing or clipped, or is a time of zero."""
    labels = flows[list(targets)].to_numpy(np.float64, copy=True)
    clipped = is_clipped(flows)
    for column, target in zip(labels.T, targets, strict=True):
        if target != "loss":
            column[column <= 0] = np.nan
            column[clipped & (target != "mean_s" or not with_clipped_means)] = np.nan
    return labels


def require_labels(labels: NDArray[np.float64], targets: Sequence[str]) -> None:
    if lacking := [
        target for target, column in zip(targets, labels.T, strict=True) if np.isnan(column).all()
    ]:
        raise HopcastError(f"no training flow has a label for {some(lacking)}")
