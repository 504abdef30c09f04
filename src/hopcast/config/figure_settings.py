"""The settings that figures can have. Changing those of a figure redraws it and the report."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hopcast.base.errors import some
from hopcast.config.section import Durations, Settings, Unique

WIDTHS_IN = {"column": 3.3, "page": 7.0}
_SOME = Field(min_length=1)
Names = Annotated[Unique[str], _SOME]


class Look(Settings):
    """How a figure looks. What a figure sets for itself outranks what is set for all."""

    width: Literal["column", "page"] | None = None
    """3.3 inches for a paper's column, or 7 for its page. The text has 8 pt at any width."""
    width_in: float | None = Field(None, ge=2, le=20)
    """Any other width, in inches. With neither key, a figure has 4.6 or 7.2, as suits its content."""
    font: Literal["sans", "serif"] = "sans"
    """`sans` is DejaVu Sans, and `serif` is STIX, which looks like Times."""
    formats: Unique[Literal["pdf", "svg", "png"]] = Field(default=["pdf"])
    """The picture files. The PNG file is always written, since the report shows it."""
    dpi: int = Field(200, ge=50, le=600)
    """Resolution of the PNG file."""
    source_line: bool = True
    """End with a line that says where the labels came from. Turn it off if your caption says so."""

    @model_validator(mode="after")
    def _has_one_width(self) -> Self:
        if self.width and self.width_in:
            raise ValueError("give width or width_in, not both")
        return self

    @property
    def stated_width_in(self) -> float | None:
        return WIDTHS_IN[self.width] if self.width else self.width_in


class FigureSettings(Look):
    """A figure with no settings but its look."""

    height_in: float | None = Field(None, ge=1.5, le=20)
    """Height in inches. Unless given, or if that is too low, it is what the panels and their text need."""

    def check(self, targets: Sequence[str], networks: Sequence[str] | None) -> None:
        """Raise a ValueError if it names something that a study with these targets and networks lacks."""


class ModelsFigure(FigureSettings):
    """A figure of several models."""

    models: Names | None = None
    """The models to show, in this order. A study that has none of them shows its own."""


class OneModelFigure(ModelsFigure):
    """A figure of one model."""

    models: Annotated[Names, Field(max_length=1)] | None = None
    """The model to show. A study that lacks it shows its own."""


class ExperimentsFigure(ModelsFigure):
    """A figure of the models of several experiments."""

    experiments: Names | None = None
    """The experiments to show, in this order. A study that has none of them shows its own."""


class ScoresFigure(ExperimentsFigure):
    """Each model's main score: on all targets together, or else on the mean delay or the first target."""

    panels: Annotated[Unique[Literal["mdape", "mape"]], _SOME] | None = None
    """The median and the mean relative error; the loss has its MAE instead. Unless given, a figure has both,
    or only `mape` if it is under 4.8 inches wide.
    """


class TargetsFigure(ModelsFigure):
    """A figure of several models and targets."""

    targets: Durations | None = None
    """The targets to show. All, unless given."""

    def check(self, targets: Sequence[str], networks: Sequence[str] | None) -> None:
        if stray := [target for target in self.targets or () if target not in targets]:
            raise ValueError(f"has no target {some(stray)}")


class AttributionFigure(TargetsFigure, OneModelFigure):
    """What each input contributes to each target."""

    models: Annotated[Names, Field(max_length=1)] | None = None
    """The `nc-gnn` model to show. A study that lacks it shows its own."""


class HdrFigure(FigureSettings):
    """The latency distribution of one network, as labelled and as simulated."""

    network: str | None = None
    """The network to draw: unless given, the first with both distributions. For HVNet that is `nw-0`."""

    def check(self, targets: Sequence[str], networks: Sequence[str] | None) -> None:
        if self.network and networks and self.network not in networks:
            raise ValueError(f"has no {self.network}")


class CorrelationFigure(FigureSettings):
    """Pearson's r between labels and simulation, per network."""

    signed: bool = False
    """Show r with its sign. Sim2HW's figure shows |r|."""


class _BesideThePaper(TargetsFigure):
    paper: bool = True
    """Add the predictions that Sim2HW published, if the experiment is tested on the same networks."""


class ErrorCdfFigure(_BesideThePaper):
    """The distribution of the relative error."""

    targets: Durations | None = None
    """The targets with a curve of their own. All, unless given."""
    panels: Annotated[Unique[Literal["targets", "models"]], _SOME] = Field(default=["targets", "models"])
    """The first model by target, and all targets by model."""
    max_error_percent: float | None = Field(None, gt=0)
    """With this the axis is linear and ends here, as Sim2HW's does at 125. Else it is logarithmic."""


class ErrorTrendFigure(_BesideThePaper):
    """The relative error against a property of the flows."""

    targets: Durations | None = None
    """Each gets a panel. Unless given, they are the minimum, the median, p99 and the highest quantile."""
    bins: int = Field(6, ge=1)
    """Groups of about equally many flows; fewer where many flows have the same value."""


class CoverageFigure(OneModelFigure):
    """How often a model's intervals hold."""

    panels: Annotated[Unique[Literal["targets", "networks"]], _SOME] = Field(default=["targets", "networks"])
    """By target, and by network."""


class ProbesFigure(OneModelFigure):
    """What probes do for a model."""

    panels: Annotated[Unique[Literal["mape", "mdape", "interval"]], _SOME] = Field(
        default=["mape", "mdape", "interval"]
    )
    """The mean and the median error, and the width of the interval."""


class ExampleNetworksFigure(FigureSettings):
    """Topologies, with a line for each flow."""

    networks: Annotated[Unique[str], Field(min_length=1, max_length=6)] | None = None
    """Each gets a panel. They are the study's first three, unless given."""


class BoundsFigure(FigureSettings):
    """The bounds that a model is given."""

    panels: Annotated[Unique[Literal["methods", "labels"]], _SOME] = Field(default=["methods", "labels"])
    """SFA against TFA, and the labels against the bounds."""


class BudgetFigure(ExperimentsFigure):
    """The validation scores during a training."""

    experiments: Names | None = None
    """The experiments to show. Unless given, it is the first that trains an `mhnet`."""
    panels: Annotated[Unique[Literal["delay", "jitter", "loss"]], _SOME] = Field(
        default=["delay", "jitter", "loss"]
    )
    """The targets."""


class ActivationsFigure(FigureSettings):
    """The memory that MHNet needs."""

    panels: Annotated[Unique[Literal["counted", "measured"]], _SOME] = Field(default=["counted", "measured"])
    """By the paper's equations, and as measured."""
