"""Fitting an estimator, on all flows of the training networks at once."""

import numpy as np

from hopcast.features.shards import Shards
from hopcast.models.family import Estimator
from hopcast.trained.model_file import TrainedModel
from hopcast.training.examples import GraphReader
from hopcast.training.job import TrainingJob
from hopcast.training.splits import set_aside_validation
from hopcast.training.validation import ValidationSet


def fit_estimator(family: Estimator, shards: Shards, job: TrainingJob) -> TrainedModel:
    """The fitted model. It sets validation networks aside, as a neural model does, for a search to score."""
    settings = family.settings
    names = set_aside_validation(
        shards.networks, settings.validation_share, settings.validation_networks, job.seed
    )
    fitting, validation = map(shards.select, names)
    inputs = family.inputs()
    reader = GraphReader(family, inputs, job.targets, job.targets)
    scalings = reader.fit_scalings(fitting, job.seed)
    graphs, labels = reader.read_all(fitting.shards)
    # In single precision, as it will be asked.
    x = np.nan_to_num(scalings.inputs.apply(np.vstack([graph.x for graph in graphs]))).astype(np.float32)
    weights = family.fit(x.astype(np.float64), scalings.targets.apply(labels), job.seed)
    checks = ValidationSet(validation, reader, scalings)
    header = job.header(
        fitting,
        [each.name for each in inputs],
        input_scaling=scalings.inputs,
        target_scaling=scalings.targets,
        validation=checks.score(checks.outputs(family.restore(weights, inputs, job.targets)), epoch=1),
    )
    return TrainedModel(header, weights)
