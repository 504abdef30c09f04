from typing import TYPE_CHECKING

import pandas as pd

from hopcast.base.logs import logged
from hopcast.config.importance import Importance
from hopcast.evaluation.held_out import load_runs
from hopcast.evaluation.importance import permutation_importance
from hopcast.tables.table import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files = snakemake.input
    runs = load_runs(
        files.models, snakemake.params.folds, files.features, files.split, snakemake.params.plugin
    )
    settings = Importance(**snakemake.params.settings)
    rows = pd.concat(
        permutation_importance(trained, test, settings).assign(fold=fold.number)
        for trained, fold in runs
        for test in fold.held_out(trained)
    )
    write_csv(rows, snakemake.output[0])
