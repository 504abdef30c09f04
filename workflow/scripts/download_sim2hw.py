from typing import TYPE_CHECKING

from hopcast.config.root import Data
from hopcast.data.download import download
from hopcast.data.sources import SIM2HW
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    # Not a param, so that another mirror repeats no download.
    settings = Data(**snakemake.config.get("data", {}))
    download(SIM2HW, snakemake.params.folder, settings)
