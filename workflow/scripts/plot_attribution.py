from typing import TYPE_CHECKING

import pandas as pd

from hopcast.config.figures import WideFigure
from hopcast.figures.attribution import plot_attribution
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    attribution = pd.read_csv(snakemake.input[0], converters={"model": str})
    plot_attribution(attribution, WideFigure(**snakemake.params.settings), snakemake.output)
