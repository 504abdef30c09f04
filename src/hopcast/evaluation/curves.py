"""The points of learning curves, in the tables that have the column `training_networks`."""

from collections.abc import Iterator

import pandas as pd

from hopcast.training.splits import training_count

SIZE = "training_networks"


def size_at(point: int | str | None, split: pd.DataFrame) -> int | None:
    """Return the number that an entry of `training_networks` stands for. `all` is the smallest fold's."""
    return training_count(split) if isinstance(point, str) else point


def _sizes(table: pd.DataFrame) -> "pd.Series[int]":
    """0 outside a curve, and in a table of an earlier release."""
    return table.reindex(columns=[SIZE])[SIZE].astype(float).fillna(0).astype(int)


def each_point(table: pd.DataFrame) -> Iterator[tuple[str, int | None, pd.DataFrame]]:
    """Yield each experiment's name and rows; for a curve, those of each size. The size is None otherwise."""
    for experiment, rows in table.groupby("experiment", sort=False):
        sizes = _sizes(rows).to_numpy()
        for size in sorted(set(sizes.tolist())):
            yield str(experiment), size or None, rows[sizes == size]


def at_largest_size(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of each curve's last point, and all rows of the other experiments."""
    sizes = _sizes(table)
    return table[sizes.eq(sizes.groupby(table["experiment"].to_numpy()).transform("max")).to_numpy()]
