from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.evaluation.held_out import load_runs
from hopcast.evaluation.probe_sweep import sweep_probes
from hopcast.tables.table import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files = snakemake.input
    runs = load_runs(
        files.models, snakemake.params.folds, files.features, files.split, snakemake.params.plugin
    )
    of_first_seed = list(runs)[: len(set(snakemake.params.folds))]
    tests = [(trained, fold.held_out(trained)) for trained, fold in of_first_seed]
    write_csv(sweep_probes(tests, snakemake.params.counts), snakemake.output[0])
