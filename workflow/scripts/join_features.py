from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.bounds.table import BOUNDS
from hopcast.features.join import join_features
from hopcast.latency_tables import FLOW_STATISTICS
from hopcast.logs import logged
from hopcast.network.tables import read_networks

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    join_features(
        read_networks(Path(snakemake.input.networks[0]).parent),
        FLOW_STATISTICS.read(snakemake.input.simulation),
        BOUNDS.read(snakemake.input.bounds),
        FLOW_STATISTICS.read(snakemake.input.labels),
        snakemake.params.sim_rate_bps,
    ).write(snakemake.output)
