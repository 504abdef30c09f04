from typing import TYPE_CHECKING

from hopcast.config.figures import ErrorTrendFigure
from hopcast.features.tables import Features
from hopcast.figures.error_trend import plot_error_trend
from hopcast.figures.errors import Errors
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    plot_error_trend(
        Errors.read(snakemake.input.predictions),
        Features.read(snakemake.input.features).flows,
        snakemake.params.column,
        ErrorTrendFigure(**snakemake.params.settings),
        snakemake.output,
    )
