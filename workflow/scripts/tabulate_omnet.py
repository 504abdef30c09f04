from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.config.simulate import OmnetSimulation
from hopcast.network.network_tables import read_networks
from hopcast.simulate.omnet.omnet_runs import read_runs

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    networks = read_networks(Path(snakemake.input.networks[0]).parent)
    read_runs(networks, OmnetSimulation(**snakemake.params.settings), snakemake.input.runs).write(
        *snakemake.output
    )
