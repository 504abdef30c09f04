from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.config.simulate import OmnetSimulation
from hopcast.logs import logged
from hopcast.network.tables import read_networks
from hopcast.simulate.omnet.networks import write_models

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    networks = read_networks(Path(snakemake.input[0]).parent)
    write_models(networks, OmnetSimulation(**snakemake.params.settings), snakemake.output[0])
