"""One section a figure. Changing one redraws that figure and the report."""

from typing import Annotated

from pydantic import Field

from hopcast.config.base import Latencies, Settings, Unique


class FigureSettings(Settings):
    """A figure with no settings but its size."""

    width_in: float = Field(4.6, ge=2, le=20)
    """Width in inches."""
    height_in: float = Field(3.1, ge=1.5, le=20)
    """Height in inches."""
    dpi: int = Field(200, ge=50, le=600)
    """Resolution of the PNG file."""


class WideFigure(FigureSettings):
    """A figure two columns wide."""

    width_in: float = Field(7.2, ge=2, le=20)
    """Width in inches."""


class HdrFigure(FigureSettings):
    """The latency distribution of one network, as labelled and as simulated."""

    network: str | None = None
    """The first that has both distributions, unless given. For HVNet only `nw-0`'s is published."""


class CorrelationFigure(FigureSettings):
    """Pearson's r between labels and simulation, per network."""

    signed: bool = False
    """Show r with its sign. Sim2HW's figure shows |r|."""


class ErrorCdfFigure(WideFigure):
    """The distribution of the relative error."""

    targets: Latencies | None = None
    """The targets with a curve of their own. All, unless given."""
    max_error_percent: float = Field(125, gt=0)
    """Where the axis ends."""


class ErrorTrendFigure(WideFigure):
    """The relative error against a property of the flows."""

    targets: Latencies | None = None
    """One panel each. Unless given: `min_s`, `p50_s` and `p99_999_s`, or else the first three targets."""
    bins: int = Field(8, ge=1)
    """Groups of about equally many flows; fewer where many flows have the same value."""


class ExampleNetworksFigure(WideFigure):
    """Topologies, with a line for each flow."""

    networks: Annotated[Unique[str], Field(min_length=1, max_length=6)] | None = None
    """The study's first three, unless given."""


class Figures(Settings):
    """The figures of every study. Each is `results/<study>/figures/<key>.pdf` and `.png`."""

    search: WideFigure = WideFigure()
    """The trials of the study's searches, if it has any."""
    coverage: WideFigure = WideFigure()
    """How often the intervals hold. This and the next two need a `hopcast` model."""
    probes: WideFigure = WideFigure()
    """Error and interval width against the number of probes."""
    input_worth: FigureSettings = FigureSettings()
    """The permutation importance of its inputs."""
    hdr: HdrFigure = HdrFigure()
    """Sim2HW's Figure 4."""
    correlation: CorrelationFigure = CorrelationFigure()
    """Figure 5."""
    error_cdf: ErrorCdfFigure = ErrorCdfFigure()
    """Figure 6."""
    error_flow_rate: ErrorTrendFigure = ErrorTrendFigure()
    """Figure 7."""
    error_link_utilisation: ErrorTrendFigure = ErrorTrendFigure()
    """Figure 8."""
    importance: FigureSettings = FigureSettings()
    """Figure 9."""
    scatter_best: FigureSettings = FigureSettings()
    """Figure 10a."""
    scatter_worst: FigureSettings = FigureSettings()
    """Figure 10b."""
    example_networks: ExampleNetworksFigure = ExampleNetworksFigure()
    """The network-calculus paper's Figure 4. This and the next seven need a study's `bounds_comparison`."""
    hdr_networks: FigureSettings = FigureSettings()
    """Its Figure 5."""
    error_targets: WideFigure = WideFigure()
    """Figure 6."""
    error_flow_length: FigureSettings = FigureSettings()
    """Figure 7."""
    error_flow_count: FigureSettings = FigureSettings()
    """Figure 8."""
    error_egress_interfaces: FigureSettings = FigureSettings()
    """Figure 9."""
    attribution: WideFigure = WideFigure()
    """Figure 10."""
    tfa_sfa: FigureSettings = FigureSettings()
    """Figure 11."""
    delay_error: WideFigure = WideFigure()
    """The MHNet paper's Figure 3. This and the rest are for a `bnnet` data set, which has only these."""
    jitter_error: WideFigure = WideFigure()
    """Its Figure 4."""
    loss_error: WideFigure = WideFigure()
    """Figure 5."""
    flops: FigureSettings = FigureSettings()
    """Figure 6."""
    inference_time: FigureSettings = FigureSettings()
    """Figure 7."""
    activations: WideFigure = WideFigure()
    """Figure 8."""


_NAMES = list(Figures.model_fields)
INTERVAL_FIGURES = ["coverage", "probes", "input_worth"]
FEATURED_FIGURES = _NAMES[_NAMES.index("hdr") : _NAMES.index("example_networks")]
BOUNDS_FIGURES = _NAMES[_NAMES.index("example_networks") : _NAMES.index("delay_error")]
ERROR_FIGURES = {"delay_error": "mean_s", "jitter_error": "variance_s2", "loss_error": "loss"}
COMPLEXITY_FIGURES = _NAMES[_NAMES.index("flops") :]
