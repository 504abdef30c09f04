"""What each input contributes to each target, by Captum's integrated gradients."""

import pandas as pd
import torch
from captum.attr import IntegratedGradients
from torch import Tensor

from hopcast.features.feature_tables import Features
from hopcast.models.batch import Batch
from hopcast.trained.inference import GraphPredictor
from hopcast.trained.model_file import TrainedModel

STEPS = 24


def attribute(trained: TrainedModel, test: Features) -> pd.DataFrame:
    """A row per target and group of inputs: the absolute attribution, summed over the nodes, per flow.

    What is attributed is the sum of the scaled predictions. The reference is the same graph with the same
    categories and every number at a scaled 0, which under `log-robust` is its training median.
    """
    predictor = GraphPredictor(trained)
    batch = Batch.join(predictor.scaled(predictor.graphs(test)))
    reference = batch.x * torch.tensor([feature.unit is None for feature in predictor.inputs])

    def summed_predictions(x: Tensor) -> Tensor:
        return predictor.outputs(Batch(x[0], batch.edges, batch.flow_nodes)).sum(0, keepdim=True)

    method = IntegratedGradients(summed_predictions)
    rows = []
    for number, target in enumerate(trained.header.targets):
        shares = method.attribute(
            batch.x[None], reference[None], number, n_steps=STEPS, internal_batch_size=1
        )[0]
        for group in dict.fromkeys(feature.group for feature in predictor.inputs if feature.unit is not None):
            columns = [column for column, feature in enumerate(predictor.inputs) if feature.group == group]
            rows.append((target, group, shares[:, columns].sum(1).abs().sum().item() / len(batch.flow_nodes)))
    return pd.DataFrame(rows, columns=["target", "input", "attribution"]).assign(
        model=predictor.settings.name, seed=trained.header.seed, labels=test.sources["labels"]
    )
