from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.data.sim2hw import import_hvnet
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    import_hvnet(snakemake.params.downloads, snakemake.params.networks, Path(snakemake.output[0]).parent)
