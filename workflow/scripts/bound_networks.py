from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.bounds.bound_engines import bound_networks
from hopcast.bounds.bounds_table import BOUNDS
from hopcast.bounds.dnc import check_installation
from hopcast.config.bounds import BOUND
from hopcast.config.installations import Dnc
from hopcast.network.network_tables import read_networks

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    settings = BOUND.validate_python(snakemake.params.settings)
    programs = Dnc(**snakemake.config.get("dnc", {}))
    if settings.engine == "dnc":
        check_installation(programs)
    share = slice(int(snakemake.wildcards.job), None, snakemake.params.jobs)
    networks = read_networks(Path(snakemake.input[0]).parent, share)
    BOUNDS.write(bound_networks(networks, settings, programs), snakemake.output[0])
