"""Training the one module that all members of an ensemble then start from."""

from dataclasses import replace

from hopcast.features.shards import Shards
from hopcast.models.family import Neural, family_of
from hopcast.trained.model_file import TrainedModel
from hopcast.training.job import TrainingJob
from hopcast.training.trainer import train

# So many of the networks show the progress in the log, and steer nothing.
LEFT_OUT_SHARE = 0.04


def pretrain(simulated: Shards, job: TrainingJob) -> TrainedModel:
    """Return the module after the pretraining's last epoch.

    Its file names no training network. So the model that starts from it counts only its measured networks,
    and takes its range and its intervals from those.
    """
    family = family_of(job.settings)
    assert isinstance(family, Neural)
    left_out = simulated.networks[: max(1, round(LEFT_OUT_SHARE * len(simulated.networks)))]
    trained = train(
        family, simulated, replace(job, targets=job.settings.targets_among(job.targets)), left_out
    )
    header = trained.header.model_copy(update={"training_networks": [], "validation": None})
    return replace(trained, header=header)
