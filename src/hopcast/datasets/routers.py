"""UPC's testbed of Huawei routers and switches under congestion, from the GNNet challenge of 2023."""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from hopcast.base.errors import HopcastError
from hopcast.config.dataset_settings import DatasetSettings, ShardName
from hopcast.datasets.downloads.public_files import ROUTERS
from hopcast.tables.statistics import BNNET_TARGETS

if TYPE_CHECKING:
    from hopcast.network.shard_data import ShardData

SOURCE = "UPC's testbed of Huawei routers and switches"
# All flows start at 0 s, and the statistics are of the packets from 5 s to 10 s.
CAPTURE = {"start_s": 5.0, "duration_s": 5.0}


class RoutersDataset(DatasetSettings):
    """Real routers under congestion: 25 scenarios of the GNNet challenge of 2023, or its full set."""

    has_distributions = False
    credit = "The routers were measured by the Barcelona Neural Networking Center (UPC)."
    kind: Literal["gnnet-2023"]
    path: str | None = Field(None, min_length=1)
    """A folder with the challenge's archives, in place of the 25 scenarios that are downloaded."""
    networks: int | None = Field(None, ge=1)
    """Take only the first this many scenarios."""

    @property
    def targets(self) -> Sequence[str]:
        return BNNET_TARGETS

    @property
    def simulation_defaults(self) -> dict[str, Any]:
        """Its networks state no buffers, and some of their links are overloaded."""
        return CAPTURE | {"buffer_packets": 1000}

    @property
    def experiment_defaults(self) -> dict[str, Any]:
        return {"targets": ["mean_s", "p50_s", "p90_s", "loss"], "models": ["calibrated-simulation"]}

    @property
    def downloads(self) -> Mapping[str, Mapping[str, object]]:
        return {} if self.path else {ROUTERS.name: ROUTERS.pin}

    def own_files(self, shard: ShardName) -> list[Path]:
        return [Path(self.path).expanduser()] if self.path else []

    def inputs(self, shard: ShardName, study_folder: str) -> list[str]:
        return super().inputs(shard, study_folder) or [ROUTERS.folder]

    def read(self, shard: ShardName, inputs: Sequence[str]) -> "ShardData":
        import pandas as pd

        from hopcast.formats.bnnet.samples import Unreadable, find_archives
        from hopcast.formats.router_scenarios import read_scenarios
        from hopcast.network.shard_data import ShardData

        root = Path(inputs[0], "" if self.path else "dataset/original")
        each = (scenario for archive in find_archives(root) for scenario in read_scenarios(archive, root))
        found = list(islice(each, self.networks))
        left_out = {fault.name: fault.reason for fault in found if isinstance(fault, Unreadable)}
        scenarios = [scenario for scenario in found if not isinstance(scenario, Unreadable)]
        if not scenarios:
            raise HopcastError(
                f"{root} has no usable scenario: {next(iter(left_out.values()), 'it is empty')}"
            )
        labels = pd.concat([scenario.statistics for scenario in scenarios], ignore_index=True)
        return ShardData([scenario.network for scenario in scenarios], labels, SOURCE, left_out=left_out)
