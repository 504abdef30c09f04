from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.report.mhnet.mhnet_tables import r_squared_table
from hopcast.tables.table import read_csv, write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_csv(r_squared_table(read_csv(snakemake.input[0]), snakemake.params.models), snakemake.output[0])
