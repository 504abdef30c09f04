from typing import TYPE_CHECKING

from hopcast.config.figures import ExampleNetworksFigure
from hopcast.features.tables import Features
from hopcast.figures.example_networks import plot_example_networks
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    settings = ExampleNetworksFigure(**snakemake.params.settings)
    plot_example_networks(Features.read(snakemake.input), settings, snakemake.output)
