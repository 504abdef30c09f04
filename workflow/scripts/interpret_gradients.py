from typing import TYPE_CHECKING

from hopcast.config.importance import Interpretation
from hopcast.features.shards import Shards
from hopcast.learning.interpretation import interpret
from hopcast.learning.model_file import TrainedModel
from hopcast.learning.runs import held_out
from hopcast.learning.splits import SPLIT
from hopcast.logs import logged
from hopcast.tables import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    trained = TrainedModel.load(snakemake.input.models[0])
    test = held_out(trained, Shards.at(snakemake.input.features), SPLIT.read(snakemake.input.split), 0)
    write_csv(interpret(trained, test, Interpretation(**snakemake.params.settings)), snakemake.output[0])
