"""BNNetSimulator's samples, and generated networks like them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from hopcast.config.dataset_settings import DatasetInParts, ShardName
from hopcast.config.section import Name
from hopcast.datasets.bnnet_parts import GeneratedPart, LocalPart, Part
from hopcast.datasets.downloads.public_files import BNNET_SOURCES
from hopcast.tables.statistics import BNNET_TARGETS

if TYPE_CHECKING:
    from hopcast.network.shard_data import ShardData


class BnnetDataset(DatasetInParts):
    """Networks with schedulers and finite buffers, with simulated labels."""

    is_measured = False
    has_distributions = False
    usual_detail = "queues"
    baselines = ("queueing",)
    credit = "BNNetSimulator and its data sets are by the Barcelona Neural Networking Center (UPC)."
    kind: Literal["bnnet"]
    parts: dict[Name, Part] = Field(min_length=1)
    """Its parts, by name. A split says which of them to train and to test on."""

    @property
    def targets(self) -> Sequence[str]:
        return BNNET_TARGETS

    @property
    def experiment_defaults(self) -> dict[str, Any]:
        return {"targets": list(BNNET_TARGETS), "models": ["mhnet"]}

    @property
    def downloads(self) -> Mapping[str, Mapping[str, object]]:
        sources = (part.source for part in self.parts.values())
        return {name: BNNET_SOURCES[name].pin for name in sources if name in BNNET_SOURCES}

    def is_generated(self, shard: ShardName) -> bool:
        return isinstance(self.parts[shard.part], GeneratedPart)

    def late_modules(self, shard: ShardName) -> list[str]:
        return ["hopcast.datasets.generated_shard"] if self.is_generated(shard) else []

    def described(self, parts: Sequence[str]) -> str:
        def origin(part: Part) -> str:
            if isinstance(part, GeneratedPart):
                return "generated, with the built-in simulator's labels"
            return f"BNNetSimulator, {part.source}"

        return ", ".join(f"{name} ({origin(self.parts[name])})" for name in parts)

    def own_files(self, shard: ShardName) -> list[Path]:
        part = self.parts[shard.part]
        return [Path(part.path).expanduser()] if isinstance(part, LocalPart) else []

    def inputs(self, shard: ShardName, study_folder: str) -> list[str]:
        source = BNNET_SOURCES.get(self.parts[shard.part].source)
        return [source.folder] if source else super().inputs(shard, study_folder)

    def read(self, shard: ShardName, inputs: Sequence[str]) -> "ShardData":
        part = self.parts[shard.part]
        if isinstance(part, GeneratedPart):
            from hopcast.datasets.generated_shard import generate_shard

            return generate_shard(part, shard.part, shard.number)
        from hopcast.datasets.bnnet_archives import read_shard

        return read_shard(part, inputs[0], shard.number)
