from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.evaluation.predictions import PREDICTIONS
from hopcast.report.mhnet.mhnet_tables import balance_table
from hopcast.tables.table import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_csv(
        balance_table(PREDICTIONS.read(snakemake.input[0]), snakemake.params.pairs), snakemake.output[0]
    )
