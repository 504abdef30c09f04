from typing import TYPE_CHECKING

import pandas as pd

from hopcast.config.figures import FigureSettings
from hopcast.figures.importance import plot_importance
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    plot_importance(
        pd.read_csv(snakemake.input[0], converters={"model": str}),
        FigureSettings(**snakemake.params.settings),
        snakemake.output,
    )
