from typing import TYPE_CHECKING

from hopcast.logs import logged
from hopcast.measure.dataset import measure_once

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    names = snakemake.wildcards
    measure_once(names.network, int(names.repeat), **snakemake.params.settings, path=snakemake.output[0])
