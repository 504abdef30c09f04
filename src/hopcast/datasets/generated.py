"""Random networks like HVNet's, with made-up labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from hopcast.config.dataset_settings import DatasetSettings, ShardName
from hopcast.config.section import Seed, Settings

if TYPE_CHECKING:
    from hopcast.network.model import Network
    from hopcast.network.shard_data import ShardData


class SyntheticLabels(Settings):
    """Made-up labels: the built-in simulator, with a delay at every node that the models are not told."""

    duration_s: float = Field(1.0, ge=1e-9, le=3600)
    """Simulated time per network."""
    node_delay_s: float = Field(10e-6, ge=0, le=1)
    """The delay of an idle node."""
    delay_per_gbps_s: float = Field(30e-6, ge=0, le=1)
    """What each Gbit/s through a node adds to its delay."""
    spread: float = Field(0.1, ge=0, le=2)
    """The standard deviation of the logarithm of a random factor on each node's delay."""
    seed: Seed = 1
    """Seeds the factors and the traffic."""


class GeneratedDataset(DatasetSettings):
    """Random networks like HVNet's, named `gen-0`, `gen-1` and so on, with synthetic labels."""

    is_measured = False
    kind: Literal["generated"]
    networks: int = Field(60, ge=3, le=100_000)
    """How many networks there are."""
    seed: Seed = 0
    """Seeds the topologies and flows."""
    labels: SyntheticLabels = SyntheticLabels()
    """How the labels are made."""

    @property
    def network_names(self) -> list[str]:
        return [f"gen-{number}" for number in range(self.networks)]

    def is_generated(self, shard: ShardName) -> bool:
        return True

    def _networks(self) -> list["Network"]:
        from hopcast.datasets.random_networks import generate_network

        return [generate_network(name, self.seed) for name in self.network_names]

    def write_networks(self, shard: ShardName, inputs: Sequence[str], folder: Path) -> None:
        """It leaves out the labels, which take a simulation."""
        from hopcast.network.network_tables import write_networks

        write_networks(self._networks(), {}, folder, "generated")

    def read(self, shard: ShardName, inputs: Sequence[str]) -> "ShardData":
        from hopcast.datasets.synthetic_labels import synthesize_labels
        from hopcast.network.shard_data import ShardData

        networks = self._networks()
        labels = synthesize_labels(networks, **self.labels.model_dump())
        return ShardData(
            networks, labels.statistics, labels.source, "generated", distribution=labels.distribution
        )
