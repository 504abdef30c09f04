from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.bounds.bounds_table import HELD_OUT_BOUNDS
from hopcast.evaluation.held_out import load_runs
from hopcast.evaluation.held_out_bounds import held_out_bounds
from hopcast.features.shards import Shards

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files = snakemake.input
    runs = load_runs(files.models, snakemake.params.folds, files.features, files.split, plugin=None)
    HELD_OUT_BOUNDS.write(held_out_bounds(runs), snakemake.output[0], **Shards.at(files.features).sources)
