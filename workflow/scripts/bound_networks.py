from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.bounds.networks import bound_networks
from hopcast.bounds.table import BOUNDS
from hopcast.config.bounds import BOUND
from hopcast.config.programs import Dnc
from hopcast.logs import logged
from hopcast.network.tables import read_networks

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    shard = slice(int(snakemake.wildcards.shard), None, snakemake.params.shards)
    networks = read_networks(Path(snakemake.input[0]).parent, shard)
    settings, programs = (
        BOUND.validate_python(snakemake.params.settings),
        Dnc(**snakemake.config.get("dnc", {})),
    )
    BOUNDS.write(bound_networks(networks, settings, programs), snakemake.output[0])
