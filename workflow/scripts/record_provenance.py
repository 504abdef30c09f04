from typing import TYPE_CHECKING

from hopcast.config.study import Study
from hopcast.learning.provenance import record_provenance
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    record_provenance(
        Study(**snakemake.params.study), snakemake.params.device, snakemake.input, snakemake.output[0]
    )
