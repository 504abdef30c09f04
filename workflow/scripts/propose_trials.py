from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.training.search.trials import read_trials, write_trials
from hopcast.training.search.tuner import propose

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_trials(propose(**snakemake.params.search, done=read_trials(snakemake.input)), snakemake.output[0])
