from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.evaluation.evaluate import evaluate, with_sweeps
from hopcast.evaluation.predictions import read_predictions
from hopcast.tables.table import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    metrics = evaluate(read_predictions(snakemake.input), snakemake.params.baselines)
    write_csv(with_sweeps(metrics, snakemake.params.sweeps), snakemake.output[0])
