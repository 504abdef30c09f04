"""The registry of the figures, in the order of the report. An edit to one entry redraws no other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from hopcast.config.figure_settings import (
    ActivationsFigure,
    AttributionFigure,
    BoundsFigure,
    BudgetFigure,
    CorrelationFigure,
    CoverageFigure,
    ErrorCdfFigure,
    ErrorTrendFigure,
    ExampleNetworksFigure,
    ExperimentsFigure,
    FigureSettings,
    HdrFigure,
    ModelsFigure,
    OneModelFigure,
    ProbesFigure,
    ScoresFigure,
    TargetsFigure,
)

SubjectName = Literal[
    "all models",
    "curves",
    "sweeps",
    "transfer",
    "searches",
    "first ensemble",
    "ensemble beside the featured",
    "most tested ensemble",
    "featured",
    "bounds comparison",
    "queue models",
    "trainings beside mhnet",
    "mhnet",
]


@dataclass(frozen=True)
class Figure:
    """A study has a figure if it has the figure's subject and all its inputs."""

    module: str
    """Below `hopcast.report`. Its `draw` takes the canvas, the settings, the `inputs` and the `options`,
    and returns the numbers that it drew.
    """
    subject: SubjectName
    """The models that it shows."""
    inputs: tuple[str, ...]
    """Names from `hopcast.pipeline.figure_inputs`."""
    caption: str
    settings: type[FigureSettings] = FigureSettings
    options: Mapping[str, str] = field(default_factory=dict)
    width_in: float = 4.6
    """Unless the config gives one."""


WIDE_IN = 7.2


FIGURES = {
    "models": Figure(
        "general.plot_models",
        "all models",
        ("metrics", "shown", "models"),
        "Each model's error on the held-out networks, with the best of each experiment first. A line spans "
        "the 95% interval over resampled networks. The median of a single statistic has none.",
        ScoresFigure,
        options={"grouping": "experiment"},
        width_in=WIDE_IN,
    ),
    "learning_curve": Figure(
        "general.plot_learning_curve",
        "curves",
        ("metrics", "shown", "models"),
        "Each model's error against the number of networks that it was trained and validated on. All points "
        "are scored on the same held-out networks. A band is the 95% interval over resampled networks, and "
        "takes in the variance between the seeds, each of which draws its own training networks.",
        ScoresFigure,
        width_in=WIDE_IN,
    ),
    "sweep": Figure(
        "general.plot_sweep",
        "sweeps",
        ("metrics", "shown"),
        "The error on the held-out networks for each combination of a sweep's settings, with its 95% "
        "interval. Whoever picks the best of these picks on the test networks, which flatters its error.",
        ScoresFigure,
        width_in=WIDE_IN,
    ),
    "transfer": Figure(
        "general.plot_models",
        "transfer",
        ("metrics", "shown", "models"),
        "Models that were trained elsewhere, fine-tuned here, or fitted here alone. A line spans the 95% "
        "interval over resampled networks. Two experiments compare fairly if they test on the same networks.",
        ScoresFigure,
        options={"grouping": "origin"},
        width_in=WIDE_IN,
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
        ("predictions", "paper_predictions", "models"),
        "The share of held-out predictions with at most a given relative error, all seeds together: for each "
        "target of one model, and for all models. A band is the 95% interval over resampled networks. "
        "After Sim2HW's Figure 6.",
        ErrorCdfFigure,
        width_in=WIDE_IN,
    ),
    "error_flow_rate": Figure(
        "sim2hw.plot_error_trend",
        "featured",
        ("predictions", "paper_predictions", "features", "models"),
        "Relative error against the flow's rate. Each point is the mean over a group of held-out flows "
        "and over the seeds, and a band is its 95% interval. After Sim2HW's Figure 7.",
        ErrorTrendFigure,
        options={"column": "rate_bps"},
        width_in=WIDE_IN,
    ),
    "error_link_utilisation": Figure(
        "sim2hw.plot_error_trend",
        "featured",
        ("predictions", "paper_predictions", "features", "models"),
        "Relative error against the highest link utilisation on the flow's path, without framing. Each "
        "point is the mean over a group of held-out flows and over the seeds, and a band is its 95% "
        "interval. After Sim2HW's Figure 8.",
        ErrorTrendFigure,
        options={"column": "max_link_utilisation"},
        width_in=WIDE_IN,
    ),
    "importance": Figure(
        "general.plot_importance",
        "featured",
        ("importance",),
        "How much the held-out MAPE rises when a group of inputs is shuffled, over seeds and repeats. The "
        "simulated statistics are shuffled as one group. This shows what the trained model leans on, not "
        "what it would lose if trained without. After Sim2HW's Figure 9.",
        OneModelFigure,
        width_in=WIDE_IN,
    ),
    "scatter_best": Figure(
        "sim2hw.plot_scatter",
        "featured",
        ("predictions",),
        "Every flow and target of the held-out network with the lowest MAPE, for the first seed. Exact "
        "predictions lie on the line. After Sim2HW's Figure 10a.",
        TargetsFigure,
        options={"which": "best"},
    ),
    "scatter_worst": Figure(
        "sim2hw.plot_scatter",
        "featured",
        ("predictions",),
        "Every flow and target of the held-out network with the highest MAPE, for the first seed. Points "
        "below the line are predicted too low. After Sim2HW's Figure 10b.",
        TargetsFigure,
        options={"which": "worst"},
    ),
    "coverage": Figure(
        "general.plot_coverage",
        "most tested ensemble",
        ("coverage", "coverage_by_network", "experiment", "model", "models"),
        "How often the true value lies inside the 90% interval. The line through a target's point is its "
        "95% interval over resampled networks. The promise holds over all flows, and not in each network: "
        "errors cluster.",
        CoverageFigure,
        width_in=WIDE_IN,
    ),
    "probes": Figure(
        "general.plot_probes",
        "first ensemble",
        ("probes", "model", "models"),
        "What measuring a few flows of a held-out network does for its other flows. The suggested flows "
        "are those that the model expects to tell it most, before it has seen any measurement.",
        ProbesFigure,
        width_in=WIDE_IN,
    ),
    "input_worth": Figure(
        "general.plot_importance",
        "ensemble beside the featured",
        ("importance",),
        "How much the held-out error of model hopcast rises when a group of its inputs is shuffled among "
        "the flows, nodes or ports that have them. Inputs that can stand in for each other each look less "
        "useful.",
        OneModelFigure,
        width_in=WIDE_IN,
    ),
    "example_networks": Figure(
        "netcalc.plot_example_networks",
        "bounds comparison",
        ("features",),
        "Example networks. Each circle is a node, and each coloured line one flow. After the "
        "network-calculus paper's Figure 4.",
        ExampleNetworksFigure,
        width_in=WIDE_IN,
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
        "span the quartiles, and whiskers reach the least and the greatest error. The axis starts at 1%. "
        "After the network-calculus paper's Figure 6.",
        TargetsFigure,
        width_in=WIDE_IN,
    ),
    "error_flow_length": Figure(
        "netcalc.plot_error_size",
        "bounds comparison",
        ("predictions", "features", "models"),
        "Median relative error over all targets against the flow's length, counted in nodes as in the paper. "
        "A band is the 95% interval over resampled networks. Few flows are long. After the network-calculus "
        "paper's Figure 7.",
        ModelsFigure,
        options={"count": "nodes"},
    ),
    "error_flow_count": Figure(
        "netcalc.plot_error_size",
        "bounds comparison",
        ("predictions", "features", "models"),
        "Median relative error over all targets against the number of flows. A band is the 95% interval over "
        "resampled networks. A point of one network has none, and one odd network makes a spike. "
        "After the network-calculus paper's Figure 8.",
        ModelsFigure,
        options={"count": "flows"},
    ),
    "error_egress_interfaces": Figure(
        "netcalc.plot_error_size",
        "bounds comparison",
        ("predictions", "features", "models"),
        "Median relative error over all targets against the number of interfaces that send a flow. A "
        "band is the 95% interval over resampled networks. After the network-calculus paper's Figure 9.",
        ModelsFigure,
        options={"count": "interfaces"},
    ),
    "attribution": Figure(
        "netcalc.plot_attribution",
        "bounds comparison",
        ("attribution",),
        "Integrated gradients (Captum) on the held-out networks, averaged over the trained models, in "
        "units of the scaled target. An input that is the same for all flows, as HVNet's burst is, gets "
        "nothing. After the network-calculus paper's Figure 10.",
        AttributionFigure,
        width_in=WIDE_IN,
    ),
    "tfa_sfa": Figure(
        "netcalc.plot_tfa_sfa",
        "bounds comparison",
        ("held_out_bounds",),
        "The bounds that the model is given for the held-out flows. Each flow's SFA bound against its TFA "
        "bound, after the network-calculus paper's Figure 11; and its label against the lower of the two.",
        BoundsFigure,
        width_in=WIDE_IN,
    ),
    "search": Figure(
        "general.plot_search",
        "searches",
        ("trials", "search_names", "searched", "shown", "models"),
        "Each trial's error on the validation networks. Hollow marks were drawn at random, and filled "
        "ones by the TPE tuner. A trial over twice the best error is drawn at that limit, and a failed "
        "one is not drawn.",
        ModelsFigure,
        width_in=WIDE_IN,
    ),
    "delay_error": Figure(
        "mhnet.plot_model_errors",
        "queue models",
        ("metrics", "shown", "models"),
        "The mean relative error of the delay on the held-out networks, with its 95% interval. After the "
        "MHNet paper's Figure 3.",
        ExperimentsFigure,
        options={"target": "mean_s"},
        width_in=WIDE_IN,
    ),
    "jitter_error": Figure(
        "mhnet.plot_model_errors",
        "queue models",
        ("metrics", "shown", "models"),
        "The mean relative error of the jitter, which is the delay's variance, on flows that are not "
        "clipped, with its 95% interval. After the MHNet paper's Figure 4.",
        ExperimentsFigure,
        options={"target": "variance_s2"},
        width_in=WIDE_IN,
    ),
    "loss_error": Figure(
        "mhnet.plot_model_errors",
        "queue models",
        ("metrics", "shown", "models"),
        "The mean absolute error of the share of lost packets, with its 95% interval. After the MHNet "
        "paper's Figure 5.",
        ExperimentsFigure,
        options={"target": "loss"},
        width_in=WIDE_IN,
    ),
    "training_budget": Figure(
        "mhnet.plot_training_budget",
        "trainings beside mhnet",
        ("first_trainings", "shown", "models"),
        "How the fit to the validation networks improves during the first seed's training. Lower is better: "
        "0.01 is an R² of 0.99. The paper's R² is that of its test networks, after 200,000 networks.",
        BudgetFigure,
        width_in=WIDE_IN,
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
        ActivationsFigure,
        width_in=WIDE_IN,
    ),
}
