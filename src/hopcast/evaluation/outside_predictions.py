"""Scoring a table that outside code made, as the predictions of any other model are."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from hopcast.base.errors import HopcastError, some
from hopcast.base.logs import warn
from hopcast.config.kinds.shared import ModelSettings
from hopcast.evaluation.held_out import predict_held_out
from hopcast.features.shards import Shards
from hopcast.formats.prediction_table import KEY, read_prediction_table
from hopcast.models.outside.prediction_file import as_weights
from hopcast.tables.latency_tables import FLOW_KEY
from hopcast.tables.table import key_names
from hopcast.trained.model_file import ModelHeader, TrainedModel
from hopcast.training.fold import Fold


def outside_predictions(
    settings: ModelSettings, targets: Sequence[str], shards: Shards, split: pd.DataFrame, probes: int = 0
) -> pd.DataFrame:
    """Rows of the predictions table, less `experiment`. Each seed and target needs every held-out flow."""
    (path,) = settings.own_files
    test = split[split["role"] == "test"].assign(fold=0)
    table = _held_out_rows(path, shards.select(test["network"]), settings.targets_among(targets))
    wanted = settings.targets or set(table["target"])
    own_targets = [target for target in targets if target in wanted]
    parts = []
    for seed, rows in table.groupby("seed"):
        header = ModelHeader(
            settings=settings, seed=seed, features=[], targets=own_targets, sources={}, training_networks=[]
        )
        parts.append(
            predict_held_out(TrainedModel(header, as_weights(rows, own_targets)), Fold(shards, test), probes)
        )
    scored = pd.concat(parts, ignore_index=True)
    missing = scored[scored["predicted"].isna()]
    if len(missing):
        raise HopcastError(
            f"{path} lacks {len(missing):,} predictions for held-out flows, "
            f"such as {key_names(missing, ('network', 'flow', 'target'))} with seed {missing['seed'].iloc[0]}"
        )
    if probes:  # they scale the predictions, as for any model without a use of its own for them
        return scored
    return scored.drop(columns=["lower", "upper"]).merge(table.drop(columns="predicted"), on=list(KEY))


def _held_out_rows(path: Path, test: Shards, targets: Sequence[str]) -> pd.DataFrame:
    table = read_prediction_table(path)
    for column, scored in (("target", targets), ("network", test.networks)):
        is_scored = table[column].isin(scored)
        others = table.loc[~is_scored, column].unique()
        if not is_scored.any():
            raise HopcastError(
                f"{path} has the {column} {some(others)}, and the experiment tests {some(scored)}"
            )
        if len(others):
            warn(
                f"{path}: the experiment does not test the {column} {some(others)}, "
                "so those rows are not scored"
            )
        table = table[is_scored]
    known = pd.MultiIndex.from_frame(test.flows()[list(FLOW_KEY)])
    is_stray = ~pd.MultiIndex.from_frame(table[list(FLOW_KEY)]).isin(known)
    if is_stray.any():
        raise HopcastError(f"{path} has flow {key_names(table[is_stray], FLOW_KEY)}, which no network has")
    return table
