from typing import TYPE_CHECKING

from hopcast.config.figures import HdrFigure
from hopcast.figures.hdr import plot_hdr
from hopcast.latency_tables import DISTRIBUTION
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    plot_hdr(
        DISTRIBUTION.read(snakemake.input.labels),
        DISTRIBUTION.read(snakemake.input.simulation[0]),
        HdrFigure(**snakemake.params.settings),
        snakemake.output,
    )
