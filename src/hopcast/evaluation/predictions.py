"""The table of predictions for held-out flows."""

from collections.abc import Sequence

import pandas as pd

from hopcast.base.files import StrPath
from hopcast.tables.table import COUNT, NUMBER, TEXT, Table, all_sources, optional, required

PREDICTIONS = Table(
    "predictions",
    ("experiment", "training_networks", "model", "seed", "network", "flow", "target"),
    (
        required("experiment", TEXT),
        required("model", TEXT),
        required("seed", COUNT),
        required("network", TEXT),
        required("flow", TEXT),
        required("target", TEXT),
        optional("actual", NUMBER),
        required("predicted", NUMBER),
        optional("lower", NUMBER),
        optional("upper", NUMBER),
        optional("training_networks", COUNT),
    ),
)


def read_predictions(paths: Sequence[StrPath]) -> pd.DataFrame:
    """Several tables as one."""
    frames = [PREDICTIONS.read(path) for path in paths]
    rows = pd.concat(frames, ignore_index=True)
    rows.attrs = {"labels": all_sources(frame.attrs["labels"] for frame in frames)}
    return rows
