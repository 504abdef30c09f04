"""Where a study's networks and labels come from."""

from typing import Annotated, Literal

from pydantic import Field

from hopcast.config.base import Seed, Settings

HVNET_NETWORKS = [f"nw-{number}" for number in range(100)]


class HvnetDataset(Settings):
    """HVNet's networks, with the hardware statistics that Sim2HW's authors published."""

    kind: Literal["hvnet"]

    @property
    def network_names(self) -> list[str]:
        return HVNET_NETWORKS


class SyntheticLabels(Settings):
    """Made-up labels: the built-in simulator, with a delay at every node that the models are not told."""

    duration_s: float = Field(1.0, gt=0, le=3600)
    """Simulated time per network."""
    node_delay_s: float = Field(10e-6, ge=0, le=1)
    """The delay of an idle node."""
    delay_per_gbps_s: float = Field(30e-6, ge=0, le=1)
    """What each Gbit/s through a node adds to its delay."""
    spread: float = Field(0.1, ge=0, le=2)
    """The standard deviation of the logarithm of a random factor on each node's delay."""
    seed: Seed = 1
    """Seeds the factors and the traffic."""


class GeneratedDataset(Settings):
    """Random networks like HVNet's, named `gen-0`, `gen-1` and so on, with synthetic labels."""

    kind: Literal["generated"]
    networks: int = Field(60, ge=3, le=100_000)
    """How many."""
    seed: Seed = 0
    """Seeds the topologies and flows."""
    labels: SyntheticLabels = SyntheticLabels()
    """How the labels are made."""

    @property
    def network_names(self) -> list[str]:
        return [f"gen-{number}" for number in range(self.networks)]


Dataset = Annotated[HvnetDataset | GeneratedDataset, Field(discriminator="kind")]
