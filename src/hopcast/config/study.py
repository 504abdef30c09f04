"""A study: a data set, its simulations, and experiments that compare models on a split."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from hopcast.config.base import Latencies, Name, Seed, Settings, Unique, check_unique
from hopcast.config.bounds import Bound, BuiltinBound
from hopcast.config.datasets import Dataset
from hopcast.config.importance import Importance
from hopcast.config.models import BASELINES, MAIN_SIMULATION, MODEL, Model, NcGnn, NeuralSettings
from hopcast.config.simulate import BuiltinSimulation, Simulation
from hopcast.config.splits import Split
from hopcast.errors import some
from hopcast.statistics import SIM2HW_LATENCIES


class PublishedResult(Settings):
    """A paper's figure for the same experiment, which the report shows beside ours."""

    name: str
    """Its row in the report."""
    mape_percent: float = Field(ge=0)
    """Mean absolute percentage error over all targets."""
    mdape_percent: float = Field(ge=0)
    """The median."""


class Experiment(Settings):
    """Models that are trained and scored on the same networks."""

    name: Name
    """Its name in tables and paths."""
    split: Split = Split()
    """The held-out networks."""
    targets: Latencies = Field(default=list(SIM2HW_LATENCIES))
    """The statistics to predict."""
    seeds: Annotated[Unique[Seed], Field(min_length=1)] = Field(default=[0])
    """A neural model is trained once for each, in a job of its own."""
    models: list[Model] = Field(default=[{"kind": "sim2hw"}], validate_default=True, min_length=1)
    """The baselines `hop-count` and `scaled-simulation` are always added."""
    published: list[PublishedResult] = Field(default=[])
    """Figures from papers."""

    @field_validator("models")
    @classmethod
    def _with_baselines(cls, models: list[Model]) -> list[Model]:
        check_unique("model name", (model.name for model in models))
        kinds = {model.name: model.kind for model in models}
        if taken := [name for name in BASELINES if kinds.get(name, name) != name]:
            raise ValueError(f"the name {some(taken)} belongs to a baseline")
        return models + [MODEL.validate_python({"kind": kind}) for kind in BASELINES if kind not in kinds]

    @model_validator(mode="after")
    def _weights_are_for_targets(self) -> Self:
        for model in self.models:
            weighted = model.loss_weights if isinstance(model, NeuralSettings) else {}
            if stray := [name for name in weighted if name not in self.targets]:
                raise ValueError(f"loss_weights of {model.name} name {some(stray)}, not among the targets")
        return self

    def model(self, name: str) -> Model:
        return {model.name: model for model in self.models}[name]

    def seeds_of(self, model: str) -> list[int]:
        """A baseline draws no random numbers, so it is fitted once."""
        return self.seeds if isinstance(self.model(model), NeuralSettings) else self.seeds[:1]


class Featured(Settings):
    """The model that the figures show, beside its baselines."""

    experiment: Name | None = None
    """The study's first, unless given."""
    model: Name | None = None
    """That experiment's first, unless given."""


class BoundsComparison(Settings):
    """Two models of one experiment, for the network-calculus paper's figures and claims."""

    experiment: Name
    """The experiment that has both."""
    with_bounds: Name
    """An `nc-gnn` model with `bounds_input`."""
    without_bounds: Name
    """One without."""


class Study(Settings):
    """A data set, its simulations and its experiments. It writes under `results/<name>/`."""

    name: Name
    """Its folder under `results/`."""
    dataset: Dataset
    """Networks and labels."""
    simulate: Simulation = BuiltinSimulation()
    """The simulation that models use unless they name another. Its name is `main`."""
    other_simulations: dict[Name, Simulation] = Field(default={})
    """More simulations of the same networks, by name."""
    bound: Bound = BuiltinBound()
    """The bounds that models can take as input."""
    experiments: list[Experiment] = Field(min_length=1)
    """What to train and score."""
    featured: Featured = Featured()
    """What the figures show."""
    bounds_comparison: BoundsComparison | None = None
    """Adds the network-calculus paper's figures and claims to the report."""
    importance: Importance = Importance()
    """How the featured model's inputs are permuted."""

    @property
    def simulations(self) -> dict[str, Simulation]:
        return {MAIN_SIMULATION: self.simulate, **self.other_simulations}

    def experiment(self, name: str) -> Experiment:
        return {experiment.name: experiment for experiment in self.experiments}[name]

    @property
    def featured_experiment(self) -> Experiment:
        return self.experiment(self.featured.experiment or self.experiments[0].name)

    @property
    def featured_model(self) -> Model:
        experiment = self.featured_experiment
        return experiment.model(self.featured.model or experiment.models[0].name)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.name == "downloads":
            raise ValueError("a study cannot be named downloads: results/downloads holds the public data")
        check_unique("experiment name", (experiment.name for experiment in self.experiments))
        check_unique("simulation name", [MAIN_SIMULATION, *self.other_simulations])
        for simulation in self.simulations.values():
            if simulation.engine == "published" and self.dataset.kind != "hvnet":
                raise ValueError("engine 'published' has statistics for the hvnet data set only")
        for experiment in self.experiments:
            self._check(experiment)
        try:
            _ = self.featured_model
        except KeyError as error:
            raise ValueError(f"featured names {error}, which this study does not have") from None
        if self.bounds_comparison:
            self._check_comparison(self.bounds_comparison)
        return self

    def _check_comparison(self, comparison: BoundsComparison) -> None:
        for name, wanted in ((comparison.with_bounds, True), (comparison.without_bounds, False)):
            try:
                model = self.experiment(comparison.experiment).model(name)
            except KeyError as error:
                raise ValueError(f"bounds_comparison names {error}, which this study does not have") from None
            if not isinstance(model, NcGnn) or model.bounds_input != wanted:
                raise ValueError(
                    f"bounds_comparison: {name} must be an nc-gnn with bounds_input: {str(wanted).lower()}"
                )

    def _check(self, experiment: Experiment) -> None:
        place, split = f"experiment {experiment.name}", experiment.split
        known = set(self.dataset.network_names)
        if unknown := [name for name in [*(split.test_networks or ()), *split.reasons] if name not in known]:
            raise ValueError(f"{place}: the data set has no network {some(unknown)}")
        if split.fold_count > len(known - set(split.reasons)):
            raise ValueError(f"{place}: there are more folds than networks")
        for model in experiment.models:
            if model.simulation not in self.simulations:
                raise ValueError(f"{place}: {model.name} uses the unknown simulation {model.simulation}")
        published = self.dataset.origin == "hvnet"
        if published and (absent := [name for name in experiment.targets if name not in SIM2HW_LATENCIES]):
            raise ValueError(f"{place}: the published HVNet statistics lack the target {some(absent)}")
