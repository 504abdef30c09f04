"""Asking a trained model about networks that it did not learn from."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hopcast.base.files import StrPath
from hopcast.base.seeds import stream
from hopcast.features.feature_tables import Features
from hopcast.features.labels import usable_labels
from hopcast.features.shards import Shards
from hopcast.tables.statistics import LATENCIES
from hopcast.trained.model_file import TrainedModel
from hopcast.trained.predictor import Predictor
from hopcast.training.fold import Fold
from hopcast.training.splits import SPLIT


def load_runs(
    models: Sequence[StrPath],
    folds: Sequence[int],
    features: Iterable[StrPath],
    split: StrPath,
    plugin: str | None,
) -> Iterator[tuple[TrainedModel, Fold]]:
    """Each model file, with the fold that it is tested on."""
    shards = Shards.at(features)
    table = SPLIT.read(split)
    for path, number in zip(models, folds, strict=True):
        yield TrainedModel.load(path, Path(plugin) if plugin else None), Fold(shards, table, number)


def predict_held_out(trained: TrainedModel, fold: Fold, probes: int = 0) -> pd.DataFrame:
    """Rows of the predictions table, less `experiment`. The flows that serve as probes have none."""
    predictor = Predictor(trained)
    test = fold.held_out(trained)
    parts = test.each_network() if probes else test
    rows = [prediction_rows(predictor, part, random_probes(part, probes)) for part in parts]
    return pd.concat(rows, ignore_index=True)


def random_probes(network: Features, count: int, draw: int = 0) -> list[int]:
    """The numbers of the flows to measure. They are the same for every model, and never all."""
    order = stream(draw, "probes", network.networks[0]).permutation(len(network.flows))
    return order[: min(count, len(order) - 1)].tolist()


def prediction_rows(predictor: Predictor, test: Features, probes: Sequence[int] = ()) -> pd.DataFrame:
    """A row for each usable label, and one for each target of a network that has no label at all.

    Where the labels' source capped the latency, so is the prediction: it says what that source would report.
    """
    header = predictor.trained.header
    flows = test.flows
    actual = usable_labels(flows, header.targets, with_clipped_means=True)
    is_probe = np.isin(np.arange(len(flows)), probes)[:, None]
    answer = predictor.answer(test, np.where(is_probe, actual, np.nan))
    predicted = answer.predicted
    if any(latencies := [target in LATENCIES for target in header.targets]):
        predicted[:, latencies] = np.fmin(predicted[:, latencies], flows[["clip_s"]].to_numpy(np.float64))
    unlabelled = ~flows["network"].isin(flows["network"].to_numpy()[~np.isnan(actual).all(axis=1)]).to_numpy()
    rows = pd.DataFrame(
        {
            "model": header.settings.name,
            "seed": header.seed,
            "network": np.repeat(flows["network"].to_numpy(), len(header.targets)),
            "flow": np.repeat(flows["flow"].to_numpy(), len(header.targets)),
            "target": header.targets * len(flows),
            "actual": actual.ravel(),
            "predicted": predicted.ravel(),
            "lower": answer.lower.ravel(),
            "upper": answer.upper.ravel(),
        }
    )
    rows.loc[rows["target"] == "loss", ["lower", "upper"]] = (
        np.nan
    )  # it is often 0, and has no interval of ratios
    return rows[((~np.isnan(actual) | unlabelled[:, None]) & ~is_probe).ravel()]
