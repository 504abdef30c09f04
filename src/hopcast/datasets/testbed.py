"""Networks that `hopcast measure` measured in Linux namespaces."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from hopcast.config.dataset_settings import DatasetSettings, ShardName
from hopcast.config.section import Seed, Settings

if TYPE_CHECKING:
    from hopcast.network.shard_data import ShardData

MEASUREMENT_FILE = "measurements/{network}.{repeat}.parquet"
# A network is measured again when this changes. Change it if `generate_testbed_network` draws others.
GENERATOR_VERSION = "3da58b82332d21a270fbb7c962d7fb73f724448258dce7cbcc082d4469f5c48e"
STORED = Path(__file__).parent.with_name("shipped") / "testbed"


class Measuring(Settings):
    """Random networks named `tb-0`, `tb-1` and so on, measured on this machine one after the other."""

    networks: int = Field(60, ge=3, le=10_000)
    """How many networks there are."""
    repeated: int = Field(8, ge=1)
    """So many are measured twice more, with other traffic and with the same. That gives the noise floor."""
    duration_s: float = Field(6, ge=0.1, le=600)
    """How long each measurement lasts."""
    seed: Seed = 0
    """Seeds the networks and their traffic."""

    @property
    def network_names(self) -> list[str]:
        return [f"tb-{number}" for number in range(self.networks)]

    @property
    def runs(self) -> list[tuple[str, int]]:
        """Each measurement's network and repeat. Repeat 1 has other traffic, and 2 the same packets."""
        again = self.network_names[: self.repeated]
        return [(name, 0) for name in self.network_names] + [(name, n) for n in (1, 2) for name in again]


class TestbedDataset(DatasetSettings):
    """Networks measured with `hopcast measure`: the 60 that come with hopcast, or new ones."""

    has_repeats = True
    extra_tables = ("labels/measurement", "labels/repeats", "labels/replays")
    kind: Literal["testbed"]
    measure: Measuring | None = None
    """Measure anew. The stored ones were made with the defaults."""

    @property
    def network_names(self) -> list[str]:
        return (self.measure or Measuring()).network_names

    def inputs(self, shard: ShardName, study_folder: str) -> list[str]:
        if not self.measure:
            return [str(path) for path in sorted(STORED.iterdir())]
        files = (MEASUREMENT_FILE.format(network=name, repeat=repeat) for name, repeat in self.measure.runs)
        return [f"{study_folder}/{file}" for file in files]

    def read(self, shard: ShardName, inputs: Sequence[str]) -> "ShardData":
        from hopcast.datasets.testbed_runs import read_runs, read_stored

        if not self.measure:
            return read_stored(STORED)
        return read_runs(dict(zip(self.measure.runs, inputs, strict=True)), self.measure.seed)
