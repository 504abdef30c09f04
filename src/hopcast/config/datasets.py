"""Where a study's networks and labels come from."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from hopcast.config.base import Seed, Settings, Unique, check_unique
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


class Measuring(Settings):
    """Random networks named `tb-0`, `tb-1` and so on, measured on this machine one after the other."""

    networks: int = Field(60, ge=3, le=10_000)
    """How many."""
    repeated: int = Field(8, ge=1)
    """The first this many are measured twice more, with other traffic and with the same: the noise floor."""
    duration_s: float = Field(6, ge=0.1, le=600)
    """Of each measurement."""
    seed: Seed = 0
    """Seeds the networks and their traffic."""

    @property
    def network_names(self) -> list[str]:
        return [f"tb-{number}" for number in range(self.networks)]


class TestbedDataset(Settings):
    """Networks measured with `hopcast measure`: the 60 that come with hopcast, or new ones."""

    kind: Literal["testbed"]
    measure: Measuring | None = None
    """Measure anew. The stored ones were made with the defaults."""

    @property
    def network_names(self) -> list[str]:
        return (self.measure or Measuring()).network_names

    @property
    def origin(self) -> str:
        return "testbed" if self.measure else "stored-testbed"


class OwnDataset(Settings):
    """Your networks and measurements; see docs/own-data.md."""

    kind: Literal["own"]
    folder: str = Field(min_length=1)
    """It holds a network file `NAME.yaml` for each network, and `NAME.csv`, `NAME.parquet` or `NAME/`."""
    equipment: str = Field("the user's own measurements", min_length=1, max_length=200)
    """What was measured. Every table, figure and prediction names it."""

    @cached_property
    def files(self) -> dict[str, list[Path]]:
        """By network, its file and then its measurements."""
        paths = sorted(path for path in Path(self.folder).expanduser().iterdir() if path.name[0] not in ".~")
        networks = [
            path for path in paths if path.suffix.lower() in (".yaml", ".yml", ".json") and path.is_file()
        ]
        check_unique("network", (path.stem for path in networks))
        files = {path.stem: [path] for path in networks}
        for path in paths:
            if path.is_dir() or path.suffix.lower() in (".csv", ".parquet"):
                if (name := path.name if path.is_dir() else path.stem) in files:
                    files[name].append(path)
                elif path.is_file():
                    raise ValueError(f"{path} has no network file {name}.yaml beside it")
        return files

    @model_validator(mode="after")
    def _has_networks(self) -> Self:
        if not Path(self.folder).expanduser().is_dir():
            raise ValueError(f"there is no folder {self.folder}")
        if len(self.files) < 3:
            raise ValueError(
                f"{self.folder} has {len(self.files)} network files, and a study needs at least 3"
            )
        return self

    @property
    def network_names(self) -> list[str]:
        return list(self.files)

    @property
    def origin(self) -> str:
        return self.kind


Dataset = Annotated[
    HvnetDataset | GeneratedDataset | TestbedDataset | OwnDataset | BnnetDataset, Field(discriminator="kind")
]
