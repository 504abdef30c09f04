from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.evaluation.coverage import coverage_by_network, coverage_by_target
from hopcast.evaluation.predictions import PREDICTIONS
from hopcast.tables.table import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    predictions = PREDICTIONS.read(snakemake.input[0])
    write_csv(coverage_by_target(predictions), snakemake.output.targets)
    write_csv(coverage_by_network(predictions), snakemake.output.networks)
