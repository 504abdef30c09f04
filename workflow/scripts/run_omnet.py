from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.config.programs import Omnet
from hopcast.logs import logged
from hopcast.simulate.omnet.execute import update_histograms

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    settings = Omnet(**snakemake.config.get("omnet", {}))
    update_histograms(settings, Path(snakemake.input[0]).parent, Path(snakemake.output[0]))
