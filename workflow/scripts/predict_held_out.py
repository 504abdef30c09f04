from typing import TYPE_CHECKING

import pandas as pd

from hopcast.features.shards import Shards
from hopcast.learning.model_file import TrainedModel
from hopcast.learning.predictions import PREDICTIONS
from hopcast.learning.runs import predict_held_out
from hopcast.learning.splits import SPLIT
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    shards, split = Shards.at(snakemake.input.features), SPLIT.read(snakemake.input.split)
    rows = pd.concat(
        predict_held_out(TrainedModel.load(path), shards, split, fold, snakemake.params.probes)
        for path, (fold, _) in zip(snakemake.input.models, snakemake.params.runs, strict=True)
    )
    rows = rows[rows["target"].isin(snakemake.params.targets)].assign(
        experiment=snakemake.wildcards.experiment
    )
    PREDICTIONS.write(rows, snakemake.output[0], **shards.sources)
