from typing import TYPE_CHECKING

from hopcast.config.figures import FigureSettings
from hopcast.features.tables import Features
from hopcast.figures.tfa_sfa import plot_tfa_sfa
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    settings = FigureSettings(**snakemake.params.settings)
    plot_tfa_sfa(Features.read(snakemake.input), settings, snakemake.output)
