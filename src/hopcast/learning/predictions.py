"""The table of predictions for held-out flows."""

from collections.abc import Sequence

import pandas as pd

from hopcast.files import StrPath
from hopcast.tables import COUNT, NUMBER, TEXT, Table, optional, required

PREDICTIONS = Table(
    "predictions",
    ("experiment", "model", "seed", "network", "flow", "target"),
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
    ),
)


def gather_predictions(parts: Sequence[StrPath], path: StrPath) -> None:
    frames = [PREDICTIONS.read(part) for part in parts]
    labels = dict.fromkeys(frame.attrs["labels"] for frame in frames)
    PREDICTIONS.write(pd.concat(frames, ignore_index=True), path, labels=" and ".join(labels))
