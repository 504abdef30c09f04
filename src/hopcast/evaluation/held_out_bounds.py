"""The bounds that a network-calculus GNN is given on its held-out networks, beside their labels."""

from collections.abc import Iterable

import pandas as pd

from hopcast.bounds.bounds_table import HELD_OUT_BOUNDS
from hopcast.config.kinds.nc_gnn import NcGnn
from hopcast.config.service_curves import FittedBounds
from hopcast.features.labels import usable_labels
from hopcast.models.path.fitted_bounds import with_fitted_bounds
from hopcast.trained.model_file import TrainedModel
from hopcast.training.fold import Fold


def held_out_bounds(runs: Iterable[tuple[TrainedModel, Fold]]) -> pd.DataFrame:
    """A row for each held-out flow. The fit needs no seed, so each fold's first model stands for all."""
    first_seeds: dict[int | None, tuple[TrainedModel, Fold]] = {}
    for trained, fold in runs:
        first_seeds.setdefault(fold.number, (trained, fold))
    parts = []
    for trained, fold in first_seeds.values():
        settings = trained.header.settings
        assert isinstance(settings, NcGnn)
        aim = settings.fitted_bounds or FittedBounds()
        for network in fold.held_out(trained).each_network():
            flows = (with_fitted_bounds(network, aim.curves) if aim.curves else network).flows
            parts.append(
                flows.assign(
                    fitted=aim.curves is not None,
                    statistic=aim.statistic,
                    share=aim.share,
                    actual_s=usable_labels(flows, [aim.statistic])[:, 0],
                )[HELD_OUT_BOUNDS.columns]
            )
    return pd.concat(parts, ignore_index=True)
