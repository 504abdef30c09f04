"""The settings that figures can have. Changing those of a figure redraws it and the report."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from hopcast.base.errors import some
from hopcast.config.section import Latencies, Settings, Unique


class FigureSettings(Settings):
    """A figure with no settings but its size."""

    width_in: float = Field(4.6, ge=2, le=20)
    """Width in inches."""
    height_in: float = Field(3.1, ge=1.5, le=20)
    """Height in inches."""
    dpi: int = Field(200, ge=50, le=600)
    """Resolution of the PNG file."""

    def check(self, targets: Sequence[str], networks: Sequence[str] | None) -> None:
        """Raise a ValueError if it names something that a study with these targets and networks lacks."""


class WideFigure(FigureSettings):
    """A figure two columns wide."""

    width_in: float = Field(7.2, ge=2, le=20)
    """Width in inches."""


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


class _OfTargets(WideFigure):
    targets: Latencies | None = None

    def check(self, targets: Sequence[str], networks: Sequence[str] | None) -> None:
        if stray := [target for target in self.targets or () if target not in targets]:
            raise ValueError(f"has no target {some(stray)}")


class ErrorCdfFigure(_OfTargets):
    """The distribution of the relative error."""

    targets: Latencies | None = None
    """The targets with a curve of their own. All, unless given."""
    max_error_percent: float | None = Field(None, gt=0)
    """With this the axis is linear and ends here, as Sim2HW's does at 125. Else it is logarithmic."""


class ErrorTrendFigure(_OfTargets):
    """The relative error against a property of the flows."""

    targets: Latencies | None = None
    """Each gets a panel. Unless given, they are the median, p99 and the highest quantile."""
    bins: int = Field(8, ge=1)
    """Groups of about equally many flows; fewer where many flows have the same value."""


class ExampleNetworksFigure(WideFigure):
    """Topologies, with a line for each flow."""

    networks: Annotated[Unique[str], Field(min_length=1, max_length=6)] | None = None
    """The networks to draw. They are the study's first three, unless given."""
