from typing import TYPE_CHECKING

from hopcast.config.figures import WideFigure
from hopcast.figures.model_errors import plot_model_errors
from hopcast.logs import logged
from hopcast.tables import read_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    settings = WideFigure(**snakemake.params.settings)
    plot_model_errors(read_csv(snakemake.input[0]), snakemake.params.target, settings, snakemake.output)
