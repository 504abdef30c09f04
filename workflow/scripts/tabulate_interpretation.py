from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.report.mhnet.mhnet_tables import interpretation_table
from hopcast.tables.table import read_csv, write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    tables = dict(zip(snakemake.params.models, map(read_csv, snakemake.input), strict=True))
    write_csv(interpretation_table(tables), snakemake.output[0])
