from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.features.shards import Shards
from hopcast.tables.table import write_csv
from hopcast.training.search.trials import best_trial, read_trials, trials_table, write_trials

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    trials = read_trials(snakemake.input.trials)
    labels = Shards.at(snakemake.input.features).sources["labels"]
    write_trials([best_trial(trials)], snakemake.output.best)
    write_trials(trials, snakemake.output.trials)
    write_csv(
        trials_table(trials, snakemake.params.startup_trials).assign(labels=labels), snakemake.output.table
    )
