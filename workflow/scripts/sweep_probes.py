from typing import TYPE_CHECKING

from hopcast.features.shards import Shards
from hopcast.learning.model_file import TrainedModel
from hopcast.learning.probe_sweep import sweep_probes
from hopcast.learning.runs import held_out
from hopcast.learning.splits import SPLIT
from hopcast.logs import logged
from hopcast.tables import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    shards, split = Shards.at(snakemake.input.features), SPLIT.read(snakemake.input.split)
    models = map(TrainedModel.load, snakemake.input.models[: split["fold"].nunique()])  # the first seed's
    runs = [(trained, held_out(trained, shards, split, fold)) for fold, trained in enumerate(models)]
    write_csv(sweep_probes(runs, snakemake.params.counts), snakemake.output[0])
