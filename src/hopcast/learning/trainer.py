"""The trainer of all graph models. It is handed the training networks and nothing else."""

from collections.abc import Sequence

import numpy as np
import torch

from hopcast.config.models import Model, NeuralSettings
from hopcast.errors import HopcastError
from hopcast.features.tables import Features
from hopcast.learning.graphs import Batch, build_graphs, infer, to_latencies
from hopcast.learning.losses import Loss
from hopcast.learning.metrics import mape_percent
from hopcast.learning.model_file import ModelHeader, TrainedModel, Validation
from hopcast.learning.scaling import Scaling
from hopcast.learning.splits import set_aside_validation
from hopcast.logs import log
from hopcast.models.interface import Weights, graph_model
from hopcast.seeds import stream

LATENCY_UNIT_S = 1e-6


def train(features: Features, settings: Model, targets: Sequence[str], seed: int) -> TrainedModel:
    """Adam on the scaled targets. Keeps the epoch with the best validation MAPE."""
    assert isinstance(settings, NeuralSettings)
    torch.set_num_threads(1)  # the order of a parallel sum would depend on the machine
    torch.manual_seed(seed)
    fitting, validation = map(
        features.select, set_aside_validation(features.networks, settings.validation_share, seed)
    )
    model = graph_model(settings)
    inputs = model.inputs(settings)

    graphs = build_graphs(fitting, settings)
    labels, actual = (part.flows[list(targets)].to_numpy(np.float64) for part in (fitting, validation))
    units = [feature.unit for feature in inputs]
    input_scaling = Scaling.fit(np.vstack([graph.x for graph in graphs]), units, settings.scaling)
    target_scaling = Scaling.fit(labels, [LATENCY_UNIT_S] * len(targets), settings.scaling)
    examples = [Batch.of(graph, input_scaling) for graph in graphs]
    checks = [Batch.of(graph, input_scaling) for graph in build_graphs(validation, settings)]
    scaled, scaled_actual = (
        torch.tensor(target_scaling.apply(y), dtype=torch.float32) for y in (labels, actual)
    )
    answers = scaled.split([len(graph.flow_nodes) for graph in graphs])
    known = ~np.isnan(actual)

    module = model.build_module(settings, len(inputs), len(targets))
    criterion = Loss(
        settings.loss, targets, {str(name): weight for name, weight in settings.loss_weights.items()}
    )
    optimizer = torch.optim.Adam(module.parameters(), settings.learning_rate, fused=True)
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=settings.learning_rate_factor)
    rng = stream(seed, "batches")
    best = Validation(networks=validation.networks, epoch=0, mape_percent=np.inf)
    weights: Weights = {}
    for epoch in range(1, settings.epochs + 1):
        module.train()
        order = rng.permutation(len(examples))
        for chosen in np.split(order, range(settings.batch_size, len(order), settings.batch_size)):
            output = Batch.join([examples[i] for i in chosen]).through(module)
            optimizer.zero_grad()
            criterion(output, torch.cat([answers[i] for i in chosen])).backward()
            optimizer.step()

        output = infer(module, checks)
        loss = criterion(output, scaled_actual).item()
        scheduler.step(loss)
        mape = mape_percent(actual[known], to_latencies(output, target_scaling)[known])
        log.info("epoch %d: validation loss %.5f, MAPE %.2f%%", epoch, loss, mape)
        if mape < best.mape_percent:
            best = Validation(networks=validation.networks, epoch=epoch, mape_percent=mape)
            weights = {name: tensor.numpy().copy() for name, tensor in module.state_dict().items()}
    if not weights:
        raise HopcastError(
            f"{settings.name} diverged in its first epoch and never recovered: lower learning_rate"
        )

    header = ModelHeader(
        settings=settings,
        seed=seed,
        features=[feature.name for feature in inputs],
        targets=list(targets),
        input_scaling=input_scaling,
        target_scaling=target_scaling,
        sources=features.sources,
        training_networks=fitting.networks,
        validation=best,
    )
    return TrainedModel(header, weights)
