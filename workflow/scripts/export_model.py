from typing import TYPE_CHECKING

import pandas as pd

from hopcast.config.bounds import BuiltinBound
from hopcast.config.simulate import BuiltinSimulation
from hopcast.config.study import Export
from hopcast.features.shards import Shards
from hopcast.figures.model_card import write_card
from hopcast.learning.export import export, sample_predictions
from hopcast.learning.model_file import TrainedModel
from hopcast.learning.predictions import PREDICTIONS
from hopcast.logs import logged
from hopcast.tables import read_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    features, (simulation, bound) = Shards.at(snakemake.input.features), snakemake.params.engines
    exported = export(
        snakemake.wildcards.export,
        Export(**snakemake.params.settings),
        TrainedModel.load(snakemake.input.model[0]),
        features,
        (BuiltinSimulation(**simulation), BuiltinBound(**bound)),
        read_csv(snakemake.input.metrics),
        pd.concat(map(PREDICTIONS.read, snakemake.input.predictions)),
    )
    exported.save(snakemake.output.model)
    write_card(exported.header, snakemake.output.card)
    PREDICTIONS.write(sample_predictions(exported, features), snakemake.output.sample, **features.sources)
