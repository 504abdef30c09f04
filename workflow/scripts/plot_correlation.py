from typing import TYPE_CHECKING

import pandas as pd

from hopcast.config.figures import CorrelationFigure
from hopcast.figures.correlation import plot_correlation
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    plot_correlation(
        pd.read_csv(snakemake.input[0]), CorrelationFigure(**snakemake.params.settings), snakemake.output
    )
