"""A model for `hopcast predict`: with a card, and with intervals if its held-out errors can give it some."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from hopcast.config.study import Export
from hopcast.evaluation.curves import at_largest_size
from hopcast.evaluation.evaluate import ALL_TARGETS, measure_of
from hopcast.evaluation.held_out import prediction_rows
from hopcast.features.shards import Shards
from hopcast.tables.statistics import is_supported
from hopcast.trained.calibration import Intervals
from hopcast.trained.card import Card, Score
from hopcast.trained.extent import Extent
from hopcast.trained.intervals import calibrate
from hopcast.trained.migration import RetiredRange
from hopcast.trained.model_file import ModelHeader, TrainedModel
from hopcast.trained.own_simulation import with_equipment
from hopcast.trained.predictor import Predictor


def _scores(metrics: pd.DataFrame, model: str) -> list[Score]:
    rows = at_largest_size(metrics[metrics["model"] == model])
    if ALL_TARGETS in set(rows["target"]):
        rows = rows[rows["target"] == ALL_TARGETS]
    scores = []
    for row in rows.to_dict("records"):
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


@dataclass(frozen=True)
class Record:
    """A model's record on held-out networks."""

    metrics: pd.DataFrame
    predictions: pd.DataFrame


def export(
    name: str, settings: Export, trained: TrainedModel, features: Shards, record: Record
) -> TrainedModel:
    """The model with its card. `features` hold every network that it learnt from."""
    header = trained.header
    seen = features.select(header.seen_networks)
    equipment = _Equipment.of(seen)
    extent = Extent.of(seen, header.settings.knows_queues)
    extent.retired = RetiredRange.of(header.features, seen)
    card = Card(
        name=name,
        equipment=settings.equipment or header.sources["labels"],
        credit=settings.credit,
        networks=len(seen.networks),
        extent=extent,
        schedulers=sorted(equipment.schedulers),
        framings=sorted(equipment.framings),
        has_node_delays=any(equipment.node_delays_s),
        link_delays_s=(min(equipment.link_delays_s), max(equipment.link_delays_s)),
        node_delays_s=(min(equipment.node_delays_s), max(equipment.node_delays_s)),
        unsupported=[
            target for target in header.targets if not is_supported(target, equipment.typical_packets)
        ],
        scores=_scores(record.metrics, settings.model),
    )
    assert header.recipe
    # If its networks stated no buffer, its simulation's own stood in for unlimited ones only.
    recipe = header.recipe.model_copy(update={"keeps_stated_buffers": not equipment.has_buffers})
    additions = {
        "card": card,
        "recipe": header.settings.for_prediction(recipe),
        "intervals": header.intervals or _intervals(record.predictions, header),
    }
    return replace(trained, header=header.model_copy(update=additions))


@dataclass
class _Equipment:
    """What the networks of a training state."""

    schedulers: set[str] = field(default_factory=set)
    framings: set[str] = field(default_factory=set)
    link_delays_s: set[float] = field(default_factory=set)
    node_delays_s: set[float] = field(default_factory=set)
    has_buffers: bool = False
    typical_packets: float = np.nan

    @classmethod
    def of(cls, shards: Shards) -> "_Equipment":
        found = cls()
        packets = []
        for shard in shards:
            found.schedulers.update(shard.links["scheduler"])
            found.framings.update(shard.links["framing"])
            found.link_delays_s.update(shard.links["delay_s"])
            found.node_delays_s.update(shard.nodes["delay_s"])
            found.has_buffers |= bool(shard.queues[["buffer_packets", "buffer_bits"]].notna().any(axis=None))
            packets.append(shard.flows["packets"].astype(float).dropna())
        found.typical_packets = pd.concat(packets).median()
        return found


def sample_predictions(trained: TrainedModel, features: Shards) -> pd.DataFrame:
    """Predictions for the first network, without its labels, to check a copy of the model against."""
    (network,) = features.select(features.networks[:1])
    network = with_equipment(network, trained.header.equipment)
    return prediction_rows(Predictor(trained), network).assign(experiment="not held out", actual=np.nan)
