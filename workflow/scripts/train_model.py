from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.config.training import Training
from hopcast.features.shards import Shards
from hopcast.learning.checkpoint import Checkpoint
from hopcast.learning.model_file import TrainedModel
from hopcast.learning.runs import fit
from hopcast.learning.splits import SPLIT
from hopcast.learning.trials import read_trials, with_settings
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    # No output of the job, or Snakemake would delete it after a kill.
    progress = Path(snakemake.output[0]).with_suffix(".checkpoint")
    every_s = Training(**snakemake.config.get("training", {})).checkpoint_s
    checkpoint = Checkpoint(progress, list(snakemake.params), snakemake.input, every_s)
    fit(
        Shards.at(snakemake.input.features),
        SPLIT.read(snakemake.input.split),
        None if snakemake.wildcards.fold == "all" else int(snakemake.wildcards.fold),
        with_settings(snakemake.params.settings, read_trials(snakemake.input.best)),
        snakemake.params.targets,
        int(snakemake.wildcards.seed),
        snakemake.params.measured_only,
        start=TrainedModel.load(snakemake.input.start[0]) if snakemake.input.start else None,
        device=snakemake.params.device,
        checkpoint=checkpoint,
    ).save(snakemake.output[0])
    checkpoint.remove()
