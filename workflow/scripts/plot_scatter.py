from typing import TYPE_CHECKING

from hopcast.config.figures import FigureSettings
from hopcast.figures.errors import Errors
from hopcast.figures.scatter import plot_scatter
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    settings = FigureSettings(**snakemake.params.settings)
    plot_scatter(Errors.read(snakemake.input), snakemake.params.which, settings, snakemake.output)
