from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.config.datasets import SyntheticLabels
from hopcast.logs import logged
from hopcast.network.tables import read_networks
from hopcast.simulate.synthetic import synthesize_labels

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    networks = read_networks(Path(snakemake.input[0]).parent)
    synthesize_labels(networks, SyntheticLabels(**snakemake.params.settings)).write(*snakemake.output)
