from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.config.simulate import BuiltinSimulation
from hopcast.network.network_tables import read_networks
from hopcast.simulate.builtin import simulate_networks

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    share = slice(int(snakemake.wildcards.job), None, snakemake.params.jobs)
    networks = read_networks(Path(snakemake.input[0]).parent, share)
    simulate_networks(networks, BuiltinSimulation(**snakemake.params.settings)).write(*snakemake.output)
