from typing import TYPE_CHECKING

from hopcast.features.shards import Shards
from hopcast.learning.trials import best_trial, read_trials, trials_table, write_trials
from hopcast.logs import logged
from hopcast.tables import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    trials, labels = (
        read_trials(snakemake.input.trials),
        Shards.at(snakemake.input.features).sources["labels"],
    )
    write_trials([best_trial(trials)], snakemake.output.best)
    write_trials(trials, snakemake.output.trials)
    write_csv(
        trials_table(trials, snakemake.params.startup_trials).assign(labels=labels), snakemake.output.table
    )
