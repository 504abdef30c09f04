from typing import TYPE_CHECKING

from hopcast.config.root import Data
from hopcast.data.download import download
from hopcast.data.sources import BNNET_SAMPLES
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    download(
        BNNET_SAMPLES[snakemake.wildcards.source],
        snakemake.output[0],
        Data(**snakemake.config.get("data", {})),
    )
