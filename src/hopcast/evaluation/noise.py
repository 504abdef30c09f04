"""The noise floor: how far a second measurement of the same network lies from the first."""

import pandas as pd

from hopcast.base.error_measures import mape_percent, mdape_percent
from hopcast.evaluation.evaluate import ALL_TARGETS
from hopcast.tables.latency_tables import FLOW_KEY
from hopcast.tables.statistics import LATENCIES


def noise_floor(
    labels: pd.DataFrame, repeats: pd.DataFrame, replays: pd.DataFrame, targets: dict[str, list[str]]
) -> pd.DataFrame:
    """Second measurements, scored like a model on the latencies among each experiment's `targets`.

    The replays show the machine's noise. The repeats add that of random traffic, which no model foresees.
    """
    targets = {name: [target for target in own if target in LATENCIES] for name, own in targets.items()}
    statistics = sorted({target for own in targets.values() for target in own})
    rows = []
    for traffic, again in (("other random traffic", repeats), ("the same packets", replays)):
        first, second = (each.melt(list(FLOW_KEY), statistics) for each in (labels, again))
        pairs = first.merge(second, on=[*FLOW_KEY, "variable"]).dropna()
        for experiment, own in targets.items():
            for target in (ALL_TARGETS, *own) if own else ():
                part = pairs[pairs["variable"].isin(own if target == ALL_TARGETS else [target])]
                errors = (
                    metric(part["value_x"], part["value_y"]) for metric in (mape_percent, mdape_percent)
                )
                rows.append((experiment, traffic, target, part["network"].nunique(), *errors))
    columns = ["experiment", "traffic", "target", "networks", "mape_percent", "mdape_percent"]
    return pd.DataFrame(rows, columns=columns).assign(labels=labels.attrs["source"])
