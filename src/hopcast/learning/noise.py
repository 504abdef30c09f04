"""The noise floor: how far a second measurement of the same network lies from the first."""

import pandas as pd

from hopcast.latency_tables import FLOW_KEY
from hopcast.learning.evaluate import ALL_TARGETS
from hopcast.learning.metrics import mape_percent, mdape_percent


def noise_floor(
    labels: pd.DataFrame, repeats: pd.DataFrame, replays: pd.DataFrame, targets: dict[str, list[str]]
) -> pd.DataFrame:
    """Second measurements, scored like a model's predictions on each experiment's `targets`.

    The replays show the machine's noise. The repeats add that of random traffic, which no model foresees.
    """
    statistics, rows = sorted({target for own in targets.values() for target in own}), []
    for traffic, again in (("other random traffic", repeats), ("the same packets", replays)):
        first, second = (each.melt(list(FLOW_KEY), statistics) for each in (labels, again))
        pairs = first.merge(second, on=[*FLOW_KEY, "variable"]).dropna()
        for experiment, own in targets.items():
            for target in (ALL_TARGETS, *own):
                part = pairs[pairs["variable"].isin(own if target == ALL_TARGETS else [target])]
                errors = (
                    metric(part["value_x"], part["value_y"]) for metric in (mape_percent, mdape_percent)
                )
                rows.append((experiment, traffic, target, part["network"].nunique(), *errors))
    columns = ["experiment", "traffic", "target", "networks", "mape_percent", "mdape_percent"]
    return pd.DataFrame(rows, columns=columns).assign(labels=labels.attrs["source"])
