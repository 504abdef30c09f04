from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.features.shards import Shards
from hopcast.models.family import stored_equipment
from hopcast.trained.model_file import TrainedModel
from hopcast.training.fold import Fold
from hopcast.training.pretraining.simulated_labels import Draws, simulated_features
from hopcast.training.splits import SPLIT

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files = snakemake.input
    number = None if snakemake.wildcards.fold == "all" else int(snakemake.wildcards.fold)
    seed = int(snakemake.wildcards.seed)
    fold = Fold(
        Shards.at(files.features), SPLIT.read(files.split), number, snakemake.params.subset_size, seed
    )
    equipment = stored_equipment(TrainedModel.load(files.calibrated).weights)
    features = simulated_features(fold.training().joined(), equipment, Draws(seed, **snakemake.params.draws))
    features.write(Path(snakemake.output[0]).parent)
