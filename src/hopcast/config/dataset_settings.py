"""What a data set is to the rest of hopcast: a list of shards that declares what it has.

The Snakefile imports the module of each data set. So such a module imports pandas and the like only inside
`read`, which runs in a job.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from hopcast.config.recipe import Detail
from hopcast.config.section import Settings
from hopcast.tables.statistics import TARGETS

if TYPE_CHECKING:
    from hopcast.network.shard_data import ShardData


@dataclass(frozen=True)
class ShardName:
    """Networks that one job reads. A data set without parts is a single shard, which needs no name."""

    part: str = ""
    number: int = 0


class DatasetSettings(Settings):
    has_parts: ClassVar[bool] = False
    """Whether a split names the parts to train and to test on."""
    is_measured: ClassVar[bool] = True
    has_transfers: ClassVar[bool] = False
    """Whether its flows are of transfers, and its targets their completion times and slowdowns."""
    has_distributions: ClassVar[bool] = True
    """Whether it has the latency of all packets of some network."""
    has_repeats: ClassVar[bool] = False
    """Whether it has second measurements, in the `extra_tables` `labels/repeats` and `labels/replays`."""
    has_published_simulation: ClassVar[bool] = False
    has_partial_labels: ClassVar[bool] = False
    """Whether a model is to drop the targets that some training network has no label for."""
    is_exported: ClassVar[bool] = False
    """Whether a study exports its first `hopcast` model, unless it says otherwise."""
    extra_tables: ClassVar[tuple[str, ...]] = ()
    """What it writes besides networks and labels, as paths in the study's folder without `.parquet`."""
    usual_detail: ClassVar[Detail] = "flows"
    """What the features in the folder of a simulation's plain name hold."""
    baselines: ClassVar[tuple[str, ...]] = ("hop-count", "scaled-simulation")
    """The kinds of model that each experiment gets."""
    credit: ClassVar[str] = ""

    kind: str

    @abstractmethod
    def read(self, shard: ShardName, inputs: Sequence[str]) -> "ShardData":
        """The shard's networks and labels, from the files that `inputs` names."""

    def write_networks(self, shard: ShardName, inputs: Sequence[str], folder: Path) -> None:
        """Write the tables that a split is made from into a folder, perhaps with others."""
        names = ("networks", "labels", "distribution", *(Path(each).name for each in self.extra_tables))
        self.read(shard, inputs).write({name: folder / f"{name}.parquet" for name in names})

    def inputs(self, shard: ShardName, study_folder: str) -> list[str]:
        """The files that a shard is read from. The workflow first makes those that it has a rule for."""
        return [str(path) for path in self.own_files(shard)]

    def own_files(self, shard: ShardName) -> list[Path]:
        """The user's files or folders behind a shard. It is read again when one changes."""
        return []

    def shards(self, parts: Sequence[str] | None = None) -> list[ShardName]:
        """Those of some parts, or all."""
        return [ShardName()]

    def only(self, shard: ShardName) -> Self:
        """The settings that a shard depends on."""
        return self

    def late_modules(self, shard: ShardName) -> list[str]:
        """Those of `fingerprint.ON_DEMAND` that reading this shard runs."""
        return []

    def is_generated(self, shard: ShardName) -> bool:
        """Whether hopcast makes the shard up."""
        return False

    def minutes(self, shard: ShardName) -> int:
        """The time that a cluster is asked for, to read or generate the shard."""
        return 60

    def described(self, parts: Sequence[str]) -> str:
        """Some of its parts, for the report."""
        return ", ".join(parts)

    @property
    def targets(self) -> Sequence[str]:
        """The statistics that its labels can have."""
        return TARGETS

    @property
    def network_names(self) -> list[str] | None:
        """None if only reading it tells."""
        return None

    @property
    def default_experiments(self) -> list[dict[str, Any]]:
        return []

    @property
    def simulation_defaults(self) -> dict[str, Any]:
        """Keys that a built-in simulation gets unless it has them."""
        return {}

    @property
    def experiment_defaults(self) -> dict[str, Any]:
        """Keys that an experiment gets unless it has them."""
        return {}

    @property
    def downloads(self) -> Mapping[str, Mapping[str, object]]:
        """By name, the address of each download and the checksums that it is held to."""
        return {}


class DatasetInParts(DatasetSettings):
    """A subclass has the key `parts`, and each of those has the key `shards`."""

    has_parts = True
    if TYPE_CHECKING:
        parts: dict[str, Any]

    def shards(self, parts: Sequence[str] | None = None) -> list[ShardName]:
        names = self.parts if parts is None else parts
        return [ShardName(name, number) for name in names for number in range(self.parts[name].shards)]

    def only(self, shard: ShardName) -> Self:
        return self.model_copy(update={"parts": {shard.part: self.parts[shard.part]}})
