"""A job of the workflow, as the parts of the config that its wildcards name."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from hopcast.base.errors import HopcastError, named
from hopcast.config.dataset_settings import DatasetSettings, ShardName
from hopcast.config.experiment import Experiment
from hopcast.config.kinds.shared import ModelSettings, Source
from hopcast.config.root import Config
from hopcast.config.section import Settings
from hopcast.config.study import Study
from hopcast.pipeline import paths


@dataclass(frozen=True)
class Job:
    config: Config
    wildcards: Mapping[str, str] = field(default_factory=dict)

    def at(self, **wildcards: object) -> "Job":
        """The job with these wildcards too."""
        return Job(self.config, {**self.wildcards, **{key: str(value) for key, value in wildcards.items()}})

    def path(self, pattern: str, **wildcards: object) -> str:
        return pattern.format(**{**self.wildcards, **wildcards})

    def paths(self, pattern: str, **choices: Iterable[object]) -> list[str]:
        """The pattern for each combination of the choices."""
        return [
            self.path(pattern, **dict(zip(choices, each, strict=True))) for each in product(*choices.values())
        ]

    @property
    def study(self) -> Study:
        return self.config.study(self.wildcards["study"])

    @property
    def dataset(self) -> DatasetSettings:
        return self.study.dataset

    @property
    def experiment(self) -> Experiment:
        experiments = {each.name: each for each in self.study.experiments}
        return named(self.wildcards["experiment"], experiments, "there is no experiment")

    @property
    def model(self) -> ModelSettings:
        name = self.wildcards["model"].partition(paths.SUBSET)[0]
        return named(name, {each.name: each for each in self.experiment.models}, "there is no model")

    @property
    def subset_size(self) -> int | None:
        """On how many training networks a learning curve fits the model here. None is all of them."""
        size = self.wildcards["model"].partition(paths.SUBSET)[2]
        return int(size) if size else None

    @property
    def seed(self) -> int:
        """That of its training, or of the subset that its search sees, or else the experiment's first."""
        seed = self.wildcards.get("seed") or self.wildcards.get("draw", "").removeprefix(paths.DRAW)
        return int(seed) if seed else self.experiment.seeds[0]

    @property
    def draw_seed(self) -> int:
        """That of work which depends only on its training networks. Without a subset, all seeds share it."""
        return self.seed if self.subset_size else self.experiment.seeds[0]

    def of_model(self, name: str, subset_size: int | None) -> "Job":
        return self.at(model=f"{name}{paths.SUBSET}{subset_size}" if subset_size else name)

    @property
    def shard(self) -> ShardName:
        """The shard that its wildcard names."""
        part, _, number = self.wildcards.get("shard", "").lstrip("/").partition("/")
        if bool(part) != self.dataset.has_parts:
            raise HopcastError(f"this path does not fit the parts of the data set of study {self.study.name}")
        return ShardName(part, int(number or 0))

    def at_source(self, source: Source) -> "Job":
        """The job of the same wildcards in the experiment that `trained_in` or `start_from` names."""
        job = self.at(study=source.study or self.study.name, experiment=source.experiment)
        return job.at(model=source.model) if source.model else job

    def each_study(self) -> list["Job"]:
        return [self.at(study=study.name) for study in self.config.studies]

    def each_experiment(self) -> list["Job"]:
        return [self.at(experiment=experiment.name) for experiment in self.study.experiments]

    def each_model(self) -> list["Job"]:
        return [self.at(model=model.name) for model in self.experiment.models]

    def each_point(self) -> list["Job"]:
        """For the model at each point of the learning curve, smallest first. Without a curve there is one."""
        return [self.of_model(self.model.name, size) for size in self.experiment.subset_sizes]

    def each_shard(self, parts: Iterable[str] | None = None) -> list["Job"]:
        """For each shard of some parts, or of all. A data set without parts always gives its one."""
        shards = self.dataset.shards(None if parts is None else list(dict.fromkeys(parts)))
        return [self.at(shard=f"/{shard.part}/{shard.number}" if shard.part else "") for shard in shards]


def plain(settings: Settings, **options: Any) -> dict[str, Any]:
    """Settings as a rule's param, with the defaults filled in."""
    return settings.model_dump(mode="json", **options)
