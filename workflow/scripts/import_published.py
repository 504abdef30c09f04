from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.datasets.downloads.public_files import SIM2HW
from hopcast.datasets.sim2hw_files import read_published
from hopcast.network.network_tables import network_names

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    networks = network_names(Path(snakemake.input.networks[0]).parent)
    read_published(SIM2HW.folder, "omnet").select(networks).write(*snakemake.output)
