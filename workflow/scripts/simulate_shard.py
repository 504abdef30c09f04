from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.config.simulate import BuiltinSimulation
from hopcast.features.estimate import estimate
from hopcast.features.join import with_labels
from hopcast.latency_tables import SHARD_LABELS
from hopcast.logs import logged
from hopcast.network.tables import read_networks

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    networks = read_networks(Path(snakemake.input.labels).parent)
    features = estimate(networks, BuiltinSimulation(**snakemake.params.settings))
    with_labels(features, SHARD_LABELS.read(snakemake.input.labels)).write(snakemake.output)
