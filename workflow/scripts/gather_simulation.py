from typing import TYPE_CHECKING

from hopcast.latency_tables import gather
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    gather(snakemake.input.statistics, snakemake.input.distribution, snakemake.output)
