from typing import TYPE_CHECKING

from hopcast.config.figures import FigureSettings
from hopcast.features.tables import Features
from hopcast.figures.error_size import plot_error_size
from hopcast.figures.errors import Errors
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    plot_error_size(
        Errors.read(snakemake.input.predictions),
        Features.read(snakemake.input.features),
        snakemake.params.counted,
        FigureSettings(**snakemake.params.settings),
        snakemake.output,
    )
