from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.config.dataset_settings import ShardName
from hopcast.config.datasets import DATASET

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    settings = snakemake.params.shard
    shard = ShardName(settings["part"], settings["number"])
    DATASET.validate_python(settings["dataset"]).read(shard, snakemake.input).write(dict(snakemake.output))
