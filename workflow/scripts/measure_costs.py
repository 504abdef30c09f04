from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.config.kinds.mhnet import MhNet
from hopcast.report.mhnet.complexity import measure_costs
from hopcast.tables.table import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_csv(measure_costs(MhNet(**snakemake.params.sizes)), snakemake.output[0])
