"""Generated data-centre fabrics, whose targets are the completion times and slowdowns of transfers."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from hopcast.config.dataset_settings import DatasetInParts, ShardName
from hopcast.config.section import Name
from hopcast.datasets.fabric_parts import FabricPart
from hopcast.tables.transfer_statistics import MEASURES, TRANSFER_STATISTICS, TransferStatistic

if TYPE_CHECKING:
    from hopcast.network.shard_data import ShardData

_USUAL_TARGETS = [
    TransferStatistic(measure, each).name for measure in MEASURES for each in ("mean", "p50", "p99")
]
# For starting, and for compiling the engine.
_SPARE_MINUTES = 10


class FabricsDataset(DatasetInParts):
    """Generated leaf-spines and fat trees with flows of transfers, labelled by the built-in simulator."""

    is_measured = False
    has_transfers = True
    has_distributions = False
    baselines = ("spare-share", "simulation", "scaled-simulation")
    kind: Literal["fabrics"]
    parts: dict[Name, FabricPart] = Field(min_length=1)
    """Its parts, by name. A split says which of them to train and to test on."""

    @property
    def targets(self) -> Sequence[str]:
        return TRANSFER_STATISTICS

    @property
    def experiment_defaults(self) -> dict[str, Any]:
        return {"targets": list(_USUAL_TARGETS), "models": ["scaled-simulation"]}

    @property
    def simulation_defaults(self) -> dict[str, Any]:
        return {"duration_s": 0.005}

    def is_generated(self, shard: ShardName) -> bool:
        return True

    def minutes(self, shard: ShardName) -> int:
        part = self.parts[shard.part]
        return _SPARE_MINUTES + math.ceil(len(part.numbers(shard.number)) * part.most_cpu_s / 60)

    def read(self, shard: ShardName, inputs: Sequence[str]) -> "ShardData":
        from hopcast.datasets.fabric_generator import generate_fabric
        from hopcast.datasets.fabric_labels import labelled

        part = self.parts[shard.part]
        return labelled(
            [generate_fabric(part, shard.part, each) for each in part.numbers(shard.number)], part
        )
