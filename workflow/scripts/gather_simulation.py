from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.tables.latency_tables import gather

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    gather(snakemake.input.statistics, snakemake.input.distribution, snakemake.output)
