from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hopcast.base.logs import logged
from hopcast.config.study import Export
from hopcast.evaluation.export import Record, export, sample_predictions
from hopcast.evaluation.predictions import PREDICTIONS, read_predictions
from hopcast.features.shards import Shards
from hopcast.report.model_card import write_card
from hopcast.tables.table import read_csv
from hopcast.trained.model_file import TrainedModel

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files = snakemake.input
    plugin = Path(snakemake.params.plugin) if snakemake.params.plugin else None
    features = Shards.at(files.features)
    exported = export(
        snakemake.wildcards.export,
        Export(**snakemake.params.settings),
        TrainedModel.load(files.model[0], plugin),
        features,
        Record(pd.concat(map(read_csv, files.metrics)), read_predictions(files.predictions)),
    )
    exported.save(snakemake.output.model)
    write_card(exported.header, snakemake.output.card)
    PREDICTIONS.write(sample_predictions(exported, features), snakemake.output.sample, **features.sources)
