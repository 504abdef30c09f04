"""The noise floor: how far a second measurement of the same network lies from the first."""

import pandas as pd

from hopcast.latency_tables import FLOW_KEY
from hopcast.learning.evaluate import ALL_TARGETS
from hopcast.learning.metrics import mape_percent, mdape_percent


def noise_floor(labels: pd.DataFrame, repeats: pd.DataFrame, targets: dict[str, list[str]]) -> pd.DataFrame:
    """The repeats, scored like a model's predictions on each experiment's `targets`."""
    first, second = (
        each.melt(list(FLOW_KEY), sorted({t for own in targets.values() for t in own}))
        for each in (labels, repeats)
    )
    pairs, rows = first.merge(second, on=[*FLOW_KEY, "variable"]).dropna(), []
    for experiment, own in targets.items():
        for target in (ALL_TARGETS, *own):
            part = pairs[pairs["variable"].isin(own if target == ALL_TARGETS else [target])]
            errors = (metric(part["value_x"], part["value_y"]) for metric in (mape_percent, mdape_percent))
            rows.append((experiment, target, part["network"].nunique(), *errors))
    table = pd.DataFrame(rows, columns=["experiment", "target", "networks", "mape_percent", "mdape_percent"])
    return table.assign(labels=labels.attrs["source"])
