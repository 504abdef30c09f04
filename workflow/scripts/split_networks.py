from typing import TYPE_CHECKING

from hopcast.config.splits import Split
from hopcast.learning.splits import split_tables
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    settings = Split(**snakemake.params.settings)
    split_tables(snakemake.input.networks, snakemake.input.left_out, settings, snakemake.output[0])
