from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.data.raw_hvnet.tabulate import raw_labels
from hopcast.logs import logged
from hopcast.network.tables import network_names

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    networks = network_names(Path(snakemake.input.networks).parent)
    raw_labels(snakemake.input.reduced).select(networks).write(*snakemake.output)
