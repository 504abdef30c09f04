from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.config.simulate import BuiltinSimulation
from hopcast.logs import logged
from hopcast.network.tables import read_networks
from hopcast.simulate.builtin import simulate_networks

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    shard = slice(int(snakemake.wildcards.shard), None, snakemake.params.shards)
    networks = read_networks(Path(snakemake.input[0]).parent, shard)
    simulate_networks(networks, BuiltinSimulation(**snakemake.params.settings)).write(*snakemake.output)
