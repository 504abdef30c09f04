from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.data.sim2hw import read_published
from hopcast.logs import logged
from hopcast.network.tables import network_names

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    networks = network_names(Path(snakemake.input.networks).parent)
    read_published(snakemake.params.downloads, snakemake.params.origin).select(networks).write(
        *snakemake.output
    )
