"""A model for `hopcast predict`: with a card, and with intervals if its held-out errors can give it some."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hopcast.config.bounds import BuiltinBound
from hopcast.config.simulate import BuiltinSimulation
from hopcast.config.study import Export
from hopcast.features.extent import Extent
from hopcast.features.shards import Shards
from hopcast.learning.answers import Predictor
from hopcast.learning.calibration import Intervals
from hopcast.learning.card import Card, Score
from hopcast.learning.evaluate import ALL_TARGETS, measure_of
from hopcast.learning.intervals import calibrate
from hopcast.learning.model_file import ModelHeader, TrainedModel
from hopcast.learning.runs import prediction_rows
from hopcast.statistics import is_supported


def _scores(metrics: pd.DataFrame, model: str, experiments: list[str]) -> list[Score]:
    rows = metrics[(metrics["model"] == model) & metrics["experiment"].isin(experiments)]
    scores = []
    for row in (rows[rows["target"] == ALL_TARGETS] if ALL_TARGETS in set(rows["target"]) else rows).to_dict(
        "records"
    ):
        measure, unit = measure_of(row["target"])
        scores.append(
            Score(
                **{key: row[key] for key in ("experiment", "target", "networks", "seeds")},
                error=row[f"{measure}_{unit}"],
                median_error=None if measure == "mae" else row["mdape_percent"],
                baseline=row["best_baseline"],
                baseline_error=row[f"{measure}_{unit}"] - row[f"{measure}_gap_points"],
                beats_baseline=row[f"{measure}_gap_high_points"] < 0,
            )
        )
    return scores


def _intervals(predictions: pd.DataFrame, header: ModelHeader) -> Intervals | None:
    """Intervals from the held-out errors of the exported seed. None if a target has no label.

    A loss is often 0, so it has no interval of ratios; the one that it gets here is never shown.
    """
    rows = predictions[predictions["seed"] == header.seed].dropna(subset="actual")
    parts = []
    for target in header.targets:
        own = rows[rows["target"] == target]
        if own.empty:
            return None
        ratios = np.ones(len(own)) if target == "loss" else (own["actual"] / own["predicted"]).to_numpy()
        parts.append(calibrate(np.log(ratios)[:, None], own["network"].to_numpy(str)))
    return Intervals(down=[part.down[0] for part in parts], up=[part.up[0] for part in parts])


def export(
    name: str,
    settings: Export,
    trained: TrainedModel,
    features: Shards,
    engines: tuple[BuiltinSimulation, BuiltinBound],
    metrics: pd.DataFrame,
    predictions: pd.DataFrame,
) -> TrainedModel:
    """`predictions` are the model's held-out ones. `features` hold every network that it learnt from."""
    header, seen = trained.header, features.select(trained.header.seen_networks)
    schedulers: set[str] = set()
    link_delays_s: set[float] = set()
    node_delays_s: set[float] = set()
    packets = []
    for shard in seen:
        schedulers |= set(shard.links["scheduler"])
        link_delays_s |= set(shard.links["delay_s"])
        node_delays_s |= set(shard.nodes["delay_s"])
        packets.append(shard.flows["packets"].astype(float).dropna())
    typical_packets = pd.concat(packets).median()
    card = Card(
        name=name,
        equipment=settings.equipment or header.sources["labels"],
        credit=settings.credit,
        networks=len(seen.networks),
        simulation=engines[0],
        bound=engines[1],
        extent=Extent.of(seen, bool(header.settings.needs_queues)),
        schedulers=sorted(schedulers),
        has_node_delays=any(node_delays_s),
        link_delays_s=(min(link_delays_s), max(link_delays_s)),
        node_delays_s=(min(node_delays_s), max(node_delays_s)),
        unsupported=[target for target in header.targets if not is_supported(target, typical_packets)],
        scores=_scores(metrics, settings.model, list(predictions["experiment"].unique())),
    )
    intervals = header.intervals or _intervals(predictions, header)
    return replace(trained, header=header.model_copy(update={"card": card, "intervals": intervals}))


def sample_predictions(trained: TrainedModel, features: Shards) -> pd.DataFrame:
    """Of the first network, without its labels, to check a copy of the model against."""
    (network,) = features.select(features.networks[:1])
    return prediction_rows(Predictor(trained), network).assign(experiment="not held out", actual=np.nan)
