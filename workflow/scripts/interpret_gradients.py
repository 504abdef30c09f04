from typing import TYPE_CHECKING

import pandas as pd

from hopcast.base.logs import logged
from hopcast.config.importance import Interpretation
from hopcast.evaluation.held_out import load_runs
from hopcast.evaluation.interpretation import interpret
from hopcast.tables.table import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files = snakemake.input
    runs = load_runs(
        files.models, snakemake.params.folds, files.features, files.split, snakemake.params.plugin
    )
    settings = Interpretation(**snakemake.params.settings)
    rows = pd.concat(
        interpret(trained, fold.held_out(trained), settings) for trained, fold in runs if fold.number == 0
    )
    write_csv(rows, snakemake.output[0])
