"""Where a study's networks and labels come from."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from hopcast.config.base import Seed, Settings, Unique
from hopcast.config.parts import BnnetDataset
from hopcast.errors import some

HVNET_NETWORKS = [f"nw-{number}" for number in range(100)]


class HvnetDataset(Settings):
    """HVNet's networks, measured on hardware."""

    kind: Literal["hvnet"]
    raw: bool = False
    """Download the per-packet archive (280 GB), in place of the statistics and fits that Sim2HW published."""
    networks: Annotated[Unique[str], Field(min_length=1)] | None = None
    """Some of `nw-0` to `nw-99`. All, unless given."""

    @field_validator("networks")
    @classmethod
    def _exist(cls, names: list[str] | None) -> list[str] | None:
        if unknown := [name for name in names or () if name not in HVNET_NETWORKS]:
            raise ValueError(f"HVNet has no network {some(unknown)}")
        return names

    @property
    def network_names(self) -> list[str]:
        return [name for name in HVNET_NETWORKS if name in (self.networks or HVNET_NETWORKS)]

    @property
    def origin(self) -> str:
        return "hvnet-raw" if self.raw else "hvnet"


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

    @property
    def origin(self) -> str:
        return self.kind


Dataset = Annotated[HvnetDataset | GeneratedDataset | BnnetDataset, Field(discriminator="kind")]
