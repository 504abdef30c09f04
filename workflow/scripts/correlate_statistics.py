from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.features.shards import Shards
from hopcast.report.general.dataset_summary import correlations
from hopcast.tables.table import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_csv(correlations(Shards.at(snakemake.input).joined()), snakemake.output[0])
