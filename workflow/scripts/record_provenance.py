from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.config.study import Study
from hopcast.pipeline.provenance import record_provenance

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    params = snakemake.params
    record_provenance(
        Study(**params.study), params.device, snakemake.input, params.features, snakemake.output[0]
    )
