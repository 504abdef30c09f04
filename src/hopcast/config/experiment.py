"""An experiment: models that are compared on one split."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator

from hopcast.config.dataset_settings import DatasetSettings
from hopcast.config.kinds.shared import Source
from hopcast.config.models import MODEL, Model
from hopcast.config.section import NAME_PATTERN, Name, Seed, Settings, Targets, Unique, check_unique
from hopcast.config.splits import Split
from hopcast.config.sweep import variants
from hopcast.tables.statistics import SIM2HW_LATENCIES

ALL_NETWORKS = "all"
# A neural model needs a network to fit on and one to validate on.
LEAST_TRAINING_NETWORKS = 2


class PublishedResult(Settings):
    """A paper's figure for the same experiment, which the report shows beside ours."""

    name: str
    """Its row in the report."""
    mape_percent: float = Field(ge=0)
    """Mean absolute percentage error over all targets."""
    mdape_percent: float = Field(ge=0)
    """The median absolute percentage error."""


def _with_baseline(models: list[Model], baseline: Model) -> list[Model]:
    kinds = {model.name: model.kind for model in models}
    if baseline.name not in kinds:
        return [*models, baseline]
    if kinds[baseline.name] != baseline.kind:
        raise ValueError(f"the name {baseline.name} belongs to a baseline")
    return models


class Experiment(Settings):
    """Models that are trained and scored on the same networks."""

    name: Name
    """Its name in tables and paths."""
    split: Split = Split()
    """The held-out networks."""
    targets: Targets = Field(default=list(SIM2HW_LATENCIES))
    """The statistics to predict, of which each model takes what it can. A data set may have a default."""
    seeds: Annotated[Unique[Seed], Field(min_length=1)] = Field(default=[0])
    """A neural model is trained once for each, in a job of its own. A claim about a paper needs three."""
    training_networks: Unique[int | Literal["all"]] = Field(default=[])
    """A [learning curve](../docs/studies.md#learning-curves): fit each model on so many of the training
    networks. Each seed draws them anew.
    """
    models: list[Model] = Field(default=["sim2hw"], validate_default=True, min_length=1)
    """The [data set](../docs/data.md#what-each-data-set-has) adds baselines, and may have a default."""
    calibrate: bool = True
    """Whether a measured data set adds the baseline `calibrated-simulation`, which takes a minute a fold."""
    trained_in: str | None = Field(None, pattern=f"^({NAME_PATTERN}/)?{NAME_PATTERN}$")
    """Train nothing: score the models of that earlier experiment, on its split or on other `test_parts`.
    `<study>/<experiment>` scores [another study's](../docs/studies.md#scoring-on-other-data) on this data.
    """
    probes: int = Field(0, ge=0)
    """Show each model the labels of this many random flows of each held-out network, and score the rest."""
    published: list[PublishedResult] = Field(default=[])
    """Errors that papers give for this experiment, which the report shows beside ours."""

    @field_validator("training_networks", mode="before")
    @classmethod
    def _in_rising_order(cls, given: object) -> object:
        if not isinstance(given, list):
            return given
        sizes = [size for size in given if size != ALL_NETWORKS]
        for size in sizes:
            if not isinstance(size, int) or size < LEAST_TRAINING_NETWORKS:
                raise ValueError(
                    f"a size is a whole number from {LEAST_TRAINING_NETWORKS} up, or all, and not {size!r}"
                )
        return sorted(sizes) + [size for size in given if size == ALL_NETWORKS]

    @field_validator("models")
    @classmethod
    def _with_sweeps_expanded(cls, given: list[Model]) -> list[Model]:
        models = [variant for model in given for variant in variants(model)]
        check_unique("model name", (model.name for model in models))
        return models

    def on(self, dataset: DatasetSettings) -> Self:
        """The experiment as it runs on a data set: with its baselines, and a baseline for every target."""
        if self.is_transfer:
            return self
        models = [model.on_measured_labels() if dataset.is_measured else model for model in self.models]
        if dataset.has_transfers:
            models = [model.on_transfers(self.targets) for model in models]
        calibrated = ["calibrated-simulation"] if dataset.is_measured and self.calibrate else []
        for kind in [*dataset.baselines, *calibrated]:
            baseline = MODEL.validate_python(kind)
            if baseline.targets_among(self.targets):
                models = _with_baseline(models, baseline)
        plain = [model for model in models if model.is_baseline and not model.fits_equipment]
        covered = {name for model in plain for name in model.targets_among(self.targets)}
        if not covered.issuperset(self.targets):
            models = _with_baseline(models, MODEL.validate_python("simulation"))
        return self.model_copy(update={"models": models})

    @property
    def source(self) -> Source | None:
        """The experiment that `trained_in` names."""
        if not self.trained_in:
            return None
        study, _, experiment = self.trained_in.rpartition("/")
        return Source(study or None, experiment)

    @property
    def is_transfer(self) -> bool:
        """Whether it scores the models of another study."""
        return "/" in (self.trained_in or "")

    @property
    def baselines(self) -> list[str]:
        """The models without a training. The others are measured against the best of them."""
        return [model.name for model in self.models if model.is_baseline]

    def model(self, name: str) -> Model:
        return {model.name: model for model in self.models}[name]

    def equipment_of(self, model: Model) -> Model | None:
        """The model whose calibrated equipment this one takes as its simulation, if any."""
        calibrating = {each.name: each for each in self.models if each.fits_equipment and each is not model}
        return calibrating.get(model.simulation)

    def simulation_of(self, model: Model) -> str:
        """The study's simulation that its features are built with."""
        return (self.equipment_of(model) or model).simulation

    @property
    def subset_sizes(self) -> list[int | None]:
        """The size of each subset of the training networks that models are fitted on. None is all of them."""
        return [size if isinstance(size, int) else None for size in self.training_networks] or [None]

    def seeds_of(self, model: str, subset_size: int | None = None) -> list[int]:
        """The seeds that a model is fitted with. A baseline needs only one, unless they draw a subset."""
        return self.seeds if subset_size or self.model(model).is_trained else self.seeds[:1]

    def check_sizes(self, available: int) -> None:
        """Raise a ValueError if the curve asks for more than the training networks that each fold has."""
        largest = max(size or 0 for size in self.subset_sizes)
        where = "a fold" if self.split.folds else "the split"
        if largest > available:
            raise ValueError(
                f"training_networks has {largest}, and {where} leaves only {available} to train on"
            )
        if largest == available and ALL_NETWORKS in self.training_networks:
            raise ValueError(f"training_networks has both {largest} and all, which is {available} too")
