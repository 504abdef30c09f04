"""HVNet's networks and their hardware measurements."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, field_validator

from hopcast.base.errors import some
from hopcast.config.dataset_settings import DatasetSettings, ShardName
from hopcast.config.section import Unique
from hopcast.datasets.downloads.public_files import RAW_HVNET, SIM2HW
from hopcast.tables.statistics import LATENCIES, SIM2HW_LATENCIES

if TYPE_CHECKING:
    from hopcast.network.shard_data import ShardData

HVNET_NETWORKS = [f"nw-{number}" for number in range(100)]


class HvnetDataset(DatasetSettings):
    """HVNet's networks, measured on hardware."""

    has_published_simulation = True
    extra_tables = ("tables/gamma",)
    credit = "HVNet was measured by Wiedner, Helm, Gallenmüller and Carle (Technical University of Munich)."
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
    def targets(self) -> Sequence[str]:
        return (*LATENCIES, "variance_s2") if self.raw else SIM2HW_LATENCIES

    @property
    def downloads(self) -> Mapping[str, Mapping[str, object]]:
        return {SIM2HW.name: SIM2HW.pin}

    @property
    def _reduced_files(self) -> list[str]:
        return [RAW_HVNET.format(network=name) for name in self.network_names] if self.raw else []

    def inputs(self, shard: ShardName, study_folder: str) -> list[str]:
        return SIM2HW.files + self._reduced_files

    def read(self, shard: ShardName, inputs: Sequence[str]) -> "ShardData":
        from hopcast.datasets.raw_hvnet.tabulate import read_raw_hvnet
        from hopcast.datasets.sim2hw_files import read_published_hvnet

        if self.raw:
            return read_raw_hvnet(SIM2HW.folder, self._reduced_files)
        return read_published_hvnet(SIM2HW.folder, self.network_names)
