from typing import TYPE_CHECKING

from hopcast.base.files import atomic
from hopcast.base.logs import logged
from hopcast.models.family import stored_equipment
from hopcast.trained.model_file import TrainedModel

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]), atomic(snakemake.output[0]) as partial:
    partial.write_text(stored_equipment(TrainedModel.load(snakemake.input[0]).weights), encoding="utf-8")
