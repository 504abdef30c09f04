"""The trainer of all graph models. It is handed the training networks and nothing else."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import nn

from hopcast.config.models import Model, NeuralSettings, ScaledTargets
from hopcast.errors import HopcastError, some
from hopcast.features.labels import require_labels
from hopcast.features.shards import Shards
from hopcast.learning.checkpoint import Checkpoint
from hopcast.learning.examples import OPEN_SHARDS, Examples, Reader, plan
from hopcast.learning.graphs import Batch, in_si_units, infer
from hopcast.learning.metrics import mae_points, mape_percent
from hopcast.learning.model_file import ModelHeader, TrainedModel, Validation
from hopcast.learning.optimiser import Optimiser
from hopcast.learning.scaling import Scaling
from hopcast.learning.splits import set_aside_validation
from hopcast.logs import log
from hopcast.models.interface import Floats, StartsNearLabels, graph_model
from hopcast.seeds import stream

LATENCY_UNIT_S = 1e-6


def train(
    shards: Shards,
    settings: Model,
    targets: Sequence[str],
    seed: int,
    start: TrainedModel | None = None,
    device: str = "cpu",
    checkpoint: Checkpoint | None = None,
    left_out: Sequence[str] = (),
    scalings: tuple[Scaling, Scaling] | None = None,
) -> TrainedModel:
    """Keeps the epoch with the lowest validation error. `start` gives it weights, scaling and outputs.

    With networks `left_out`, it reports its error on those, and they steer nothing: the last epoch is kept,
    and a `plateau` schedule follows the training loss.
    """
    assert isinstance(settings, NeuralSettings)
    if device == "cuda" and not torch.cuda.is_available():
        raise HopcastError("training.device is cuda, but torch finds no GPU here")
    torch.set_num_threads(1)  # the order of a parallel sum would depend on the machine
    torch.set_flush_denormal(True)  # saturated gates give such numbers, which are slow
    torch.manual_seed(seed)
    if left_out:
        names = [name for name in shards.networks if name not in left_out], list(left_out)
    else:
        names = set_aside_validation(
            shards.networks, settings.validation_share, settings.validation_networks, seed
        )
    fitting, validation = map(shards.select, names)
    outputs = start.header.module_outputs if start else list(targets)
    reader, model = Reader(settings, outputs, targets), graph_model(settings)
    features = [feature.name for feature in model.inputs(settings)]
    module = model.build_module(settings, len(features), outputs)
    input_scaling, target_scaling = (
        _take_over(start, settings, features, targets, module)
        if start
        else scalings or fit_scalings(fitting, reader, seed)
    )
    examples = Examples(fitting, reader, input_scaling, target_scaling)
    if isinstance(module, StartsNearLabels):
        graphs, labels = examples.batch(next(plan(fitting, len(fitting.networks), seed)))
        module.start_near(graphs.x, graphs.edges, graphs.flow_nodes, labels, is_new=not start)
    checks = _Checks(validation, reader, input_scaling, target_scaling)

    steps = math.ceil((settings.networks_per_epoch or len(fitting.networks)) / settings.batch_size)
    optimiser = Optimiser(module.to(device), settings, outputs, steps * settings.epochs)
    parts: dict[str, Any] = {"module": module, "adam": optimiser.adam, "schedule": optimiser.schedule}
    done, best, weights = 0, None, {}
    if state := checkpoint and checkpoint.load():
        for name, part in parts.items():
            part.load_state_dict(state[name])
        done, best, weights = state["epoch"], Validation(**state["best"]), state["weights"]
        torch.set_rng_state(state["random"])
        log.info("going on after epoch %d", done)
    elif start:
        best, weights = checks.score(module, optimiser, 0)[0], _copy(module)

    batches = islice(plan(fitting, settings.batch_size, seed), done * steps, None)
    for epoch in range(done + 1, settings.epochs + 1):
        module.train()
        training_loss = sum(
            optimiser.step(graphs.to(torch.device(device)).through(module), labels.to(device))
            for graphs, labels in map(examples.batch, islice(batches, steps))
        )
        score, validation_loss = checks.score(module, optimiser, epoch)
        optimiser.end_epoch(float(training_loss) / steps if left_out else validation_loss)
        if score.error < (best.error if best and not left_out else math.inf):
            best, weights = score, _copy(module)
        if checkpoint and best:
            progress = {"epoch": epoch, "best": best.model_dump(), "weights": weights}
            states = {name: part.state_dict() for name, part in parts.items()}
            checkpoint.offer(progress | states | {"random": torch.get_rng_state()})
    if best is None:
        raise HopcastError(
            f"{settings.name} diverged in its first epoch and never recovered: lower learning_rate"
        )

    earlier = {"pretraining": start.header.sources["labels"]} if start else {}
    header = ModelHeader(
        settings=settings,
        seed=seed,
        features=features,
        targets=[target for target in outputs if target in targets],
        outputs=outputs if len(outputs) > len(targets) else None,
        input_scaling=input_scaling,
        target_scaling=target_scaling,
        sources=shards.sources | earlier,
        training_networks=fitting.networks + (start.header.seen_networks if start else []),
        validation=best,
    )
    return TrainedModel(header, {name: tensor.numpy() for name, tensor in weights.items()})


def _copy(module: nn.Module) -> dict[str, torch.Tensor]:
    return {name: tensor.cpu().clone() for name, tensor in module.state_dict().items()}


def fit_scalings(fitting: Shards, reader: Reader, seed: int) -> tuple[Scaling, Scaling]:
    """Of the inputs and the targets, from as many shards as training holds at once."""
    chosen = sorted(stream(seed, "scaling").permutation(len(fitting.shards))[:OPEN_SHARDS])
    graphs, labels = zip(*(reader.read(fitting.shards[shard]) for shard in chosen), strict=True)
    x, y, settings = (
        np.vstack([each.x for part in graphs for each in part]),
        np.vstack(labels),
        reader.settings,
    )
    require_labels(y, reader.targets)
    units = [feature.unit for feature in graph_model(settings).inputs(settings)]
    if isinstance(settings, ScaledTargets):
        method = settings.scaling
        return Scaling.fit(x, units, method), Scaling.fit(y, [LATENCY_UNIT_S] * y.shape[1], method)
    return Scaling.fit(x, units, "z-score"), Scaling.fit(y, [None] * y.shape[1], "z-score")


def _take_over(
    start: TrainedModel, settings: Model, features: list[str], targets: Sequence[str], module: nn.Module
) -> tuple[Scaling, Scaling]:
    header, shapes = start.header, {name: tuple(each.shape) for name, each in module.state_dict().items()}
    fits = (header.settings.kind, header.features) == (settings.kind, features)
    if not fits or shapes != {name: array.shape for name, array in start.weights.items()}:
        raise HopcastError(
            f"{settings.name} cannot start from a model of another kind, size or set of inputs"
        )
    if lacking := [target for target in targets if target not in header.module_outputs]:
        raise HopcastError(f"the model that {settings.name} starts from does not predict {some(lacking)}")
    module.load_state_dict({name: torch.tensor(array) for name, array in start.weights.items()})
    assert header.input_scaling and header.target_scaling
    return header.input_scaling, header.target_scaling


class _Checks:
    """The validation networks, which stay in memory."""

    def __init__(
        self, shards: Shards, reader: Reader, input_scaling: Scaling, target_scaling: Scaling
    ) -> None:
        graphs, labels = zip(*map(reader.read, shards.shards), strict=True)
        self._graphs = [Batch.of(graph, input_scaling) for part in graphs for graph in part]
        self._actual: Floats = np.vstack(labels)
        self._scaled = torch.tensor(target_scaling.apply(self._actual), dtype=torch.float32)
        self._networks, self._reader, self._scaling = shards.networks, reader, target_scaling
        if np.isnan(self._actual).all():
            raise HopcastError(f"no flow of {some(shards.networks)} has a label for {some(reader.taught)}")

    def score(self, module: nn.Module, optimiser: Optimiser, epoch: int) -> tuple[Validation, float]:
        """The errors, and the training's own loss."""
        output = infer(module, self._graphs)
        actual, predicted = self._actual, in_si_units(output, self._scaling, self._reader.settings)
        is_loss = np.array(self._reader.targets) == "loss"
        times, losses = ~np.isnan(actual) & ~is_loss, ~np.isnan(actual) & is_loss
        score = Validation(
            networks=self._networks,
            epoch=epoch,
            mape_percent=mape_percent(actual[times], predicted[times]) if times.any() else None,
            loss_mae_points=mae_points(actual[losses], predicted[losses]) if losses.any() else None,
        )
        loss = optimiser.losses(output, self._scaled).sum().item()
        log.info("epoch %d: validation loss %.5f, error %.2f", epoch, loss, score.error)
        return score, loss
