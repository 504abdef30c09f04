from typing import TYPE_CHECKING

import pandas as pd

from hopcast.base.logs import logged
from hopcast.bounds.bounds_table import BOUNDS

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    BOUNDS.write(pd.concat(map(BOUNDS.read, snakemake.input), ignore_index=True), snakemake.output[0])
