from typing import TYPE_CHECKING

import pandas as pd

from hopcast.features.tables import Features
from hopcast.learning.model_file import TrainedModel
from hopcast.learning.predictions import PREDICTIONS
from hopcast.learning.runs import predict_held_out
from hopcast.learning.splits import SPLIT
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    features, split = Features.read(snakemake.input.features), SPLIT.read(snakemake.input.split)
    rows = pd.concat(
        predict_held_out(TrainedModel.load(path), features, split, fold)
        for path, (fold, _) in zip(snakemake.input.models, snakemake.params.runs, strict=True)
    )
    PREDICTIONS.write(
        rows.assign(experiment=snakemake.wildcards.experiment), snakemake.output[0], **features.sources
    )
