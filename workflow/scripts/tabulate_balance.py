from typing import TYPE_CHECKING

from hopcast.learning.mhnet_tables import balance_table
from hopcast.learning.predictions import PREDICTIONS
from hopcast.logs import logged
from hopcast.tables import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_csv(
        balance_table(PREDICTIONS.read(snakemake.input[0]), snakemake.params.pairs), snakemake.output[0]
    )
