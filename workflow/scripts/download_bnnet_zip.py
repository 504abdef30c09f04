from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.config.root import Data
from hopcast.data.download import download_zip
from hopcast.data.sources import BNNET_ZIPS
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    settings = Data(**snakemake.config.get("data", {}))
    download_zip(BNNET_ZIPS[snakemake.wildcards.source], Path(snakemake.output[0]), settings)
