from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.config.models import MODEL
from hopcast.features.shards import Shards
from hopcast.training.job import TrainingJob
from hopcast.training.pretraining.pretrain import pretrain

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    settings = MODEL.validate_python(snakemake.params.settings)
    job = TrainingJob(settings, seed=int(snakemake.wildcards.seed), **snakemake.params.options)
    pretrain(Shards.at(snakemake.input), job).save(snakemake.output[0])
