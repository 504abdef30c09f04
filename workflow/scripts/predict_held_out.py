from typing import TYPE_CHECKING

import pandas as pd

from hopcast.base.logs import logged
from hopcast.config.models import MODEL
from hopcast.evaluation.curves import size_at
from hopcast.evaluation.held_out import load_runs, predict_held_out
from hopcast.evaluation.outside_predictions import outside_predictions
from hopcast.evaluation.predictions import PREDICTIONS
from hopcast.features.shards import Shards
from hopcast.pipeline.fingerprint import unedited
from hopcast.training.splits import SPLIT

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]), unedited(snakemake.params.own_files):
    files = snakemake.input
    params = snakemake.params
    shards = Shards.at(files.features)
    settings = MODEL.validate_python(params.settings)
    if settings.has_model_file:
        runs = load_runs(files.models, params.folds, files.features, files.split, params.plugin)
        rows = pd.concat(predict_held_out(trained, fold, params.probes) for trained, fold in runs)
    else:
        rows = outside_predictions(settings, params.targets, shards, SPLIT.read(files.split), params.probes)
    rows = rows[rows["target"].isin(params.targets)].assign(experiment=snakemake.wildcards.experiment)
    rows["training_networks"] = size_at(params.curve_point, SPLIT.read(files.training_split))
    PREDICTIONS.write(rows, snakemake.output[0], **shards.sources)
