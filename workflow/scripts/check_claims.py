from typing import TYPE_CHECKING

import pandas as pd

from hopcast.base.logs import logged
from hopcast.bounds.bounds_table import BOUNDS, HELD_OUT_BOUNDS
from hopcast.evaluation.predictions import read_predictions
from hopcast.report.netcalc.claims import check_claims
from hopcast.tables.table import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files = snakemake.input
    with_bounds, without_bounds, lookup = map(
        read_predictions, (files.with_bounds, files.without_bounds, files.lookup)
    )
    bounds = pd.concat(map(BOUNDS.read, files.bounds), ignore_index=True)
    held_out_bounds = HELD_OUT_BOUNDS.read(files.held_out_bounds[0])
    write_csv(check_claims(with_bounds, without_bounds, lookup, bounds, held_out_bounds), snakemake.output[0])
