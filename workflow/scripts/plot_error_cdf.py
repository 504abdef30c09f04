from typing import TYPE_CHECKING

from hopcast.config.figures import ErrorCdfFigure
from hopcast.figures.error_cdf import plot_error_cdf
from hopcast.figures.errors import Errors
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    plot_error_cdf(
        Errors.read(snakemake.input), ErrorCdfFigure(**snakemake.params.settings), snakemake.output
    )
