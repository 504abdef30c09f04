"""An experiment: models that are compared on one split."""

from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from hopcast.config.base import Name, Seed, Settings, Targets, Unique, check_unique
from hopcast.config.models import MODEL, Model, NeuralSettings, ScaledTargets
from hopcast.config.splits import Split
from hopcast.errors import some
from hopcast.statistics import BNNET_TARGETS, SIM2HW_LATENCIES

# Every experiment gets these models, or on parts the second ones.
BASELINES = ("hop-count", "scaled-simulation")
QUEUE_BASELINES = ("queueing",)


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
    targets: Targets = Field(default=list(SIM2HW_LATENCIES))
    """The statistics to predict; on parts, BNNetSimulator's five. Each model takes those that it can."""
    seeds: Annotated[Unique[Seed], Field(min_length=1)] = Field(default=[0])
    """A neural model is trained once for each, in a job of its own. A claim about a paper needs three."""
    models: list[Model] = Field(default=[{"kind": "sim2hw"}], validate_default=True, min_length=1)
    """`hop-count` and `scaled-simulation` are added. On parts `queueing` is, and the default is `mhnet`."""
    trained_in: Name | None = None
    """Train nothing: score that earlier experiment's models on its split or on other `test_parts`."""
    probes: int = Field(0, ge=0)
    """Show each model the labels of this many random flows of each held-out network, and score the rest."""
    published: list[PublishedResult] = Field(default=[])
    """Figures from papers."""

    @model_validator(mode="before")
    @classmethod
    def _defaults_on_parts(cls, given: Any) -> Any:
        split = given.get("split") if isinstance(given, dict) else None
        if isinstance(split, dict) and (split.get("train_parts") or split.get("test_parts")):
            return {"targets": list(BNNET_TARGETS), "models": [{"kind": "mhnet"}], **given}
        return given

    @field_validator("models")
    @classmethod
    def _with_baselines(cls, models: list[Model], info: ValidationInfo) -> list[Model]:
        added = QUEUE_BASELINES if "split" in info.data and info.data["split"].parts else BASELINES
        check_unique("model name", (model.name for model in models))
        kinds = {model.name: model.kind for model in models}
        if taken := [name for name in added if kinds.get(name, name) != name]:
            raise ValueError(f"the name {some(taken)} belongs to a baseline")
        return models + [MODEL.validate_python({"kind": kind}) for kind in added if kind not in kinds]

    @model_validator(mode="after")
    def _weights_are_for_targets(self) -> Self:
        for model in self.models:
            weighted = model.loss_weights if isinstance(model, ScaledTargets) else {}
            if stray := [name for name in weighted if name not in self.targets]:
                raise ValueError(f"loss_weights of {model.name} name {some(stray)}, not among the targets")
        return self

    @property
    def baselines(self) -> list[str]:
        """The models without a training. The others are measured against the best of them."""
        return [model.name for model in self.models if not isinstance(model, NeuralSettings)]

    def model(self, name: str) -> Model:
        return {model.name: model for model in self.models}[name]

    def seeds_of(self, model: str) -> list[int]:
        """A baseline draws no random numbers, so it is fitted once."""
        return self.seeds if isinstance(self.model(model), NeuralSettings) else self.seeds[:1]
