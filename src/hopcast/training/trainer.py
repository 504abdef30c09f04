"""The trainer of all neural models. It is handed the training networks and nothing else."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

from hopcast.base.errors import HopcastError, some
from hopcast.base.logs import log
from hopcast.features.shards import Shards
from hopcast.models.batch import load_weights
from hopcast.models.family import Neural
from hopcast.trained.inference import stored_inputs
from hopcast.trained.model_file import TrainedModel, Validation
from hopcast.trained.training_curve import CurvePoint
from hopcast.training.examples import Examples, GraphReader, Scalings, plan
from hopcast.training.job import TrainingJob
from hopcast.training.optimiser import Optimiser
from hopcast.training.splits import set_aside_validation
from hopcast.training.validation import ValidationSet


def train(
    family: Neural,
    shards: Shards,
    job: TrainingJob,
    left_out: Sequence[str] = (),
    scalings: Scalings | None = None,
) -> TrainedModel:
    """The model at the epoch with the lowest validation error.

    With networks `left_out`, it reports its error on those, and they steer nothing: the last epoch is kept,
    and a `plateau` schedule follows the training loss.
    """
    _set_up_torch(job)
    fitting, validation = _divided(family, shards, job.seed, left_out)
    reader = _reader(family, job)
    module = family.build_module(reader.inputs, reader.targets)
    if job.start:
        scalings = _take_over(job.start, job, module)
    scalings = scalings or reader.fit_scalings(fitting, job.seed)
    family.tell_scalings(module, scalings.inputs, scalings.targets)
    examples = Examples(fitting, reader, scalings)
    family.prepare(
        module, lambda: examples.batch(next(plan(fitting, len(fitting.networks), job.seed))), not job.start
    )

    settings = family.settings
    steps = math.ceil((settings.networks_per_epoch or len(fitting.networks)) / settings.batch_size)
    optimiser = Optimiser(module.to(job.device), family, reader.targets, steps * settings.epochs)
    progress = _Progress(
        module, optimiser, ValidationSet(validation, reader, scalings, job.device), bool(left_out)
    )
    if state := job.checkpoint and job.checkpoint.load():
        progress.resume(state)
    elif job.start:
        progress.validate()

    batches = islice(plan(fitting, settings.batch_size, job.seed), progress.epoch * steps, None)
    while progress.epoch < settings.epochs:
        module.train()
        epoch_batches = list(islice(batches, steps))
        training_loss = sum(
            optimiser.step(graphs.to(job.device).through(module), labels.to(job.device))
            for graphs, labels in map(examples.batch, epoch_batches)
        )
        progress.epoch += 1
        progress.networks_shown += sum(map(len, epoch_batches))
        validation_loss = progress.validate()
        optimiser.end_epoch(float(training_loss) / steps if left_out else validation_loss)
        if job.checkpoint and job.checkpoint.is_due and progress.best:
            job.checkpoint.offer(progress.state())
    if progress.best is None:
        raise HopcastError(
            f"{settings.name} diverged in its first epoch and never recovered: lower learning_rate"
        )

    header = job.header(
        fitting,
        [each.name for each in reader.inputs],
        targets=[target for target in reader.targets if target in job.targets],
        outputs=reader.targets if len(reader.targets) > len(job.targets) else None,
        input_scaling=scalings.inputs,
        target_scaling=scalings.targets,
        validation=progress.best.model_copy(update={"curve": progress.curve}),
    )
    return TrainedModel(header, {name: tensor.numpy() for name, tensor in progress.best_weights.items()})


@dataclass
class _Progress:
    """How far a training has got, and its best epoch so far."""

    module: nn.Module
    optimiser: Optimiser
    checks: ValidationSet
    keeps_last_epoch: bool
    epoch: int = 0
    networks_shown: int = 0
    curve: list[CurvePoint] = field(default_factory=list)
    best: Validation | None = None
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def validate(self) -> float:
        """Score the module, keep it if it is the best, and return its loss."""
        outputs = self.checks.outputs(self.module)
        score = self.checks.score(outputs, self.epoch)
        self.curve += self.checks.curve_points(outputs, self.epoch, self.networks_shown)
        loss = self.optimiser.losses(outputs, self.checks.scaled_labels).sum().item()
        log.info("epoch %d: validation loss %.5f, error %.2f", self.epoch, loss, score.error)
        error_to_beat = self.best.error if self.best and not self.keeps_last_epoch else math.inf
        if score.error < error_to_beat:
            self.best = score
            self.best_weights = {name: each.cpu().clone() for name, each in self.module.state_dict().items()}
        return loss

    @property
    def _parts(self) -> dict[str, Any]:
        return {"module": self.module, "adam": self.optimiser.adam, "schedule": self.optimiser.schedule}

    def state(self) -> dict[str, Any]:
        assert self.best
        return {name: part.state_dict() for name, part in self._parts.items()} | {
            "epoch": self.epoch,
            "networks_shown": self.networks_shown,
            "curve": [point.model_dump() for point in self.curve],
            "best": self.best.model_dump(),
            "weights": self.best_weights,
            "random": torch.get_rng_state(),
            "gpu_random": torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else [],
        }

    def resume(self, state: dict[str, Any]) -> None:
        for name, part in self._parts.items():
            part.load_state_dict(state[name])
        self.epoch = state["epoch"]
        self.networks_shown = state["networks_shown"]
        self.curve = [CurvePoint(**point) for point in state["curve"]]
        self.best = Validation(**state["best"])
        self.best_weights = state["weights"]
        torch.set_rng_state(state["random"])
        torch.cuda.set_rng_state_all(state["gpu_random"])
        log.info("going on after epoch %d", self.epoch)


def _set_up_torch(job: TrainingJob) -> None:
    if job.device == "cuda" and not torch.cuda.is_available():
        raise HopcastError("training.device is cuda, but torch finds no GPU here")
    torch.set_num_threads(1)  # the order of a parallel sum would depend on the machine
    torch.set_flush_denormal(True)  # saturated gates give such numbers, which are slow
    torch.manual_seed(job.seed)


def _divided(family: Neural, shards: Shards, seed: int, left_out: Sequence[str]) -> tuple[Shards, Shards]:
    """The networks to fit on, and those to validate on."""
    if left_out:
        return shards.select(set(shards.networks) - set(left_out)), shards.select(left_out)
    settings = family.settings
    fitting, validation = set_aside_validation(
        shards.networks, settings.validation_share, settings.validation_networks, seed
    )
    return shards.select(fitting), shards.select(validation)


def _another_shape(job: TrainingJob) -> HopcastError:
    return HopcastError(
        f"{job.settings.name} cannot start from a model of another kind, size or set of inputs"
    )


def _reader(family: Neural, job: TrainingJob) -> GraphReader:
    if not job.start:
        return GraphReader(family, family.inputs(), list(job.targets), job.targets)
    header = job.start.header
    earlier = job.start.family
    if not isinstance(earlier, type(family)) or earlier.inputs() != family.inputs():
        raise _another_shape(job)
    if lacking := [target for target in job.targets if target not in header.module_outputs]:
        raise HopcastError(f"the model that {job.settings.name} starts from does not predict {some(lacking)}")
    return GraphReader(family, stored_inputs(family, header), header.module_outputs, job.targets)


def _take_over(start: TrainedModel, job: TrainingJob, module: nn.Module) -> Scalings:
    """Give the module the weights of `start`, and return that model's scalings."""
    shapes = {name: tuple(tensor.shape) for name, tensor in module.state_dict().items()}
    if shapes != {name: array.shape for name, array in start.weights.items()}:
        raise _another_shape(job)
    load_weights(module, start.weights)
    assert start.header.input_scaling and start.header.target_scaling
    return Scalings(start.header.input_scaling, start.header.target_scaling)
