from functools import partial
from typing import TYPE_CHECKING

from hopcast.features.shards import Shards
from hopcast.learning.model_file import TrainedModel
from hopcast.learning.runs import fit
from hopcast.learning.splits import SPLIT
from hopcast.learning.trial_run import run_trial
from hopcast.learning.trials import read_trials, write_trials
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    (trial,) = (
        each for each in read_trials([snakemake.input.round]) if each.number == int(snakemake.wildcards.trial)
    )
    fitting = partial(
        fit,
        Shards.at(snakemake.input.features),
        SPLIT.read(snakemake.input.split),
        int(snakemake.wildcards.fold),
        targets=snakemake.params.targets,
        seed=snakemake.params.seed,
        measured_only=snakemake.params.measured_only,
        start=TrainedModel.load(snakemake.input.start[0]) if snakemake.input.start else None,
        device=snakemake.params.device,
    )
    write_trials([run_trial(trial, snakemake.params.settings, fitting)], snakemake.output[0])
