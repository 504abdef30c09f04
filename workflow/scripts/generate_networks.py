from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.config.datasets import GeneratedDataset
from hopcast.logs import logged
from hopcast.network.generate import generate_networks
from hopcast.network.tables import write_networks

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    networks = generate_networks(GeneratedDataset(**snakemake.params.dataset))
    write_networks(networks, {}, Path(snakemake.output[0]).parent, source="generated")
