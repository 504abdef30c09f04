from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.bounds.bounds_table import BOUNDS
from hopcast.config.recipe import Recipe
from hopcast.features.build import build
from hopcast.features.join import with_labels
from hopcast.network.network_tables import read_networks
from hopcast.pipeline.checksums import write_checksums
from hopcast.tables.latency_tables import FLOW_STATISTICS, LABELS

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files = snakemake.input
    features = build(
        read_networks(Path(files.networks[0]).parent),
        Recipe(**snakemake.params.recipe),
        FLOW_STATISTICS.read(files.statistics[0]) if files.statistics else None,
        BOUNDS.read(files.bounds[0]) if files.bounds else None,
    )
    with_labels(features, LABELS.read(files.labels[0])).write(Path(snakemake.output[0]).parent)
    write_checksums(snakemake.output.tables, snakemake.output.checksums)
