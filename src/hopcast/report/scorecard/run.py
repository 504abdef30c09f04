"""The results of a model that plays a part in a paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hopcast.base.error_measures import absolute_error, relative_error
from hopcast.base.errors import some
from hopcast.base.files import StrPath
from hopcast.evaluation.predictions import read_predictions
from hopcast.features.feature_tables import Features
from hopcast.features.shards import Shards
from hopcast.report.scorecard.rules import NotTestableError
from hopcast.tables.statistics import short_name
from hopcast.tables.table import Table, read_one_csv


@dataclass(frozen=True)
class Run:
    name: str
    """Like 'hvnet/bounds/nc-gnn'."""
    files: Mapping[str, Sequence[StrPath]]
    """By the names in its role's `tables`."""
    departures: Sequence[str] = ()
    """How it falls short of the paper's set-up."""

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Those with a label. Their `error` is relative and in percent, but the loss's is in points."""
        rows = read_predictions(self.files["predictions"]).dropna(subset="actual")
        is_loss = rows["target"] == "loss"
        error = absolute_error(rows["actual"], rows["predicted"])
        error[~is_loss] = relative_error(rows["actual"][~is_loss], rows["predicted"][~is_loss])
        return rows.assign(error=100 * error)

    def of(self, target: str) -> pd.DataFrame:
        """Return the predictions of one target."""
        return self.predictions[self.predictions["target"] == self.first_target_of(target)]

    def first_target_of(self, *choices: str) -> str:
        """Return the first of these targets that it predicts."""
        predicted = self.predictions["target"].unique()
        for target in choices:
            if target in predicted:
                return target
        raise NotTestableError(f"{self.name} does not predict {some(map(short_name, choices))}.")

    @cached_property
    def baseline(self) -> "Run":
        """The data set's first baseline, in the same experiment."""
        files = self.files["baseline"]
        return Run(read_predictions(files)["model"].iloc[0], {"predictions": files})

    @cached_property
    def features(self) -> Features:
        return Shards.at(self.files["features"]).joined()

    def with_flows(self, rows: pd.DataFrame, column: str) -> pd.DataFrame:
        """Return the rows with a column of their flows' features."""
        return rows.merge(self.features.flows[["network", "flow", column]], validate="many_to_one")

    def csv(self, name: str) -> pd.DataFrame:
        return read_one_csv(self.files[name])

    def parquet(self, name: str, table: Table) -> pd.DataFrame:
        return pd.concat(map(table.read, self.files[name]), ignore_index=True)

    def by_seed(self, table: pd.DataFrame, column: str, **wanted: str) -> "pd.Series[float]":
        """Return each seed's mean of a column, over the rows that have the wanted values."""
        chosen = np.all([table[key] == value for key, value in wanted.items()], axis=0)
        if not chosen.any():
            raise NotTestableError(f"{self.name} has no {column} for {some(wanted.values())}.")
        return table[chosen].groupby("seed")[column].mean()
