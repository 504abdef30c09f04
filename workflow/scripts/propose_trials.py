from typing import TYPE_CHECKING

from hopcast.learning.search import propose
from hopcast.learning.trials import read_trials, write_trials
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_trials(propose(**snakemake.params.search, done=read_trials(snakemake.input)), snakemake.output[0])
