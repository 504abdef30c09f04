from typing import TYPE_CHECKING

from hopcast.bounds.table import BOUNDS
from hopcast.learning.claims import check_claims
from hopcast.learning.predictions import PREDICTIONS
from hopcast.logs import logged
from hopcast.tables import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    with_bounds, without, lookup = map(PREDICTIONS.read, snakemake.input.predictions[:3])
    write_csv(
        check_claims(with_bounds, without, lookup, BOUNDS.read(snakemake.input.bounds)), snakemake.output[0]
    )
