from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.data.raw_hvnet.tabulate import import_raw_hvnet
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    import_raw_hvnet(snakemake.params.downloads, snakemake.input.reduced, Path(snakemake.output[0]).parent)
