from typing import TYPE_CHECKING

import pandas as pd

from hopcast.config.importance import Interpretation
from hopcast.features.shards import Shards
from hopcast.learning.interpretation import interpret
from hopcast.learning.model_file import TrainedModel
from hopcast.learning.runs import held_out
from hopcast.learning.splits import SPLIT
from hopcast.logs import logged
from hopcast.tables import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    shards, split = Shards.at(snakemake.input.features), SPLIT.read(snakemake.input.split)
    settings = Interpretation(**snakemake.params.settings)
    rows = pd.concat(
        interpret(trained, held_out(trained, shards, split, fold), settings)
        for trained, (fold, _) in zip(
            map(TrainedModel.load, snakemake.input.models), snakemake.params.runs, strict=True
        )
        if fold == 0
    )
    write_csv(rows, snakemake.output[0])
