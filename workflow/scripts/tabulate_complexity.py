from typing import TYPE_CHECKING

from hopcast.config.models import MhNet
from hopcast.learning.complexity_tables import complexity_table
from hopcast.logs import logged
from hopcast.tables import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_csv(
        complexity_table(snakemake.params.quantity, MhNet(**snakemake.params.sizes)), snakemake.output[0]
    )
