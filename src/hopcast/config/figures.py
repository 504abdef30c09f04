"""The registry of the figures, in the order of the report. An edit to one entry redraws no other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from pydantic import Field, create_model

from hopcast.config.figure_settings import (
    CorrelationFigure,
    ErrorCdfFigure,
    ErrorTrendFigure,
    ExampleNetworksFigure,
    FigureSettings,
    HdrFigure,
    WideFigure,
)
from hopcast.config.section import Settings

if TYPE_CHECKING:
    from hopcast.config.study import Study

SubjectName = Literal[
    "all models",
    "searches",
    "first ensemble",
    "ensemble beside the featured",
    "most tested ensemble",
    "featured",
    "bounds comparison",
    "queue models",
    "mhnet",
]


@dataclass(frozen=True)
class Figure:
    """A study has a figure if it has the figure's subject and all its inputs."""

    module: str
    """Below `hopcast.report`. Its `draw` takes the canvas, the settings, the `inputs` and the `options`."""
    subject: SubjectName
    """The models that it shows."""
    inputs: tuple[str, ...]
    """Names from `hopcast.pipeline.figure_inputs`."""
    caption: str
    settings: type[FigureSettings] = FigureSettings
    options: Mapping[str, str] = field(default_factory=dict)


FIGURES = {
    "models": Figure(
        "general.plot_models",
        "all models",
        ("metrics", "models"),
        "Each model's error on the held-out networks, with the best of each experiment first. A line spans "
        "the 95% interval over resampled networks. The median of a single statistic has none.",
        WideFigure,
    ),
    "hdr": Figure(
        "sim2hw.plot_hdr",
        "featured",
        ("labelled_distribution", "simulated_distribution"),
        "The latency of all packets of one network, as labelled and as simulated. Each step to the right "
        "is ten times further into the tail. The gap between the curves is what a model has to learn. "
        "After Sim2HW's Figure 4.",
        HdrFigure,
    ),
    "correlation": Figure(
        "sim2hw.plot_correlation",
        "featured",
        ("correlations", "targets"),
        "Pearson's correlation between labelled and simulated latency over a network's flows, for every "
        "network of the data set. Boxes span the quartiles; whiskers reach the furthest network within "
        "1.5 times that span. After Sim2HW's Figure 5.",
        CorrelationFigure,
    ),
    "error_cdf": Figure(
        "sim2hw.plot_error_cdf",
        "featured",
        ("predictions", "models"),
        "The share of held-out predictions with at most a given relative error, all seeds together. The left "
        "panel has each target of one model, and the right one has all models. A band is the 95% interval "
        "over resampled networks. After Sim2HW's Figure 6.",
        ErrorCdfFigure,
    ),
    "error_flow_rate": Figure(
        "sim2hw.plot_error_trend",
        "featured",
        ("predictions", "features", "models"),
        "Relative error against the flow's rate. Each point is the mean over a group of held-out flows "
        "and over the seeds, and a band is its 95% interval. After Sim2HW's Figure 7.",
        ErrorTrendFigure,
        options={"column": "rate_bps"},
    ),
    "error_link_utilisation": Figure(
        "sim2hw.plot_error_trend",
        "featured",
        ("predictions", "features", "models"),
        "Relative error against the highest link utilisation on the flow's path, without framing. Each "
        "point is the mean over a group of held-out flows and over the seeds, and a band is its 95% "
        "interval. After Sim2HW's Figure 8.",
        ErrorTrendFigure,
        options={"column": "max_link_utilisation"},
    ),
    "importance": Figure(
        "general.plot_importance",
        "featured",
        ("importance",),
        "How much the held-out MAPE rises when a group of inputs is shuffled, over seeds and repeats. The "
        "simulated statistics are shuffled as one group. This shows what the trained model leans on, not "
        "what it would lose if trained without. After Sim2HW's Figure 9.",
        WideFigure,
    ),
    "scatter_best": Figure(
        "sim2hw.plot_scatter",
        "featured",
        ("predictions",),
        "Every flow and target of the held-out network with the lowest MAPE, for the first seed. Exact "
        "predictions lie on the line. After Sim2HW's Figure 10a.",
        options={"which": "best"},
    ),
    "scatter_worst": Figure(
        "sim2hw.plot_scatter",
        "featured",
        ("predictions",),
        "Every flow and target of the held-out network with the highest MAPE, for the first seed. Points "
        "below the line are predicted too low. After Sim2HW's Figure 10b.",
        options={"which": "worst"},
    ),
    "coverage": Figure(
        "general.plot_coverage",
        "most tested ensemble",
        ("coverage", "coverage_by_network", "experiment", "model", "models"),
        "How often the true value lies inside the 90% interval. The bars on the left are 95% intervals "
        "over resampled networks. The promise holds over all flows, and not in each network: errors "
        "cluster.",
        WideFigure,
    ),
    "probes": Figure(
        "general.plot_probes",
        "first ensemble",
        ("probes", "model", "models"),
        "What measuring a few flows of a held-out network does for its other flows. The suggested flows "
        "are those that the model expects to tell it most, before it has seen any measurement.",
        WideFigure,
    ),
    "input_worth": Figure(
        "general.plot_importance",
        "ensemble beside the featured",
        ("importance",),
        "How much the held-out error of model hopcast rises when a group of its inputs is shuffled among "
        "the flows, nodes or ports that have them. Inputs that can stand in for each other each look less "
        "useful.",
        WideFigure,
    ),
    "example_networks": Figure(
        "netcalc.plot_example_networks",
        "bounds comparison",
        ("features",),
        "Example networks. Each circle is a node, and each coloured line one flow. After the "
        "network-calculus paper's Figure 4.",
        ExampleNetworksFigure,
    ),
    "hdr_networks": Figure(
        "netcalc.plot_hdr_networks",
        "bounds comparison",
        ("features",),
        "Labelled latency against percentile, for every network. Each step to the right is ten times "
        "further into the tail. The curves join each flow's own quantiles, since the packets of all "
        "networks are not published. After the network-calculus paper's Figure 5.",
    ),
    "error_targets": Figure(
        "netcalc.plot_error_targets",
        "bounds comparison",
        ("predictions", "models"),
        "Relative error of each target with and without bounds, beside the experiment's other models. Boxes "
        "span the quartiles and whiskers nine in ten predictions; errors under 1% are cut off. After the "
        "network-calculus paper's Figure 6.",
        WideFigure,
    ),
    "error_flow_length": Figure(
        "netcalc.plot_error_size",
        "bounds comparison",
        ("predictions", "features", "models"),
        "Median relative error over all targets against the flow's length. A band is the 95% interval "
        "over resampled networks. Few flows are long. After the network-calculus paper's Figure 7.",
        options={"count": "hops"},
    ),
    "error_flow_count": Figure(
        "netcalc.plot_error_size",
        "bounds comparison",
        ("predictions", "features", "models"),
        "Median relative error over all targets against the number of flows. A band is the 95% interval over "
        "resampled networks. A point of one network has none, and one odd network makes a spike. "
        "After the network-calculus paper's Figure 8.",
        options={"count": "flows"},
    ),
    "error_egress_interfaces": Figure(
        "netcalc.plot_error_size",
        "bounds comparison",
        ("predictions", "features", "models"),
        "Median relative error over all targets against the number of interfaces that send a flow. A "
        "band is the 95% interval over resampled networks. After the network-calculus paper's Figure 9.",
        options={"count": "interfaces"},
    ),
    "attribution": Figure(
        "netcalc.plot_attribution",
        "bounds comparison",
        ("attribution",),
        "Integrated gradients (Captum) on the held-out networks, averaged over the trained models, in "
        "units of the scaled target. An input that is the same for all flows, as HVNet's burst is, gets "
        "nothing. After the network-calculus paper's Figure 10.",
        WideFigure,
    ),
    "tfa_sfa": Figure(
        "netcalc.plot_tfa_sfa",
        "bounds comparison",
        ("features",),
        "Each flow's SFA bound against its TFA bound. Above the line, SFA is the looser. After the "
        "network-calculus paper's Figure 11.",
    ),
    "search": Figure(
        "general.plot_search",
        "searches",
        ("trials", "search_names", "searched", "models"),
        "Each trial's error on the validation networks. Hollow marks were drawn at random, and filled "
        "ones by the TPE tuner. A trial over twice the best error is drawn at that limit, and a failed "
        "one is not drawn.",
        WideFigure,
    ),
    "delay_error": Figure(
        "mhnet.plot_model_errors",
        "queue models",
        ("metrics", "models"),
        "The mean relative error of the delay on the held-out networks, with its 95% interval. After the "
        "MHNet paper's Figure 3.",
        WideFigure,
        options={"target": "mean_s"},
    ),
    "jitter_error": Figure(
        "mhnet.plot_model_errors",
        "queue models",
        ("metrics", "models"),
        "The mean relative error of the jitter, which is the delay's variance, on flows that are not "
        "clipped, with its 95% interval. After the MHNet paper's Figure 4.",
        WideFigure,
        options={"target": "variance_s2"},
    ),
    "loss_error": Figure(
        "mhnet.plot_model_errors",
        "queue models",
        ("metrics", "models"),
        "The mean absolute error of the share of lost packets, with its 95% interval. After the MHNet "
        "paper's Figure 5.",
        WideFigure,
        options={"target": "loss"},
    ),
    "flops": Figure(
        "mhnet.plot_flops",
        "mhnet",
        ("flops", "differences"),
        "Operations to predict delay, jitter and loss, by the paper's equations: one model with three "
        "heads, or three with one. The paper has 67% less. After the MHNet paper's Figure 6.",
    ),
    "inference_time": Figure(
        "mhnet.plot_inference_time",
        "mhnet",
        ("costs",),
        "Measured on one core of this machine, the two models in turn. The paper has 23 to 30 ms against "
        "65 to 90 ms on a V100 GPU, or 66% less. After the MHNet paper's Figure 7.",
    ),
    "activations": Figure(
        "mhnet.plot_activations",
        "mhnet",
        ("activations", "costs", "differences"),
        "Intermediate activations by the paper's equations, where it has 64% less, and the memory that a "
        "training step was measured to keep. After the MHNet paper's Figure 8.",
        WideFigure,
    ),
}


class _AllFigures(Settings):
    def check(self, studies: Sequence["Study"]) -> None:
        """Raise a ValueError if a figure names a target or a network that a study with that figure lacks."""
        for study in studies:
            for name in FIGURES if study.features_latencies else ():
                try:
                    getattr(self, name).check(study.featured_experiment.targets, study.dataset.network_names)
                except ValueError as error:
                    raise ValueError(f"figures.{name}: study {study.name} {error}") from None


if TYPE_CHECKING:
    Figures = _AllFigures
else:
    Figures = create_model(
        "Figures",
        __base__=_AllFigures,
        __doc__="A study that has a figure's inputs draws it as `figures/<key>.pdf` and `.png`.",
        **{
            name: (each.settings, Field(each.settings(), description=each.caption))
            for name, each in FIGURES.items()
        },
    )
