from typing import TYPE_CHECKING

import pandas as pd

from hopcast.base.logs import logged
from hopcast.evaluation.evaluate import in_order
from hopcast.tables.table import read_csv, write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_csv(in_order(pd.concat(map(read_csv, snakemake.input))), snakemake.output[0])
