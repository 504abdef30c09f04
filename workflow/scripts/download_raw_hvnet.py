from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.config.root import Data
from hopcast.data.raw_hvnet.fetch import fetch_and_reduce
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    settings = Data(**snakemake.config.get("data", {}))
    fetch_and_reduce(snakemake.wildcards.network, settings, Path(snakemake.output[0]))
