from typing import TYPE_CHECKING

from hopcast.config.figures import WideFigure
from hopcast.figures.error_targets import plot_error_targets
from hopcast.figures.errors import Errors
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    plot_error_targets(
        Errors.read(snakemake.input), WideFigure(**snakemake.params.settings), snakemake.output
    )
